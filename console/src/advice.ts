// What the advisor proposes, and the materialized views.
import { call, type Cell, records, type Row } from "./api";
import { badge, card, type Child, h, loaded } from "./dom";
import { count, size, textOf } from "./format";
import { type Column, grid } from "./grid";

const VIEWS_PERIOD_MS = 5000;

interface Advice {
  proposals: Row[];
  applied: Row[];
}

function change(_cell: Cell, proposal: Row): string {
  if (proposal.statement !== undefined) return textOf(proposal.statement);
  return `Add to ${textOf(proposal.configList)}: ${JSON.stringify(proposal.configItem)}`;
}

async function advice(): Promise<Child[]> {
  const { proposals, applied } = await call<Advice>("GET", "/advice");
  const table: Column = { title: "Table", key: "table" };
  const bytes: Column = { title: "Size", key: "estimatedSizeBytes", show: size, className: "number" };
  const columns: Column[] = [
    table,
    { title: "Kind", key: "kind", show: (kind) => badge(textOf(kind)) },
    { title: "Proposal", key: "summary", className: "wide" },
    { title: "Queries", key: "queries", show: count, className: "number" },
    { title: "Gain", key: "estimatedSpeedup", show: (ratio) => `${Number(ratio).toFixed(1)}x`, className: "number" },
    bytes,
    { title: "Change", key: "id", show: change, className: "code" },
  ];
  const added: Column[] = [table, { title: "Addition", key: "id" }, { title: "Item", key: "item", className: "code" }, bytes];
  return [
    card("Proposals, with estimates", grid(proposals, columns, "There is nothing to propose for the recent queries.")),
    applied.length > 0 && card("Added automatically", grid(applied, added, "")),
  ];
}

async function views(): Promise<Child[]> {
  const columns: Column[] = [
    { title: "View", key: "view_name" },
    { title: "Fact table", key: "fact_table" },
    { title: "Segments", key: "covered_segments", show: (covered, view) => `${count(covered)} of ${count(view.sealed_segments)}`, className: "number" },
    { title: "Rows", key: "stored_rows", show: count, className: "number" },
    { title: "Size", key: "size_bytes", show: size, className: "number" },
    { title: "Record-preserving joins", key: "record_preserving_joins" },
    { title: "Error", key: "error", className: "wide" },
  ];
  return [grid(await records("SHOW MATERIALIZED VIEWS"), columns, "There is no materialized view.")];
}

export function advicePage(): Child[] {
  return [h("h1", {}, "Advice"), loaded(advice), card("Materialized views", loaded(views, VIEWS_PERIOD_MS))];
}
