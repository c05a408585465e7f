// The browser's half of live.py. Gradio runs this with `element` and `props` in scope.
// One frame is under way at a time, so a slow computer skips frames and never falls behind.

const LONGEST_SIDE = 1280;
const FRAME_MS = 1000 / 30;
const TRACE_SECONDS = 10;
const TRACE_DEGREES = { yaw: 95, pitch: 65, roll: 65 };
const CAMERA_FAULTS = {
  NotAllowedError: "The camera is blocked. Allow it for this page in the address bar, and start again.",
  NotFoundError: "No camera was found. Plug one in, and start again.",
  NotReadableError: "The camera cannot be read. Close any other program that uses it, and start again.",
};

const part = (name) => element.querySelector(`[data-part="${name}"]`);
const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
const grabbed = document.createElement("canvas");
let socket, stream, started, sentAt, history;

function complain(text) {
  part("problem").textContent = text;
  part("problem").hidden = !text;
}

function showRunning(running) {
  part("toggle").textContent = running ? "Stop" : "Start the camera";
  part("neutral").disabled = !(running && props.full_rotation);
  part("live").hidden = !running;
  part("status").textContent = "";
  // One run's table has one set of columns.
  document.querySelectorAll("#options").forEach((options) => (options.inert = running));
}

async function start() {
  complain("");
  part("toggle").disabled = true;
  try {
    const wanted = { video: { width: 640, height: 480 } };
    video.srcObject = await navigator.mediaDevices.getUserMedia(wanted);
    await video.play();
    stream = video.srcObject;
  } catch (error) {
    release();
    return complain(CAMERA_FAULTS[error.name] ?? `The camera did not start: ${error.message}`);
  } finally {
    part("toggle").disabled = false;
  }
  if (!element.offsetParent) return release(); // left while the browser was asking
  stream.getVideoTracks()[0].onended = () => {
    stop();
    complain("The camera stopped giving pictures.");
  };
  part("result").replaceChildren();
  showRunning(true);
  connect();
}

function connect() {
  socket?.close(); // which deletes the last run's table
  const own = (socket = new WebSocket(`ws://${location.host}/live`));
  let angles;
  own.binaryType = "arraybuffer";
  own.onopen = () => {
    own.send(JSON.stringify(window.noseposeChoices));
    history = [];
    started = null;
    stream ? sendFrame() : own.send("stop");
  };
  own.onmessage = async ({ data }) => {
    if (data instanceof ArrayBuffer) {
      setTimeout(sendFrame, sentAt + FRAME_MS - performance.now());
      const its = angles;
      showPicture(await createImageBitmap(new Blob([data])));
      return showAngles(its);
    }
    const message = JSON.parse(data);
    if (!message.card) return (angles = message); // shown with its picture, which comes next
    release();
    part("result").innerHTML = message.card;
  };
  own.onclose = () => {
    if (own !== socket) return;
    release();
    part("result").replaceChildren();
    complain("NosePose has stopped. Run `nosepose app` again, and reload this page.");
  };
}

function sendFrame() {
  if (!stream || socket.readyState !== WebSocket.OPEN) return;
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
  if (!stream) return;
  if (socket?.readyState === WebSocket.OPEN) socket.send("stop");
  release();
  part("toggle").disabled = true; // until this run's card has come
}

function release() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  stream = null;
  part("toggle").disabled = false;
  showRunning(false);
}

function showPicture(bitmap) {
  const canvas = Object.assign(part("picture"), { width: bitmap.width, height: bitmap.height });
  canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
}

function showAngles({ time, noses }) {
  if (!stream) return;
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

part("toggle").onclick = () => (stream ? stop() : start());
part("neutral").onclick = () => socket.readyState === WebSocket.OPEN && socket.send("neutral");
window.addEventListener("nosepose-leave", stop); // never film behind another tab of the page
