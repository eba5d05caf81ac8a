// Everything that the user has entered. It lives in this page's memory and nowhere else.
// Values are replaced, never modified, so that earlier states can be kept for Undo.

const FILES = { draft: "design", patients: "data", scenarios: "scenarios" };
const MOST_UNDO = 1000;
const BURST = 2000; // Milliseconds. Keystrokes further apart than this are separate steps.

export const settings = {};
export let inputs = null;

let stamps = {}; // For each file, the number of the edit that made it what it is.
let replaced = []; // The [key, stamp] of edits that another file has taken the place of.
let edits = 0;
let typing = null; // The field of the last keystroke, and its time.
const saved = new Set([undefined]);
const past = [];
const future = [];
const listeners = [];

/** `listener(keys, field)` hears of every change. `field` is set if it was typed in one. */
export const listen = (listener) => listeners.push(listener);

const tell = (keys, field) => listeners.forEach((listener) => listener(keys, field));

/** These inputs, with nothing before them. */
export function begin(opening) {
  [inputs, stamps, replaced, typing] = [opening, {}, [], null];
  past.length = future.length = 0;
  tell(Object.keys(inputs));
}

/**
 * A burst of keystrokes in one `field` is undone together. `clean` values come from a file and
 * need no saving; a change that is `aside` is no part of what would be saved.
 */
export function change(patch, { field = null, clean = false, aside = false } = {}) {
  const time = performance.now();
  const goesOn = field && field === typing?.field && time - typing.time < BURST;
  if (!goesOn) past.push({ inputs, stamps, replaced });
  past.splice(0, past.length - MOST_UNDO);
  future.length = 0;
  typing = { field, time };
  const files = Object.keys(patch).filter((key) => key in FILES && !aside);
  if (clean) replaced = [...replaced, ...files.map((key) => [key, stamps[key]])];
  inputs = { ...inputs, ...patch };
  stamps = { ...stamps };
  for (const key of files) stamps[key] = clean ? undefined : ++edits;
  tell(Object.keys(patch), field);
}

/** Whatever is typed next is a step of its own. */
export const endStep = () => (typing = null);

/** The same inputs in another form. Nothing is out of date. */
export function restate(patch) {
  inputs = { ...inputs, ...patch };
}

/** Returns the keys that changed. */
function travel(from, to) {
  if (!from.length) return [];
  const before = inputs;
  to.push({ inputs, stamps, replaced });
  ({ inputs, stamps, replaced } = from.pop());
  endStep();
  const keys = Object.keys(inputs).filter((key) => inputs[key] !== before[key]);
  tell(keys);
  return keys;
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;

const notSaved = (pairs) => [...new Set(pairs.filter(([, stamp]) => !saved.has(stamp)).map(([key]) => FILES[key]))];

/** The names of the files that have edits, and of those whose edits only Undo can bring back. */
export const unsaved = () => ({ edited: notSaved(Object.entries(stamps)), replaced: notSaved(replaced) });

export const currentStamps = () => stamps;

/** A file is saved as it now is, or as it was when those stamps were current. */
export function markSaved(key, then = stamps) {
  saved.add(then[key]);
  endStep();
  tell([]);
}
