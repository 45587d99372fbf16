// The frame around the pages, and the login before it.
import "./style.css";

import { advicePage } from "./advice";
import { call, type Caller, logIn, logOut, NeedsLogin } from "./api";
import { type Child, div, errorBox, field, fill, h } from "./dom";
import { newTablePage } from "./new-table";
import { clusterPage, queriesPage, tasksPage } from "./operations";
import { forgetHistory } from "./query/history";
import { queryPage } from "./query/page";
import { streamsPage } from "./streams";
import { tablePage, tablesPage } from "./tables";

const SECTIONS = new Map<string, () => Child[]>([
  ["query", queryPage],
  ["tables", tablesPage],
  ["streams", streamsPage],
  ["queries", queriesPage],
  ["tasks", tasksPage],
  ["advice", advicePage],
  ["cluster", clusterPage],
]);

function brand(): HTMLElement {
  return div("brand", div("grapes", h("i"), h("i"), h("i")), "Gamay");
}

function leave(): void {
  logOut();
  forgetHistory();
  location.reload();
}

function showPage(caller: Caller): void {
  const [, section = "query", table] = location.hash.split("/");
  const current = section === "new" ? "tables" : section;
  const links = [...SECTIONS.keys()]
    .filter((name) => name !== "cluster" || caller.monitor)
    .map((name) => h("a", { href: `#/${name}`, ariaCurrent: name === current ? "page" : null }, name));
  const account = caller.name !== null && div("row", caller.name, h("button", { onclick: leave }, "Sign out"));
  const page = section === "new" ? newTablePage : (SECTIONS.get(section) ?? queryPage);
  fill(
    document.body,
    h("header", {}, brand(), h("nav", {}, ...links), div("spacer"), account),
    h("main", { className: "stack" }, ...(table ? tablePage(decodeURIComponent(table)) : page())),
  );
}

function showLogin(error?: Error): void {
  const user = h("input", { autocomplete: "username", placeholder: "Empty for a token" });
  const secret = h("input", { type: "password", autocomplete: "current-password" });
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    logIn(user.value, secret.value);
    void start(true);
  };
  const submit = h("button", { className: "primary" }, "Sign in");
  const fields = [field("User", user), field("Password or token", secret)];
  fill(document.body, h("form", { className: "card login", onsubmit }, brand(), ...fields, error && errorBox(error), submit));
  user.focus();
}

async function start(hasTried = false): Promise<void> {
  try {
    const caller = await call<Caller>("GET", "/whoami");
    window.onhashchange = () => showPage(caller);
    showPage(caller);
  } catch (error) {
    logOut();
    if (error instanceof NeedsLogin || hasTried) showLogin(hasTried ? (error as Error) : undefined);
    else fill(document.body, h("main", {}, errorBox(error)));
  }
}

void start();
