// The tab for photos and videos: taking files, uploading them, and showing their results.

import { showCards } from "./cards.js";
import { dropped, named } from "./drop.js";
import * as visit from "./visit.js";

const TRIES = 3;
const RETRY_MS = 1000;
const part = (name) => element.querySelector(`[data-part="${name}"]`);
let element, props;
let upload; // the one under way: its files, its request, and the bytes that have arrived

export function mount(...given) {
  [element, props] = given;
  const chooser = element.querySelector("input");
  chooser.onchange = () => {
    take([...chooser.files].map((file) => named(file)));
    chooser.value = "";
  };
  chooser.disabled = false;
  part("example").onclick = async () => {
    await visit.connected();
    take([named(await (await fetch("/example")).blob(), "grace_hopper.jpg")]);
  };
  part("clear").onclick = visit.clear;
  part("stop").onclick = () => visit.ask({ stopped: true });
  addEventListener("nosepose-cleared", () => {
    upload?.request?.abort();
    upload = null;
    complain();
  });
  addEventListener("drop", onDrop);
  addEventListener("dragover", (event) => event.preventDefault());
  // A drawing nudged with the mouse would count as a dropped file, and replace the results.
  addEventListener("dragstart", (event) => event.preventDefault());
  visit.watch("results", ({ html, progress }) => {
    showCards(element.querySelector("#results"), html);
    if (!upload) showProgress(progress);
  });
}

async function onDrop(event) {
  event.preventDefault(); // or the browser would leave the page to show the file
  document.querySelector("#files-tab-button").click();
  try {
    const { found, empty } = await dropped(event.dataTransfer, props.suffixes, props.most_files);
    if (!found.length && !empty.length) return complain("That is no file. Save it, and drop the file.");
    if (take(found)) complain(...empty.map((name) => `${name} holds no photos or videos.`));
  } catch (error) {
    complain(`The folder could not be read, so nothing was uploaded: ${error.message}`);
  }
}

function complain(...causes) {
  Object.assign(part("problem"), { textContent: causes.join(" "), hidden: !causes.length });
}

function showProgress(progress) {
  const hadFocus = part("working").contains(document.activeElement);
  part("working").hidden = !progress;
  part("stop").hidden = Boolean(upload);
  if (progress) [element.querySelector("progress").value, part("doing").textContent] = progress;
  else if (hadFocus) element.querySelector("#results").focus();
}

function refusal(files) {
  const large = files.find(({ file }) => file.size > props.most_gigabytes * 2 ** 30);
  if (large) return `${large.name} is over the limit of ${props.most_gigabytes} GB.`;
  if (files.length > props.most_files) return `That is over the limit of ${props.most_files} files at a time.`;
}

// Files join an upload that is under way, and otherwise replace the earlier ones.
function take(files) {
  const cause = refusal([...(upload?.files ?? []), ...files]);
  if (cause) return complain(cause, "None of these was uploaded. For more, use the command nosepose predict.");
  complain();
  if (upload) upload.files.push(...files);
  else if (files.length) sendAll((upload = { files, bytes: 0 }));
  return true;
}

async function sendAll(own) {
  visit.renew(["uploads", "results"], { uploaded: false, stopped: false });
  for (const [place, { file, name }] of own.files.entries()) {
    showUpload(name, 0);
    let fault;
    for (let tries = 0; tries < TRIES; tries++) {
      if (tries) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      await visit.connected();
      if (own !== upload) return;
      if (!(fault = await send(place, file, name))) break;
    }
    if (own !== upload) return;
    if (fault) complain(part("problem").textContent, `${name} was not uploaded: ${fault}.`);
    own.anyArrived ||= !fault;
    own.bytes += file.size;
  }
  upload = null;
  showProgress(own.anyArrived && [0, "Finding poses"]);
  visit.ask({ uploaded: true });
}

function showUpload(name, bytes) {
  const total = upload.files.reduce((sum, { file }) => sum + file.size, 1);
  const all = upload.files.length > 1 ? `, of ${upload.files.length} files` : "";
  showProgress([(upload.bytes + bytes) / total, `Uploading ${name}${all}`]);
}

// Resolves to the fault, if there is one. Unlike fetch, this request reports its progress.
function send(place, file, name) {
  const request = (upload.request = new XMLHttpRequest());
  request.open("PUT", `${visit.address("uploads")}/${place}?${new URLSearchParams({ name })}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded }) => showUpload(name, loaded);
  request.send(file);
  return new Promise((resolve) => {
    const cause = () => request.response?.detail ?? "it cannot be read, or the connection broke";
    request.onloadend = () => resolve(request.status !== 200 && cause());
  });
}
