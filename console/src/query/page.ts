import { query, records, type Result, sqlName } from "../api";
import { type Child, div, errorBox, field, fill, h, loaded, select } from "../dom";
import { count, textOf } from "../format";
import { resultGrid } from "../grid";
import { chartOf } from "./chart";
import { downloadCsv } from "./csv";
import { Editor } from "./editor";
import { readHistory, remember } from "./history";
import { planOf } from "./plan";

const ROWS_MAX = 10_000;
const LEADING_SETS = /^(?:\s*SET\b[^;]*;)*/i;

type View = "Table" | "Chart" | "Plan" | "History";

let draft = "";

export function openInEditor(sql: string): void {
  draft = sql;
  location.hash = "#/query";
}

export function sampleQuery(table: string): string {
  return `SELECT * FROM ${/^[a-z]\w*$/i.test(table) ? table : sqlName(table)} LIMIT 100`;
}

/** The standard dialect has no limit of its own, and a browser cannot hold a large table. */
function withLimit(sql: string): string {
  const statement = sql.replace(LEADING_SETS, "").replace(/[\s;]+$/, "");
  const isOpen = /^\s*(SELECT|WITH)\b/i.test(statement) && !/;|\b(LIMIT|FETCH|OFFSET|OPTION)\b/i.test(statement);
  return isOpen ? `${sql.replace(/[\s;]+$/, "")}\nLIMIT ${ROWS_MAX}` : sql;
}

async function tableList(editor: Editor): Promise<Child[]> {
  const rows = await records("SELECT table_name, column_name, data_type FROM system.columns ORDER BY 1, ordinal");
  const tables = [...new Set(rows.map((row) => textOf(row.table_name)))].map((name) => ({
    name,
    columns: rows.filter((row) => row.table_name === name),
  }));
  editor.learn(new Map(tables.map(({ name, columns }) => [name, columns.map((row) => textOf(row.column_name))])));
  if (editor.text === "" && tables[0]) editor.text = sampleQuery(tables[0].name);
  if (tables.length === 0) return [h("a", { href: "#/new" }, "Create the first table")];
  return tables.map(({ name, columns }) =>
    h(
      "details",
      { open: tables.length <= 3 },
      h("summary", {}, name),
      ...columns.map((row) => div("column", h("span", {}, textOf(row.column_name)), h("small", {}, textOf(row.data_type)))),
    ),
  );
}

export function queryPage(): Child[] {
  let view: View = "Table";
  let result: Result | undefined;
  let running: AbortController | undefined;
  const editor = new Editor(
    () => void run(),
    (text) => (draft = text),
  );
  const dialect = select("Dialect", ["standard", "single-stage", "multi-stage"]);
  const runButton = h("button", { className: "primary", title: "Ctrl+Enter" }, "Run");
  const exportButton = h("button", { disabled: true, onclick: () => result && downloadCsv(result) }, "Export CSV");
  const summary = h("span", { className: "quiet", role: "status" });
  const tabs = h("div", { className: "tabs", role: "tablist" });
  const output = div("output");
  const tables = h("aside", { className: "card" });

  const historyList = (): Child[] =>
    readHistory().map((sql) => h("button", { className: "entry", onclick: () => (editor.text = sql) }, sql));
  const explain = async (): Promise<Child[]> => {
    const sql = withLimit(editor.text).replace(LEADING_SETS, "$& EXPLAIN ANALYZE ");
    return [planOf(await query(sql, dialect.value))];
  };
  const content = (): Child[] => {
    if (view === "History") return historyList();
    if (view === "Plan") return [loaded(explain)];
    if (!result) return [div("quiet", "Ctrl+Enter runs the query.")];
    return [view === "Chart" ? chartOf(result) : resultGrid(result)];
  };
  const show = (chosen: View): void => {
    view = chosen;
    const tab = (name: View): Child =>
      h("button", { role: "tab", ariaSelected: String(name === view), onclick: () => show(name) }, name);
    fill(tabs, ...(["Table", "Chart", "Plan", "History"] as const).map(tab));
    fill(output, ...content());
  };
  const listTables = (): void => fill(tables, h("h2", {}, "Tables"), loaded(() => tableList(editor)));

  const run = async (): Promise<void> => {
    if (running) return running.abort();
    const typed = editor.text;
    const sql = withLimit(typed);
    running = new AbortController();
    runButton.textContent = "Cancel";
    result = undefined;
    editor.markError("");
    fill(summary);
    try {
      result = await query(sql, dialect.value, running.signal);
      remember(typed);
      const { rows, timeMs, scannedRows } = result;
      const isCut = sql !== typed && rows.length === ROWS_MAX;
      const amount = `${count(rows.length)} ${rows.length === 1 ? "row" : "rows"}`;
      const note = isCut ? " (the first; a LIMIT of your own gives more)" : "";
      fill(summary, `${amount}${note} · ${count(timeMs)} ms · ${count(scannedRows)} scanned`);
      show(view === "Chart" ? view : "Table");
      if (/\b(CREATE|DROP)\b/i.test(typed)) listTables();
    } catch (error) {
      editor.markError((error as Error).message);
      fill(output, errorBox(running.signal.aborted ? "The query was cancelled." : error));
    }
    running = undefined;
    runButton.textContent = "Run";
    exportButton.disabled = !result;
  };

  runButton.onclick = () => void run();
  editor.text = draft;
  show("Table");
  listTables();
  const work = div(
    "stack",
    div("card editor", editor.element, div("row", runButton, field("Dialect", dialect), div("spacer"), summary)),
    div("card", div("row", tabs, div("spacer"), exportButton), output),
  );
  return [div("workbench", work, tables)];
}
