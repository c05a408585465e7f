// The browser's half of live.py.
// One frame is under way at a time, so a slow computer skips frames and never falls behind.

import { showCards } from "./cards.js";
import * as visit from "./visit.js";

const LONGEST_SIDE = 1280;
const FRAME_MS = 1000 / 30;
const TRACE_SECONDS = 10;
const TRACE_DEGREES = { yaw: 95, pitch: 65, roll: 65 };
const CAMERA_FAULTS = {
  NotAllowedError: "The camera is blocked. Allow it for this page in the address bar, and start again.",
  NotFoundError: "No camera was found. Plug one in, and start again.",
  NotReadableError: "The camera cannot be read. Close any other program that uses it, and start again.",
};

const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
const grabbed = document.createElement("canvas");
const part = (name) => element.querySelector(`[data-part="${name}"]`);
let element, props, socket, stream, started, sentAt, history;

export function mount(...given) {
  [element, props] = given;
  // The second half of a double click would undo the first.
  part("toggle").onclick = ({ detail }) => detail > 1 || (stream ? stop() : start());
  part("neutral").onclick = () => tell("neutral");
  part("reset").onclick = () => {
    tell("reset");
    part("neutral").focus(); // this button is about to go
  };
  part("clear").onclick = visit.clear;
  addEventListener("nosepose-leave", stop); // never film behind another tab of the page
  addEventListener("nosepose-cleared", () => (stop(), complain("")));
  visit.watch("webcam", ({ html }) => {
    showCards(part("result"), html);
    if (!stream) part("status").textContent = "Pictures are not stored. Stop gives the results.";
  });
}

function complain(text) {
  part("problem").textContent = text;
  part("problem").hidden = !text;
}

function tell(word) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(word);
}

function showRunning(running) {
  part("toggle").textContent = running ? "Stop" : "Start the camera";
  part("neutral").disabled = !(running && props.full_rotation);
  part("live").hidden = !running;
  part("zero").hidden = true;
  // One run's table has one set of columns.
  document.querySelector("#options").inert = running;
}

async function start() {
  // Unlike `disabled`, this leaves the keyboard's focus where it is.
  if (part("toggle").ariaDisabled) return;
  part("toggle").ariaDisabled = "true";
  complain("");
  try {
    const wanted = { video: { width: 640, height: 480 } };
    video.srcObject = await navigator.mediaDevices.getUserMedia(wanted);
    await video.play();
    await visit.connected();
    stream = video.srcObject;
  } catch (error) {
    stop();
    return complain(CAMERA_FAULTS[error.name] ?? `The camera did not start: ${error.message}`);
  } finally {
    part("toggle").ariaDisabled = null;
  }
  if (!element.offsetParent) return stop(); // left while the browser was asking
  stream.getVideoTracks()[0].onended = () => {
    stop();
    complain("The camera stopped giving pictures.");
  };
  showRunning(true);
  connect();
}

function connect() {
  visit.renew(["webcam"]); // which deletes the last run's table
  const own = (socket = new WebSocket(`ws://${location.host}${visit.address("webcam")}`));
  let angles;
  own.binaryType = "arraybuffer";
  own.onopen = () => {
    own.send(JSON.stringify(visit.wish.choices));
    history = [];
    started = null;
    sendFrame();
  };
  own.onmessage = async ({ data }) => {
    if (typeof data === "string") return (angles = JSON.parse(data)); // its picture comes next
    setTimeout(() => own === socket && sendFrame(), sentAt + FRAME_MS - performance.now());
    const its = angles;
    showPicture(await createImageBitmap(new Blob([data])));
    showAngles(its);
  };
  own.onclose = ({ wasClean }) => {
    if (own !== socket) return;
    stop();
    if (!wasClean) complain("The connection broke, which ended the camera's run.");
  };
}

function sendFrame() {
  if (socket?.readyState !== WebSocket.OPEN) return;
  const scale = Math.min(1, LONGEST_SIDE / Math.max(video.videoWidth, video.videoHeight));
  grabbed.width = Math.round(video.videoWidth * scale);
  grabbed.height = Math.round(video.videoHeight * scale);
  grabbed.getContext("2d").drawImage(video, 0, 0, grabbed.width, grabbed.height);
  sentAt = performance.now();
  started ??= sentAt;
  // toBlob waits for the browser to be idle, which would cost most of the frames.
  const jpeg = atob(grabbed.toDataURL("image/jpeg", 0.92).split(",")[1]);
  const message = new Uint8Array(8 + jpeg.length);
  new DataView(message.buffer).setFloat64(0, (sentAt - started) / 1000, true);
  for (let index = 0; index < jpeg.length; index++) message[8 + index] = jpeg.charCodeAt(index);
  socket.send(message);
}

function stop() {
  if (history?.length && stream) part("status").textContent = "Making the summary…";
  socket?.close();
  video.srcObject?.getTracks().forEach((track) => track.stop());
  socket = stream = history = null;
  showRunning(false);
}

function showPicture(bitmap) {
  const canvas = Object.assign(part("picture"), { width: bitmap.width, height: bitmap.height });
  canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
}

function showAngles({ time, noses, neutral }) {
  if (!history) return;
  part("zero").hidden = !neutral;
  // The numbers stay with one person for as long as they are in view.
  const nose = noses.find(({ id }) => id === history.at(-1)?.nose?.id) ?? noses[0];
  history = [...history.filter((past) => past.time > time - TRACE_SECONDS), { time, nose }];
  const who = noses.length > 1 ? `${noses.length} noses; the numbers are id ${nose.id}'s` : "1 nose";
  const doubt = nose?.uncertainty ? `, ±${Math.round(nose.uncertainty)}°` : "";
  part("status").textContent = nose ? who + doubt : "Looking for a nose";
  for (const number of element.querySelectorAll("[data-angle]")) {
    const axis = number.dataset.angle;
    const angle = Math.round(nose?.[axis] ?? NaN);
    const sign = angle > 0 ? "+" : angle < 0 ? "−" : "";
    number.textContent = Number.isNaN(angle) ? "–" : `${sign}${Math.abs(angle)}°`;
    trace(number.closest("div").querySelector("canvas"), axis, time);
  }
}

function trace(canvas, axis, now) {
  const { width, height } = canvas;
  const pen = canvas.getContext("2d");
  const y = (angle) => (height / 2) * (1 - angle / TRACE_DEGREES[axis]);
  pen.clearRect(0, 0, width, height);
  for (let angle = -90; angle <= 90; angle += 30) {
    pen.fillStyle = angle ? "#8883" : "#888a";
    pen.fillRect(0, y(angle) - 1, width, 2);
  }
  Object.assign(pen, { strokeStyle: "#3282ff", lineWidth: 4, lineJoin: "round" });
  pen.beginPath();
  history.forEach(({ time, nose }, index) => {
    if (nose?.[axis] == null) return;
    const joined = history[index - 1]?.nose?.id === nose.id;
    pen[joined ? "lineTo" : "moveTo"](width * (1 + (time - now) / TRACE_SECONDS), y(nose[axis]));
  });
  pen.stroke();
}
