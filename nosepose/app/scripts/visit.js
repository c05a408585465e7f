// The browser's half of routes.py: this tab's socket, which reconnects after a break.

const RETRY_MS = 1000;
const SERVER_STOPPED = 1012;
const home = `/visits/${crypto.randomUUID()}`;
const watchers = {};
let socket, notice, isConnected;
let whenConnected = new Promise((resolve) => (isConnected = resolve));

// The first three number the jobs. Counting one up has the server delete the job before it.
export const wish = { uploads: 0, results: 0, webcam: 0, uploaded: false, stopped: false, choices: [] };
export const address = (kind) => `${home}/${kind}/${wish[kind]}`;
export const connected = () => whenConnected;

export function ask(changes) {
  Object.assign(wish, changes);
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(wish));
}

export function renew(kinds, changes = {}) {
  for (const kind of kinds) {
    wish[kind]++;
    watchers[kind]?.({});
  }
  if (socket?.readyState === WebSocket.OPEN) say(""); // news of an earlier loss
  ask(changes);
}

export function choose(choices) {
  if (JSON.stringify(choices) === JSON.stringify(wish.choices)) return;
  renew(wish.uploaded ? ["results"] : [], { choices, stopped: false });
}

export function clear() {
  dispatchEvent(new Event("nosepose-cleared"));
  renew(["uploads", "results", "webcam"], { uploaded: false, stopped: false });
}

// `show` hears the state of that kind's latest job.
export function watch(kind, show) {
  watchers[kind] = show;
  show({});
}

export function mount(element, { grace }) {
  notice = element.querySelector("[data-part=connection]");
  // A phone has room for the options or the results.
  if (matchMedia("(max-width: 899px)").matches) document.querySelector("#options > button").click();
  addEventListener("pagehide", () => socket.close(1000));
  connect(grace);
}

function say(textContent) {
  Object.assign(notice, { textContent, hidden: !textContent });
}

function connect(grace) {
  let wasConnected = false;
  const isRetry = Boolean(socket);
  socket = new WebSocket(`ws://${location.host}${home}`);
  socket.onmessage = ({ data }) => {
    const { known, jobs } = JSON.parse(data);
    if (jobs) return Object.entries(jobs).forEach(show);
    wasConnected = true;
    say("");
    if (isRetry && !known) lose("The connection was broken for too long, so your files and results have been deleted. Drop the files again.");
    ask({});
    isConnected();
    dispatchEvent(new Event("nosepose-connected"));
  };
  socket.onclose = ({ code }) => {
    setTimeout(connect, RETRY_MS, grace);
    if (!wasConnected) return;
    whenConnected = new Promise((resolve) => (isConnected = resolve));
    if (code !== SERVER_STOPPED) {
      return say(`The connection to NosePose is broken. Trying again; your results are kept for ${grace} seconds.`);
    }
    clear();
    say("NosePose has stopped, and has deleted your files and results. Run `nosepose app` again.");
  };
}

function show([kind, job]) {
  if (job.number === wish[kind]) watchers[kind]?.(job);
}

function lose(cause) {
  const hadAny = document.querySelector(".card:not([hidden])");
  clear();
  if (hadAny) say(cause);
}
