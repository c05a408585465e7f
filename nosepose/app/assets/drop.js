// Takes files dropped anywhere on the page, and refuses too many or too large before any upload.
// Gradio's own refusal would show a file's name as HTML, and cover the drop zone.

const chooser = () => document.querySelector("#drop input[type=file]");

function refusal(files) {
  const large = files.find((file) => file.size > props.most_gigabytes * 2 ** 30);
  if (large) return `${large.name} is over the limit of ${props.most_gigabytes} GB.`;
  if (files.length <= props.most_files) return "";
  return `${files.length} files are over the limit of ${props.most_files} at a time.`;
}

function check(event) {
  if (event.target !== chooser()) return;
  const cause = refusal([...event.target.files]);
  const textContent = `${cause} Nothing was uploaded. For more, use the command nosepose predict.`;
  Object.assign(element.querySelector("p"), { textContent, hidden: !cause });
  if (!cause) return;
  event.stopPropagation();
  event.target.value = "";
}

function take(event) {
  event.preventDefault(); // or the browser would leave the page to show the file
  event.stopPropagation();
  event.target.dispatchEvent(new DragEvent("dragleave", { bubbles: true }));
  if (!event.dataTransfer.files.length || !chooser()?.closest("#drop").offsetParent) return;
  chooser().files = event.dataTransfer.files;
  chooser().dispatchEvent(new Event("change", { bubbles: true }));
}

window.addEventListener("click", () => (element.querySelector("p").hidden = true));
window.addEventListener("change", check, true);
window.addEventListener("drop", take, true);
window.addEventListener("dragover", (event) => event.preventDefault());
// A drawing nudged with the mouse would count as a dropped file, and replace the results.
window.addEventListener("dragstart", (event) => event.preventDefault());
