// What the Download buttons give while the server is away. The page has all that it needs.

const FORMULA = /^\s*[-=+@](?![\d.,]*\s*$)/;

/** Edits that the server has yet to make in the text follow it, as comments. */
function designText({ text, edits }) {
  const notes = edits.map(([key, kind, typed]) => `\n# Still to enter (${kind}): ${key} = ${typed}`);
  return text + notes.join("");
}

function csv({ above, header, rows, separator, verbatim }) {
  function quoted(cell) {
    const text = FORMULA.test(cell) && !verbatim.includes(cell) ? `'${cell}` : cell;
    return /[",;|\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }
  const lines = [...above, header, ...rows].map((row) => `${row.map(quoted).join(separator || ",")}\r\n`);
  return `\ufeff${lines.join("")}`;
}

/** A design or a table, as `download` takes it. */
export function fileOf(input) {
  if (input.file) return input.file;
  if (!input.header) return { name: input.name, text: designText(input) };
  return { name: input.name.replace(/(\.[^.]*)?$/, ".csv"), text: csv(input) };
}
