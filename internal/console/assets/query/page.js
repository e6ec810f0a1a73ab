// The SQL page. It has a session of its own, and goes on running while other pages are shown.
import { groupBy } from "../collect.js";
import { cancelled, newSession } from "../database.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { code, empty, status } from "../parts.js";
import { trouble } from "../poll.js";
import { Editor } from "./editor.js";
import { Grid } from "./grid.js";
import { Plot } from "./plot.js";
import { Result, mostRows } from "./result.js";
import { completing, readFunctions, readRelations } from "./schema.js";

const shortcut = /Mac/.test(navigator.platform) ? "⌘ ↵" : "Ctrl ↵";
const mostMessages = 100;

const session = newSession(() => {
  state.messages.push({ severity: "WARNING", message: "The session has ended, with its settings and any transaction. The next statement opens another." });
  render();
});
const editor = new Editor({ text: sessionStorage.sql ?? "", onRun: run, onChange: (text) => (sessionStorage.sql = text) });
const plot = new Plot();
const [objects, toolbar, messages, rows] = [h("aside"), h("div", { class: "toolbar" }), h("div", { class: "messages", role: "log" }), h("div", { class: "scroll" })];
const body = h("div", { class: "work" }, h("section", { class: "card" }, editor.element), h("section", { class: "card results" }, toolbar, messages, rows, plot.element));

// state is that of the latest run.
let state = { messages: [] };
let mode = "Table";
let running = null;
let rendering = false;

// run first stops what is running, which may be a subscription.
async function run() {
  const chosen = editor.chosen();
  if (!chosen.text.trim()) return;
  if (running) stop();
  const now = (state = { messages: [], began: performance.now() });
  editor.settle();
  running = now;
  render();
  await session.run(chosen.text, (event) => receive(now, event), mostRows).catch((error) => {
    if (now.stopped && error.code === cancelled) return;
    now.messages.push({ severity: "ERROR", ...error, message: error.message });
    if (now === state) editor.mark(chosen, error);
  });
  now.took = performance.now() - now.began;
  if (running === now) running = null;
  render();
  if (now.defined) readSchema();
}

function stop() {
  running.stopped = true;
  session.cancel();
}

function receive(now, { result, row, cut, tag, notice }) {
  if (result) now.grid = new Grid((now.result = new Result(result)), render);
  if (row) now.result.add(row);
  if (cut) now.result.cut = true;
  if (notice && now.messages.length < mostMessages) now.messages.push(notice);
  if (tag) now.tag = tag;
  now.defined ||= /^(CREATE|DROP|ALTER|GRANT|REVOKE|COMMIT)/.test(tag);
  if (!rendering) setTimeout(render, now.result?.live ? 250 : 50);
  rendering = true;
}

function summary({ result, tag, took, stopped, messages }) {
  if (running && result?.live) return [status("running", "Live"), format.counted(result.changes, "change"), result.cut && "older rows are forgotten"];
  if (running) return [status("starting", "Running")];
  if (took == null) return [];
  const outcome = stopped ? "Stopped" : messages.at(-1)?.severity === "ERROR" ? "Failed" : tag?.replace(/^SELECT (\d+)$/, (_, n) => format.counted(Number(n), "row"));
  return [outcome, format.duration(took), result?.cut && `only ${format.counted(result.rows().length, "row")} are kept`];
}

const message = ({ severity, code, message, detail, hint }) =>
  h("p", { class: severity.toLowerCase() }, h("b", {}, severity === "ERROR" && code ? `ERROR ${code}` : severity), " ", message,
    [detail, hint].map((more) => more && h("small", {}, more)));

function render() {
  rendering = false;
  if (!body.isConnected) return;
  const tab = (name) => h("button", { "aria-pressed": String(mode === name), onclick: () => ((mode = name), render()) }, name);
  const transaction = { T: status("starting", "In a transaction"), E: status("failed", "In a failed transaction") }[session.transaction];
  show(toolbar,
    h("button", { class: "primary", id: "run", onclick: run }, "Run", h("kbd", {}, shortcut)),
    h("button", { id: "stop", disabled: !running, onclick: stop }, "Stop"),
    h("span", { class: "summary" }, [...summary(state), transaction].map((part) => part && h("span", {}, part))),
    h("span", { class: "tabs" }, tab("Table"), tab("Chart")));
  show(messages, state.messages.map(message));
  const charted = mode === "Chart" && state.result;
  [rows.hidden, plot.element.hidden] = [Boolean(charted), !charted];
  if (charted) plot.show(state.result);
  else show(rows, state.grid?.render() ?? (!state.began && empty("Results show here", "Run all of the text, or select a part. ", code("SUBSCRIBE TO"), " a view or a query to watch it change.")));
}

function objectList(relations) {
  const item = ({ path, kind, schema, fields }) => {
    const statement = kind === "source" || kind === "materialized view" ? `SUBSCRIBE TO ${path};` : `SELECT * FROM ${path} LIMIT 1000;`;
    const title = `${statement}\n\n${fields.map(({ label, detail }) => `${label}  ${detail}`).join("\n")}`;
    return h("button", { class: schema === "hw" ? "item system" : "item", title, onclick: () => (editor.add(statement), editor.focus(), run()) }, path);
  };
  const groups = groupBy(relations, ({ schema, kind }) => (schema === "hw" ? "System" : `${kind[0].toUpperCase()}${kind.slice(1)}s`));
  return ["Sources", "Materialized views", "Views", "Tables", "System"].map((name) => groups.has(name) && [h("h2", {}, name), groups.get(name).slice(0, 500).map(item)]);
}

async function readSchema() {
  try {
    const relations = await readRelations();
    show(objects, objectList(relations));
    editor.completeWith(completing(relations, await readFunctions()));
  } catch (error) {
    if (error.code !== cancelled) trouble(error.message);
  }
}

export function open(page) {
  page.append(objects, body);
  editor.focus();
  render();
  readSchema();
}
