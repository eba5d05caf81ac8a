// Opening and saving. A file is read in the page and sent over the socket, so it never meets a disk.

import { byId, download, make } from "./dom.js";
import { fileOf } from "./offline.js";
import * as store from "./store.js";
import { isConnected, Task } from "./task.js";

/** Calls `take({name, content})` for each file chosen, or `refuse(problem)`. */
export function onFile(chooser, take, refuse) {
  document.querySelector(`[data-opens=${chooser.id}]`).onclick = () => chooser.click();
  chooser.onchange = () => {
    const [file] = chooser.files;
    if (!file) return;
    chooser.value = ""; // So that the same file can be chosen again once it is corrected.
    const most = store.settings.most_upload;
    if (file.size > most) {
      const remedy = "Keep only the rows and columns that are needed.";
      return refuse(`${file.name}: larger than the limit of ${most / 1e6} MB. ${remedy}`);
    }
    const reader = new FileReader();
    reader.onload = () => take({ name: file.name, content: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => refuse(`${file.name}: cannot be read. Close it in other programs.`);
    reader.readAsDataURL(file);
  };
}

/** A sound file is taken at once. One that needs correcting replaces nothing unless the user says so. */
export function opener(name, chooserId, needs, take) {
  let opened = null;
  const task = new Task(name, {
    needs,
    doing: "Reading the file",
    failure: "That file was not opened. Nothing has changed.",
    onDrop: () => (opened = null),
    onData: (data) => (opened = data.opened),
    onDone: () => accept(opened),
    onFail() {
      const offered = opened;
      const anyway = make("button", { onclick: () => accept(offered) }, "Open it, to correct it here");
      const dismiss = make("button", { onclick: () => task.drop() }, "Dismiss");
      task.status.firstChild.append(make("div", { class: "tools" }, offered && anyway, dismiss));
    },
  });
  function accept(value) {
    task.drop();
    take(value);
  }
  function refuse(problem) {
    task.drop();
    task.fail([problem]);
  }
  onFile(byId(chooserId), (file) => task.run({ file }), refuse);
}

/** A button that downloads one of the inputs, which then counts as saved. */
export function saver(name, buttonId, key) {
  const task = new Task(name, { needs: ["draft", key], onDone: () => store.markSaved(key) });
  byId(buttonId).onclick = () => {
    if (isConnected() || !store.inputs[key]) return task.run();
    download(fileOf(store.inputs[key]));
    store.markSaved(key);
  };
}

/** Buttons that each write a report in the format that they name. */
export function reporter(name, groupId, settings) {
  const task = new Task(name, { failure: "Nothing was written.", ...settings });
  for (const button of byId(groupId).querySelectorAll("[data-suffix]")) {
    button.onclick = () => task.run({ ...task.options(), suffix: button.dataset.suffix });
  }
}
