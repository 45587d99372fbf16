// Tables on the page.
import type { Cell, Result, Row } from "./api";
import { type Child, div, h } from "./dom";
import { isNumeric, textOf } from "./format";

const SHOWN_ROWS_MAX = 1000;

export interface Column {
  title: string;
  key: string;
  show?: (cell: Cell, row: Row) => Child;
  className?: "number" | "code" | "wide";
}

function table(heads: HTMLElement[], rows: HTMLElement[][]): HTMLElement {
  const body = h("tbody", {}, ...rows.map((cells) => h("tr", {}, ...cells)));
  return div("grid", h("table", {}, h("thead", {}, h("tr", {}, ...heads)), body));
}

export function grid(rows: Row[], columns: Column[], whenEmpty: string): HTMLElement {
  if (rows.length === 0) return div("quiet", whenEmpty);
  const cellsOf = (row: Row): HTMLElement[] =>
    columns.map(({ key, show = textOf, className = "" }) => h("td", { className }, show(row[key] ?? null, row)));
  return table(
    columns.map(({ title, className = "" }) => h("th", { className }, title)),
    rows.map(cellsOf),
  );
}

export function resultGrid({ names, types, rows }: Result): HTMLElement {
  const classOf = (column: number): string => (isNumeric(types[column]) ? "number" : "value");
  const cellOf = (cell: Cell, column: number): HTMLElement =>
    h("td", { className: classOf(column) }, cell === null ? h("em", {}, "null") : textOf(cell));
  return div(
    "stack",
    table(
      names.map((name, i) => h("th", { className: classOf(i) }, name, h("small", {}, types[i]))),
      rows.slice(0, SHOWN_ROWS_MAX).map((row) => row.map(cellOf)),
    ),
    rows.length > SHOWN_ROWS_MAX && div("quiet", `The first ${SHOWN_ROWS_MAX} rows are shown. The CSV file has all.`),
  );
}
