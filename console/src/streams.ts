// The consumers and rejected rows of one table, or of all.
import { records, sqlText } from "./api";
import { badge, bar, card, type Child, h, loaded, stats } from "./dom";
import { count, sum, textOf, time } from "./format";
import { type Column, grid } from "./grid";

const LAG_PERIOD_MS = 1000;
const REJECTED_PERIOD_MS = 10_000;

export const TABLE_COLUMN: Column = {
  title: "Table",
  key: "table_name",
  show: (name) => h("a", { href: `#/tables/${encodeURIComponent(textOf(name))}` }, textOf(name)),
};

export function whereTable(table?: string): string {
  return table === undefined ? "" : `WHERE table_name = ${sqlText(table)}`;
}

async function consumers(table?: string): Promise<Child[]> {
  const rows = await records(`SELECT * FROM system.consumers ${whereTable(table)} ORDER BY table_name, topic, partition_id, server`);
  const greatest = Math.max(...rows.map((row) => Number(row.lag)));
  const columns: Column[] = [
    ...(table === undefined ? [TABLE_COLUMN] : []),
    { title: "Topic", key: "topic", show: (topic, row) => textOf(topic ?? (row.segment_name && "local")), className: "wide" },
    { title: "Partition", key: "partition_id", className: "number" },
    { title: "Server", key: "server" },
    { title: "Offset", key: "current_offset", show: count, className: "number" },
    { title: "Lag", key: "lag", show: count, className: "number" },
    { title: "", key: "lag", show: (lag) => bar(Number(lag) / greatest) },
    { title: "Rejected", key: "rejected_messages", show: count, className: "number" },
    { title: "Last message", key: "last_consumed_at", show: time },
    { title: "State", key: "stall_reason", show: (why) => (why ? badge(textOf(why), "bad") : badge("consuming", "good")) },
  ];
  return [
    table === undefined && stats({ Consumers: count(rows.length), "Total lag": count(sum(rows, "lag")) }),
    card("Consumers", grid(rows, columns, "No stream is being read.")),
  ];
}

async function rejectedRows(table?: string): Promise<Child[]> {
  const rows = await records(`SELECT * FROM system.rejected_rows ${whereTable(table)} ORDER BY message_offset DESC LIMIT 50`);
  const columns: Column[] = [
    ...(table === undefined ? [TABLE_COLUMN] : []),
    { title: "Partition", key: "partition_id", className: "number" },
    { title: "Offset", key: "message_offset", show: count, className: "number" },
    { title: "Cause", key: "cause", className: "wide" },
    { title: "Message", key: "message", className: "code" },
  ];
  return [grid(rows, columns, "No message has been rejected.")];
}

export function streamCards(table?: string): Child[] {
  return [
    loaded(() => consumers(table), LAG_PERIOD_MS),
    card("Rejected rows", loaded(() => rejectedRows(table), REJECTED_PERIOD_MS)),
  ];
}

export function streamsPage(): Child[] {
  return [h("h1", {}, "Streams"), ...streamCards()];
}
