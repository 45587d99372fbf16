// All of the page is built here, from nodes and text. Nothing is ever parsed as markup.

export type Child = Node | string | false | null | undefined;

type Properties<T> = Partial<Omit<T, "style">> & { style?: string };

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Properties<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child) => child !== false && child != null));
}

export function div(className: string, ...children: Child[]): HTMLDivElement {
  return h("div", { className }, ...children);
}

export function select(label: string, options: readonly string[], onchange?: () => void): HTMLSelectElement {
  return h("select", { ariaLabel: label, onchange }, ...options.map((text) => h("option", {}, text)));
}

export function field(label: string, input: HTMLElement): HTMLElement {
  return h("label", { className: "field" }, h("span", {}, label), input);
}

export function errorBox(error: unknown): HTMLElement {
  return h("div", { className: "error", role: "alert" }, error instanceof Error ? error.message : String(error));
}

export function badge(text: string, tone: "good" | "bad" | "plain" = "plain"): HTMLElement {
  return h("span", { className: `badge ${tone}` }, text);
}

export function card(title: string, ...children: Child[]): HTMLElement {
  return h("section", { className: "card", ariaLabel: title }, h("h2", {}, title), ...children);
}

export function stats(figures: Record<string, string>): HTMLElement {
  const tiles = Object.entries(figures).map(([name, value]) => div("stat", h("b", {}, value), name));
  return div("stats", ...tiles);
}

export function bar(fraction: number): HTMLElement {
  return div("bar", h("i", { style: `width: ${Math.min(100, fraction * 100 || 0)}%` }));
}

/** It is off while `action` runs, and a failure appears in `report`. */
export function actionButton(text: string, report: Element, action: () => Promise<void>): HTMLButtonElement {
  const button = h("button", { type: "button" }, text);
  button.onclick = () => {
    button.disabled = true;
    fill(report);
    action()
      .catch((error: unknown) => fill(report, errorBox(error)))
      .finally(() => (button.disabled = false));
  };
  return button;
}

/** Shows what `load` gives and, with a period, loads it again for as long as it is on the page. */
export function loaded(load: () => Promise<Child[]>, periodMs?: number): HTMLElement {
  const element = div("stack", div("quiet", "Loading…"));
  const refresh = async (): Promise<void> => {
    fill(element, ...(await load().catch((error: unknown) => [errorBox(error)])));
    if (periodMs !== undefined) setTimeout(again, periodMs);
  };
  const again = (): void => {
    if (!element.isConnected) return;
    // A refresh would take away the text that is being selected.
    if (document.hidden || getSelection()?.isCollapsed === false) setTimeout(again, periodMs);
    else void refresh();
  };
  void refresh();
  return element;
}
