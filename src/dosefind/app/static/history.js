// Undo, Redo, and the warning about work that is not downloaded.

import { byId } from "./dom.js";
import * as store from "./store.js";

// What is typed in these is not in the store, so the browser's own undo serves them.
const apart = (element) => element?.closest?.("dialog, [data-own-undo]");

/** `show(keys)` brings what a step has changed into view. */
export function keepHistory(show) {
  const undo = () => show(store.undo());
  const redo = () => show(store.redo());
  byId("undo").onclick = undo;
  byId("redo").onclick = redo;
  addEventListener("focusout", store.endStep);

  // The browser's undo knows only of typing, and would change whichever field was typed in last.
  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || event.altKey || apart(event.target)) return;
    if (key !== "z" && !(key === "y" && event.ctrlKey)) return;
    event.preventDefault();
    (key === "y" || event.shiftKey ? redo : undo)();
  });
  const focusAtMenu = () => apart(document.activeElement) || document.querySelector("dialog[open]");
  addEventListener("beforeinput", (event) => {
    if (!event.inputType.startsWith("history") || apart(event.target)) return;
    event.preventDefault();
    if (!focusAtMenu()) (event.inputType === "historyUndo" ? undo : redo)();
  });

  store.listen(() => {
    byId("undo").disabled = !store.canUndo();
    byId("redo").disabled = !store.canRedo();
    const { edited, replaced } = store.unsaved();
    const words = [
      edited.length && `Not yet downloaded: ${edited.join(", ")}.`,
      replaced.length && `Your edits to the ${replaced.join(" and ")} were replaced. Undo brings them back.`,
    ].filter(Boolean).join(" ");
    if (byId("unsaved").textContent !== words) byId("unsaved").textContent = words;
  });
  addEventListener("beforeunload", (event) => {
    if (Object.values(store.unsaved()).flat().length) event.preventDefault();
  });
}
