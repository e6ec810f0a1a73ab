// The SQL editor.
import { h } from "../dom.js";
import * as cm from "../lib/editor.js";

const { PostgreSQL, tags } = cm;
const keywords = `add all alter analyze and any array as asc asof backup begin between by cascade case cast close column commit conflict copy create cross current
  default delete desc distinct do drain drop else emit end engine except exists explain filter flush following for from full function grant group having if ilike in
  index inner insert intersect interval into is join key lateral left like limit match_recognize materialized model node not nothing nulls offset on or order outer over
  partition pause preceding primary recursive rename replace reset resume returning revoke right role rollback schema secret select set show sink source subscribe table
  tablesample then to truncate unbounded union update using values view watermark when where window with`;
export const dialect = cm.SQLDialect.define({ ...PostgreSQL.spec, keywords: keywords.replace(/\s+/g, " ") });

const example = "SELECT * FROM hw.server";

const highlighting = cm.HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent)" },
  { tag: tags.typeName, color: "var(--series-3)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--warn)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const theme = cm.EditorView.theme({
  "&": { height: "100%", fontSize: "13.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller, .cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", lineHeight: "1.55" },
  ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--faint)", border: "none", padding: "0 4px 0 8px" },
  ".cm-line::selection, .cm-line ::selection": { background: "color-mix(in srgb, var(--accent) 25%, transparent)" },
  ".cm-placeholder": { color: "var(--faint)" },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--line)", borderRadius: "6px", boxShadow: "var(--shadow)", overflow: "hidden" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "2px 10px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--tint)", color: "var(--text)" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
  ".cm-completionMatchedText": { textDecoration: "none", color: "var(--accent)" },
  ".cm-lintRange.cm-lintRange-error": { backgroundImage: "none", backgroundColor: "var(--bad-tint)", textDecoration: "underline wavy var(--bad)", textUnderlineOffset: "3px" },
});

// Typing over a selection would have the browser keep its colours in inline styles, which the content policy forbids.
const replacing = cm.EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || data === null || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

export class Editor {
  // The editor's styles pass the content policy only in a shadow tree, where they need no style element.
  element = h("div", { class: "editor" });
  #language = new cm.Compartment();
  #view;

  constructor({ text, onRun, onChange }) {
    const run = () => (onRun(), true);
    const keys = [{ key: "Mod-Enter", run }, { key: "Tab", run: cm.acceptCompletion }, ...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap];
    this.#view = new cm.EditorView({
      parent: this.element.attachShadow({ mode: "open" }),
      root: this.element.shadowRoot,
      doc: text,
      extensions: [
        cm.lineNumbers(), cm.history(), cm.bracketMatching(), cm.closeBrackets(), cm.autocompletion({ icons: false }), cm.keymap.of(keys), replacing,
        cm.syntaxHighlighting(highlighting), theme, cm.placeholder(example), this.#language.of(dialect.extension),
        cm.EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        cm.EditorView.updateListener.of(({ docChanged, state }) => docChanged && onChange(state.doc.toString())),
      ],
    });
  }

  focus() {
    this.#view.focus();
  }

  completeWith(language) {
    this.#view.dispatch({ effects: this.#language.reconfigure(language) });
  }

  // chosen gives the selected text, or else all of it, and where it starts. An empty editor first takes the example that it shows.
  chosen() {
    if (!this.#view.state.doc.length) this.add(example);
    const { doc, selection } = this.#view.state;
    const { from, to } = selection.main.empty ? { from: 0, to: doc.length } : selection.main;
    return { doc, from, text: doc.sliceString(from, to) };
  }

  // add puts a statement at the end, and selects it.
  add(statement) {
    const { doc } = this.#view.state;
    const insert = (doc.length ? "\n" : "") + statement;
    const end = doc.length + insert.length;
    this.#view.dispatch({ changes: { from: doc.length, insert }, selection: { anchor: end - statement.length, head: end }, scrollIntoView: true });
  }

  // settle takes away the completions, and the mark of the last error.
  settle() {
    cm.closeCompletion(this.#view);
    this.#view.dispatch(cm.setDiagnostics(this.#view.state, []));
  }

  // mark underlines the word at an error's position in what was run, unless the text has changed since.
  mark({ doc, from, text }, error) {
    if (!error.position || !doc.eq(this.#view.state.doc)) return;
    const offset = [...text].slice(0, error.position - 1).join("").length; // the server counts code points
    const start = Math.max(0, Math.min(offset, text.trimEnd().length - 1));
    const [word] = text.slice(start).match(/^("[^"]*"|'[^']*'|[\p{L}\p{N}_.]+|[^])?/u);
    const diagnostic = { from: from + start, to: from + start + word.length, severity: "error", message: error.message };
    this.#view.dispatch(cm.setDiagnostics(this.#view.state, [diagnostic]), { effects: cm.EditorView.scrollIntoView(diagnostic.from) });
  }
}
