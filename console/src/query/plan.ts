// Draws the result of EXPLAIN ANALYZE as a tree.
import type { Result } from "../api";
import { bar, div, h } from "../dom";
import { count, textOf } from "../format";

interface Step {
  text: string;
  rows?: number;
  timeMs?: number;
  inputs: Step[];
}

/** The single-stage dialect has a row for each operator, which names its parent. */
function stepsOfTable({ rows }: Result): Step[] {
  const root: Step = { text: "", inputs: [] };
  const byId = new Map([[0, root]]);
  for (const [text, id, parent, rowCount, timeMs] of rows) {
    const step: Step = { text: textOf(text), inputs: [] };
    if (timeMs !== null) Object.assign(step, { rows: rowCount, timeMs });
    byId.get(Number(parent))?.inputs.push(step);
    if (id !== -1) byId.set(Number(id), step);
  }
  return root.inputs;
}

/** The others indent a line for each. */
function stepsOfLines(lines: string[]): Step[] {
  const root: Step = { text: "", inputs: [] };
  const path = [root];
  for (const line of lines) {
    const [, indent = "", text = "", figures = ""] = /^( *)(.*?)(?: \[((?:rows|estimated):[^\]]*)\])?$/s.exec(line) ?? [];
    const [, rows, timeMs] = /rows:(\d+),timeMs:([\d.]+)/.exec(figures) ?? [];
    const step: Step = { text, inputs: [] };
    if (rows !== undefined) Object.assign(step, { rows: Number(rows), timeMs: Number(timeMs) });
    path.length = Math.min(path.length, Math.floor(indent.length / 2) + 1);
    path.at(-1)?.inputs.push(step);
    path.push(step);
  }
  return root.inputs;
}

function totalTime(steps: Step[]): number {
  return steps.reduce((total, step) => total + (step.timeMs ?? 0) + totalTime(step.inputs), 0);
}

function draw(steps: Step[], totalMs: number): HTMLElement | null {
  const items = steps.map(({ text, rows, timeMs, inputs }) => {
    const [, name, details] = /^([^(]*)\(?(.*?)\)?$/s.exec(text) ?? [];
    const figures =
      timeMs !== undefined &&
      div("figures", h("span", {}, `${count(rows)} rows`), h("b", {}, `${timeMs.toFixed(2)} ms`), bar(timeMs / totalMs));
    return h("li", {}, div("step", div("what", h("b", {}, name), h("code", {}, details)), figures), draw(inputs, totalMs));
  });
  return items.length > 0 ? h("ul", {}, ...items) : null;
}

export function planOf(result: Result): HTMLElement {
  const texts = result.rows.map((row) => textOf(row.at(-1)));
  const lines = result.names[0] === "SQL" ? (texts[0] ?? "").trim().split("\n").slice(1) : texts;
  const steps = result.names[0] === "Operator" ? stepsOfTable(result) : stepsOfLines(lines);
  return div("plan", draw(steps, totalTime(steps)));
}
