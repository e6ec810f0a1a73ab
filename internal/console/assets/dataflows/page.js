// The page that shows how a view, sink or model is computed.
import { sum } from "../collect.js";
import { select } from "../database.js";
import { readDecisions } from "../decisions.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { card, code, empty, figures, index, link, status, table } from "../parts.js";
import { poll } from "../poll.js";
import { Rates } from "../rates.js";
import { readSources } from "../sources.js";
import { boxesOf } from "./boxes.js";
import { Graph } from "./graph.js";

const readDataflows = () => select`
  SELECT view AS name, 'view' AS note, status, rows, progress, error, engine, job, to_json(job_reads) AS job_reads FROM hw.views
  UNION ALL
  SELECT sink, CASE min(connector) WHEN 'engine feed' THEN 'feed' ELSE 'sink' END, coalesce(min(status) FILTER (WHERE status <> 'running'), 'running'), sum(rows)::int8, NULL, min(error), NULL, NULL, NULL FROM hw.sinks GROUP BY sink
  UNION ALL
  SELECT view, 'model', CASE WHEN min(error) IS NULL THEN 'running' ELSE 'failed' END, NULL, NULL, min(error), NULL, NULL, NULL FROM hw.placements
  WHERE view NOT IN (SELECT view FROM hw.views UNION ALL SELECT sink FROM hw.sinks) GROUP BY view
  ORDER BY note DESC, name`;

async function readParts(name, rates) {
  const operators = await select`
    SELECT id, to_json(inputs) AS inputs, operator, rows_in, rows_out, state_bytes, watermark, waiting_for, reads, fragment FROM hw.operators WHERE view = ${name} ORDER BY id`;
  for (const row of operators) row.rate = rates.of([name, row.id], row.rows_out);
  const placements = await select`SELECT * FROM hw.placements WHERE view = ${name} ORDER BY error IS NULL, role IN ('source', 'partial'), role = 'root' DESC, node`;
  for (const row of placements) {
    const key = [name, row.fragment, row.role, row.node, row.keys];
    [row.rate, row.byteRate] = [rates.of(key, row.rows_sent), rates.of([key, "bytes"], row.bytes_sent)];
  }
  const sinks = await select`SELECT * FROM hw.sinks WHERE sink = ${name}`;
  for (const row of sinks) row.rate = rates.of([name, "sink", row.node], row.rows);
  return { name, operators, placements, sinks };
}

// readJob gives a view's job on an engine, with the parts of each of its inputs.
async function readJob(view, rates) {
  const inputs = [];
  for (const name of view.job_reads) inputs.push(await readParts(name, rates));
  return { ...view, inputs, results: `${view.name} (results)` };
}

async function readDataflow(chosen, rates) {
  const [tuning] = await select`SELECT * FROM hw.tuning WHERE view = ${chosen.name}`;
  const job = chosen.job_reads && (await readJob(chosen, rates));
  return { ...(await readParts(chosen.name, rates)), job, tuning, sources: await readSources(rates), decisions: await readDecisions(chosen.name, 5) };
}

// placesOf adds to those of a view the places of its job and of that job's feeds.
const placesOf = ({ placements, job }) => !job ? placements : [
  ...placements, { node: job.engine, role: "job", parent: "server" },
  ...job.inputs.flatMap((input) => input.placements).map((row) => (row.role === "root" ? { ...row, role: "feed", parent: job.engine } : row)),
];

const heading = ({ name, note, status: word, rows, progress, error, engine, job }, { operators, placements, tuning }) => card(
  [name, status(word), (job || placements.some(({ node }) => node !== "server")) && link("map", name, "Show on the map"), note === "model" && link("models", name, "Show the model")],
  figures(
    word === "backfilling" && progress != null && ["Backfill", format.percent(progress)],
    job && ["Engine", engine],
    job && ["Job", code(job)],
    rows != null && ["Rows", format.count(rows)],
    ["Output", format.rate(operators.at(-1)?.rate)],
    ["State in memory", format.bytes(sum(operators, "state_bytes"))],
    tuning?.p99_ms != null && ["Latency, 99th percentile", format.duration(tuning.p99_ms)],
    tuning?.max_latency_ms != null && ["Target", status(tuning.met === null ? "unknown" : tuning.met ? "met" : "missed", format.duration(tuning.max_latency_ms))],
  ),
  error && h("p", { class: "problem" }, error));

const placementColumns = [
  ["Node", (row) => row.node],
  ["Role", (row) => row.role],
  ["Sends to", (row) => row.parent],
  ["Traffic", (row) => format.byteRate(row.byteRate), "number"],
];

const settings = (tuning) => card(["Settings", tuning.pinned && h("small", {}, `pinned: ${tuning.pinned}`)], figures(
  ["Batch rows", format.count(tuning.batch_rows)], ["Workers", format.count(tuning.parallelism)], ["Checkpoints", format.duration(tuning.checkpoint_interval_ms)],
  tuning.flush_interval_ms != null && ["Nodes flush", format.duration(tuning.flush_interval_ms)]));

const decision = ({ at, action, reason }) => h("p", { class: "decision" }, h("small", {}, format.time(at)), h("b", {}, action), reason);

export function open(page, { choice, signal }) {
  const [rates, graph] = [new Rates(), new Graph(signal)];
  const [list, head, side] = [h("aside"), h("div"), h("div", { class: "stack" })];
  const body = h("div", { class: "split", hidden: true }, h("section", { class: "card scroll" }, graph.element), side);
  page.append(list, h("div", { class: "stack" }, head, body));
  poll(signal, async () => {
    const dataflows = await readDataflows();
    const chosen = dataflows.find(({ name }) => name === (choice ||= name));
    const parts = chosen && (await readDataflow(chosen, rates));
    show(list, index("dataflows", dataflows, choice));
    [list.hidden, body.hidden] = [!dataflows.length, !chosen];
    if (!chosen) {
      return show(head, card(null, dataflows.length ? empty(`There is no ${choice}`, "It may have been dropped or renamed.")
        : empty("Nothing is running yet", code("CREATE MATERIALIZED VIEW"), " starts a dataflow, and so do a sink and a model.")));
    }
    show(head, heading(chosen, parts));
    const boxes = boxesOf(parts, parts.sources);
    graph.show(boxes);
    graph.element.parentElement.hidden = !boxes.length;
    show(side,
      card("Where it runs", table(placementColumns, placesOf(parts), 12)),
      parts.tuning && settings(parts.tuning),
      parts.decisions?.length > 0 && card("Latest decisions", parts.decisions.map(decision)));
  });
}
