// The keyboard and the clipboard in a grid. Each cell has its `place`, as [row, column].

import * as store from "./store.js";

export function move(grid, event) {
  const { target, key } = event;
  if (!target.place || event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  const [row, column] = target.place;
  const isText = target.tagName === "INPUT";
  const atStart = !isText || target.selectionStart === 0;
  const atEnd = !isText || target.selectionEnd === target.value.length;
  if (key === "Escape") grid.element.nextElementSibling.querySelector("button:enabled").focus();
  else if (key === "Enter" && isText) {
    if (event.shiftKey) grid.focus(row - 1, column);
    else if (row + 1 < grid.cells.length) grid.focus(row + 1, column);
    else if (grid.table.rows[row]?.some(Boolean)) grid.add();
  } else if (event.shiftKey) return;
  else if (key === "ArrowUp") grid.focus(row - 1, column);
  else if (key === "ArrowDown") grid.focus(row + 1, column);
  else if (key === "ArrowLeft" && atStart) grid.focus(row, column - 1);
  else if (key === "ArrowRight" && atEnd) grid.focus(row, column + 1);
  else return;
  event.preventDefault();
}

export function paste(grid, event) {
  const text = event.clipboardData.getData("text/plain").replace(/\r?\n$/, "");
  if (!event.target.place || !/[\t\n]/.test(text)) return;
  event.preventDefault();
  const [top, left] = event.target.place;
  const pasted = text.split(/\r?\n/).map((line) => line.split("\t"));
  const room = grid.table.header.length - left;
  if (pasted.some((cells) => cells.slice(room).some(Boolean))) {
    return grid.complain("Nothing was pasted: it has more columns than there is room for here.");
  }
  if (top + pasted.length > store.settings.most_rows) {
    return grid.complain(`Nothing was pasted: the limit is ${store.settings.most_rows} rows.`);
  }
  const rows = [...grid.table.rows];
  pasted.forEach((cells, down) => {
    const before = rows[top + down] ?? grid.blankRow();
    rows[top + down] = before.map((text, column) => cells[column - left] ?? text);
  });
  grid.setRows(rows);
  grid.focus(top, left);
}
