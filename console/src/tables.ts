import { records, type Row, sqlName } from "./api";
import { badge, bar, card, type Child, div, h, loaded, stats } from "./dom";
import { count, size, sum, textOf, time } from "./format";
import { type Column, grid } from "./grid";
import { openInEditor, sampleQuery } from "./query/page";
import { streamCards, TABLE_COLUMN, whereTable } from "./streams";

const SHOWN_SEGMENTS_MAX = 200;

function stateOf(table: Row): Child {
  if (Number(table.unserved_segments) > 0) return badge(`${count(table.unserved_segments)} unserved`, "bad");
  return table.state != null && badge(textOf(table.state).toLowerCase(), table.state === "ENABLED" ? "good" : "plain");
}

async function tableList(): Promise<Child[]> {
  const rows = await records("SELECT * FROM system.tables ORDER BY table_name, table_type");
  const columns: Column[] = [
    TABLE_COLUMN,
    { title: "Type", key: "table_type", show: (type) => textOf(type).toLowerCase() },
    { title: "State", key: "state", show: (_, row) => stateOf(row) },
    { title: "Segments", key: "segments", show: count, className: "number" },
    { title: "Sealed rows", key: "sealed_rows", show: count, className: "number" },
    { title: "Size", key: "bytes", show: size, className: "number" },
    { title: "Created", key: "created_at", show: time },
  ];
  return [div("card", grid(rows, columns, "There is no table yet."))];
}

export function tablesPage(): Child[] {
  const create = h("a", { className: "button primary", href: "#/new" }, "New table");
  return [div("row", h("h1", {}, "Tables"), div("spacer"), create), loaded(tableList, 5000)];
}

async function columnList(table: string): Promise<Child[]> {
  const [columns, indexes] = await Promise.all([
    records(`SELECT * FROM system.columns ${whereTable(table)} ORDER BY ordinal`),
    records(`SELECT column_name, index_type, SUM(bytes) AS bytes FROM system.indexes ${whereTable(table)} GROUP BY 1, 2 ORDER BY 3 DESC`),
  ]);
  const partsOf = (column: Row): Row[] => indexes.filter((index) => index.column_name === column.column_name);
  const rows = columns.map((column) => ({ ...column, bytes: sum(partsOf(column), "bytes") }));
  const greatest = Math.max(...rows.map((row) => row.bytes));
  const describe = (index: Row): Child => badge(`${textOf(index.index_type).replaceAll("_", " ")} ${size(index.bytes)}`);
  const shown: Column[] = [
    { title: "Column", key: "column_name" },
    { title: "Type", key: "data_type", className: "code" },
    { title: "Role", key: "role", show: (role, row) => textOf(role).toLowerCase() + (row.is_primary_key ? ", key" : "") },
    { title: "Size", key: "bytes", show: size, className: "number" },
    { title: "", key: "bytes", show: (bytes) => bar(Number(bytes) / greatest) },
    { title: "Stored as", key: "bytes", show: (_, row) => div("row tight", ...partsOf(row).map(describe)), className: "wide" },
  ];
  return [grid(rows, shown, "It has no columns.")];
}

async function segmentList(table: string): Promise<Child[]> {
  const rows = await records(
    `SELECT segment_name, state, error, row_count, bytes, min_time, max_time, servers FROM system.segments
     ${whereTable(table)} ORDER BY created_at DESC LIMIT ${SHOWN_SEGMENTS_MAX}`,
  );
  const columns: Column[] = [
    { title: "Segment", key: "segment_name", className: "code" },
    { title: "State", key: "state", show: (state, row) => (row.error ? badge(textOf(row.error), "bad") : badge(textOf(state).toLowerCase())) },
    { title: "Rows", key: "row_count", show: count, className: "number" },
    { title: "Size", key: "bytes", show: size, className: "number" },
    { title: "From", key: "min_time", show: time },
    { title: "To", key: "max_time", show: time },
    { title: "Servers", key: "servers" },
  ];
  return [grid(rows, columns, "It has no segments."), rows.length === SHOWN_SEGMENTS_MAX && div("quiet", "These are the newest.")];
}

async function definition(table: string): Promise<Child[]> {
  const rows = await records(`SHOW CREATE TABLE ${sqlName(table)}`);
  return rows.map((row) => h("pre", {}, textOf(row.statement)));
}

async function details(table: string): Promise<Child[]> {
  const halves = await records(`SELECT * FROM system.tables ${whereTable(table)}`);
  if (halves.length === 0) throw new Error(`There is no table ${table}.`);
  const types = halves.map((half) => textOf(half.table_type));
  const isStored = halves[0]?.state !== null;
  const figures = {
    Type: types.length > 1 ? "hybrid" : types.join().toLowerCase(),
    "Sealed rows": count(sum(halves, "sealed_rows")),
    Segments: count(sum(halves, "segments")),
    Size: size(sum(halves, "bytes")),
  };
  return [
    isStored && stats(figures),
    ...(types.includes("REALTIME") ? streamCards(table) : []),
    card("Columns", loaded(() => columnList(table))),
    isStored && card("Segments", loaded(() => segmentList(table))),
    !types.includes("LOGICAL") && card("Definition", loaded(() => definition(table))),
  ];
}

export function tablePage(table: string): Child[] {
  const ask = h("button", { className: "primary", onclick: () => openInEditor(sampleQuery(table)) }, "Query it");
  return [div("row", h("h1", {}, table), div("spacer"), ask), loaded(() => details(table))];
}
