import type { Cell, Result } from "../api";
import { h } from "../dom";
import { isNumeric, textOf } from "../format";

/** A spreadsheet would run a text that starts like a formula, unless an apostrophe comes first. */
function fieldOf(cell: Cell, isNumber: boolean): string {
  if (cell === null || isNumber) return textOf(cell);
  return `"${textOf(cell)
    .replace(/^[=+\-@\t\r]/, "'$&")
    .replaceAll('"', '""')}"`;
}

export function downloadCsv({ names, types, rows }: Result): void {
  const lines = [
    names.map((name) => fieldOf(name, false)),
    ...rows.map((row) => row.map((cell, i) => fieldOf(cell, isNumeric(types[i])))),
  ].map((fields) => `${fields.join(",")}\r\n`);
  // Without the mark, Excel does not take the file for UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  h("a", { href, download: "result.csv" }).click();
  URL.revokeObjectURL(href);
}
