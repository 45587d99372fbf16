// Calls to the controller that served the page.

/** An integer that a double cannot hold stays a string. */
export type Cell = string | number | boolean | null | Cell[];
export type Row = Record<string, Cell>;

export interface Result {
  names: string[];
  types: string[];
  rows: Cell[][];
  timeMs: number;
  scannedRows: number;
}

export interface Caller {
  name: string | null;
  monitor: boolean;
}

interface QueryResponse {
  resultTable?: { dataSchema: { columnNames: string[]; columnDataTypes: string[] }; rows: Cell[][] };
  exceptions: { message: string }[];
  timeUsedMs: number;
  numDocsScanned: number;
}

export class NeedsLogin extends Error {}

/** Starts the console's own queries, so that the list of queries can leave them out. */
export const OWN_QUERY_MARK = "/* console */";

const AUTHORIZATION = "gamay.authorization";

/** With no user, `secret` is a token. It is kept until the tab closes. */
export function logIn(user: string, secret: string): void {
  const pair = String.fromCharCode(...new TextEncoder().encode(`${user}:${secret}`));
  sessionStorage.setItem(AUTHORIZATION, user ? `Basic ${btoa(pair)}` : `Bearer ${secret}`);
}

export function logOut(): void {
  sessionStorage.removeItem(AUTHORIZATION);
}

function keepLargeIntegers(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(context?.source ?? "") ? context?.source : value;
}

export async function call<Reply>(method: string, path: string, body?: BodyInit, signal?: AbortSignal): Promise<Reply> {
  const authorization = sessionStorage.getItem(AUTHORIZATION);
  const headers: HeadersInit = authorization ? { Authorization: authorization } : {};
  // With "omit", a 401 does not bring up the browser's own dialog.
  const response = await fetch(`.${path}`, { method, body, headers, signal, credentials: "omit" });
  const text = await response.text();
  const isJson = response.headers.get("Content-Type") === "application/json";
  const reply: unknown = isJson ? JSON.parse(text, keepLargeIntegers) : text;
  if (response.ok) return reply as Reply;
  const failure = reply as Partial<QueryResponse> & { error?: string };
  const message = failure.error ?? failure.exceptions?.[0]?.message ?? `HTTP ${response.status}`;
  throw response.status === 401 ? new NeedsLogin(message) : new Error(message);
}

export async function query(sql: string, dialect = "standard", signal?: AbortSignal): Promise<Result> {
  const body = JSON.stringify({ sql, queryOptions: `dialect=${dialect}` });
  const response = await call<QueryResponse>("POST", "/sql", body, signal);
  const table = response.resultTable;
  if (response.exceptions.length > 0 || !table) throw new Error(response.exceptions[0]?.message);
  return {
    names: table.dataSchema.columnNames,
    types: table.dataSchema.columnDataTypes,
    rows: table.rows,
    timeMs: response.timeUsedMs,
    scannedRows: response.numDocsScanned,
  };
}

export async function records(sql: string): Promise<Row[]> {
  const { names, rows } = await query(`${OWN_QUERY_MARK} ${sql}`);
  return rows.map((row) => Object.fromEntries(names.map((name, i) => [name, row[i] ?? null])));
}

export function sqlText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function sqlName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}
