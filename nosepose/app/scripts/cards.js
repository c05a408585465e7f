// Showing the cards that the server made, with each face tied to its row and each plot to its video.

const shown = new WeakMap();

export function showCards(holder, html = "") {
  if (shown.get(holder) === html) return; // or a video would start again
  shown.set(holder, html);
  holder.innerHTML = html;
  holder.querySelectorAll(".card").forEach((card) => (tieFaces(card), tiePlot(card)));
}

function tieFaces(card) {
  const parts = card.querySelectorAll("[data-id]");
  const mark = (id) => parts.forEach((part) => part.classList.toggle("marked", part.dataset.id === id));
  for (const part of parts) {
    part.onpointerenter = part.onfocus = () => mark(part.dataset.id);
    part.onpointerleave = part.onblur = () => mark(card.querySelector("tr:focus")?.dataset.id);
    part.onclick = () => card.querySelector(`tr[data-id="${part.dataset.id}"]`).focus();
  }
}

function tiePlot(card) {
  const [video, slider] = [card.querySelector("video"), card.querySelector(".timeline input")];
  if (!slider) return;
  slider.oninput = () => {
    video.pause();
    video.currentTime = slider.valueAsNumber;
  };
  video.ontimeupdate = () => (slider.value = video.currentTime);
}

// What could not load during a break gets another try.
addEventListener("nosepose-connected", () => {
  for (const media of document.querySelectorAll(".card :is(img, video)")) {
    if (media.error || (media.complete && !media.naturalWidth)) media.src = media.src;
  }
});
