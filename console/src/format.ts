import type { Cell, Row } from "./api";

export function textOf(cell: Cell | undefined): string {
  return Array.isArray(cell) ? JSON.stringify(cell) : String(cell ?? "");
}

export function count(cell: Cell | undefined): string {
  return typeof cell === "number" ? cell.toLocaleString("en-US") : textOf(cell);
}

export function size(cell: Cell | undefined): string {
  if (typeof cell !== "number") return textOf(cell);
  const power = Math.min(4, Math.floor(Math.log10(Math.max(cell, 1)) / 3));
  return `${(cell / 1000 ** power).toFixed(power > 0 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** To the second. */
export function time(cell: Cell | undefined): string {
  return textOf(cell).replace(/\.\d+$/, "");
}

export function sum(rows: Row[], key: string): number {
  return rows.reduce((total, row) => total + Number(row[key]), 0);
}

export function isNumeric(type: string | undefined): boolean {
  return /^(INT|LONG|FLOAT|DOUBLE|BIG_DECIMAL)$/.test(type ?? "");
}
