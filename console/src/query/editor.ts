import { acceptCompletion, autocompletion, closeBrackets, type CompletionContext } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { SQLDialect, sql } from "@codemirror/lang-sql";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { Compartment } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

import { sqlName } from "../api";

const DIALECT = SQLDialect.define({
  keywords:
    "all analyze and as asc asof between by case cast create cross cube databases desc describe distinct drop else " +
    "end except exists explain filter from full group grouping having if ilike in inner intersect interval is join " +
    "left like limit not null offset on or order outer over partition qualify right rollup select set show table " +
    "tables then union unnest using values view when where window with",
  builtin: "avg coalesce count datetrunc distinctcount json_match lookup max min now percentile round sum text_match",
  types: "boolean bytes date decimal double float int json long string timestamp",
  caseInsensitiveIdentifiers: true,
});

export class Editor {
  readonly #language = new Compartment();
  readonly #view: EditorView;

  constructor(onRun: () => void, onChange: (text: string) => void) {
    this.#view = new EditorView({
      extensions: [
        keymap.of([
          { key: "Mod-Enter", run: () => (onRun(), true) },
          { key: "Tab", run: acceptCompletion },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        this.#language.of(sql({ dialect: DIALECT, upperCaseKeywords: true })),
        [lineNumbers(), history(), autocompletion(), closeBrackets(), bracketMatching()],
        syntaxHighlighting(classHighlighter),
        placeholder("SELECT …"),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of((update) => update.docChanged && onChange(this.text)),
      ],
    });
  }

  get element(): HTMLElement {
    return this.#view.dom;
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  set text(insert: string) {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert } });
  }

  /** A column is offered after its table's name, and also alone once the text has that name. */
  learn(columnsByTable: Map<string, string[]>): void {
    const support = sql({ dialect: DIALECT, upperCaseKeywords: true, schema: Object.fromEntries(columnsByTable) });
    const bareColumns = support.language.data.of({
      autocomplete: (context: CompletionContext) => {
        const word = context.matchBefore(/[\w.]+/);
        if (!word || word.text.includes(".")) return null;
        const words = new Set(this.text.toLowerCase().match(/[\w.]+/g));
        const columns = [...columnsByTable].flatMap(([table, own]) => (words.has(table.toLowerCase()) ? own : []));
        const options = columns.map((label) => ({
          label,
          type: "property",
          boost: 1,
          apply: /^\w+$/.test(label) ? label : sqlName(label),
        }));
        return { from: word.from, options };
      },
    });
    this.#view.dispatch({ effects: this.#language.reconfigure([support, bareColumns]) });
  }

  /** Underlines the place that a message starts with. An empty message clears the mark. */
  markError(message: string): void {
    const { state } = this.#view;
    const [, line, column] = (/^line (\d+), column (\d+)/.exec(message) ?? []).map(Number);
    if (!line || !column) return this.#view.dispatch(setDiagnostics(state, []));
    const place = state.doc.line(Math.min(line, state.doc.lines));
    // The broker counts characters, and the editor UTF-16 units.
    const from = place.from + [...place.text].slice(0, column - 1).join("").length;
    const to = Math.min(Math.max(state.wordAt(from)?.to ?? 0, from + 1), state.doc.length);
    this.#view.dispatch(setDiagnostics(state, [{ from, to, message, severity: "error" }]));
  }
}
