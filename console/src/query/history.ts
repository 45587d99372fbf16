// The queries that were run in this browser, newest first.

const KEY = "gamay.history";
const ENTRIES_MAX = 50;

export function readHistory(): string[] {
  return JSON.parse(localStorage.getItem(KEY) ?? "[]") as string[];
}

export function remember(sql: string): void {
  // CREATE TABLE may hold a password.
  if (/\bCREATE\s+TABLE\b/i.test(sql) || sql.length > 20_000) return;
  const others = readHistory().filter((entry) => entry !== sql);
  localStorage.setItem(KEY, JSON.stringify([sql, ...others].slice(0, ENTRIES_MAX)));
}

export function forgetHistory(): void {
  localStorage.removeItem(KEY);
}
