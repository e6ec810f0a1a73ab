// Describes a dataflow as boxes: sources, what nodes do with their rows, the server's operators, a job on an engine, and a sink's outbox.
import { greatest, groupBy, sum } from "../collect.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { gauge, link, status } from "../parts.js";
import { statuses } from "../sources.js";

// facts are pairs of a name and a value. warning tells what holds rows up.
function box({ kind, title, text, rate, facts = [], warning, waiting }, inputs) {
  const element = h("div", { class: `box ${kind}${warning ? " strained" : ""}` },
    h("div", { class: "head" }, h("b", {}, title), h("span", { class: "text", title: typeof text === "string" && text }, text), h("span", { class: "number", title: "Rows out" }, format.rate(rate))),
    h("div", { class: "facts" }, facts.filter(Boolean).map(([name, value]) => h("span", {}, name && h("small", {}, name), value))),
    waiting && h("p", { class: "note" }, `Waits for ${waiting}.`),
    warning && h("p", { class: "warning" }, warning));
  return { element, inputs, flowing: rate > 0 };
}

const sourceBox = (source) => box({
  kind: "outside", title: "Source", text: link("sources", source.source), rate: source.rate,
  facts: [
    ["", statuses(source.readers)], source.lag != null && ["lag", format.count(source.lag)],
    source.watermark != null && ["watermark", format.time(source.watermark)], source.queue != null && ["queue", gauge(source.queue)],
  ],
  warning: source.error ?? (source.queue >= 0.9 && "Back-pressure: rows are read faster than they are processed."),
}, []);

const stages = { source: "Send rows", partial: "Partial aggregate", join: "Join", train: "Train", merge: "Merge" };

// A lane always holds what it sent since the last checkpoint, so only more than some seconds' worth is a sign.
const isBacklog = (bytes, byteRate) => bytes > 100_000 && bytes > 15 * byteRate;

function stageBox(tasks, inputs) {
  const nodes = [...new Set(tasks.map(({ node }) => node))].sort();
  const [traffic, backlog, latency] = [sum(tasks, "byteRate"), sum(tasks, "backlog_bytes"), greatest(tasks, "latency_ms")];
  return box({
    kind: "remote", title: stages[tasks[0].role] ?? tasks[0].role, text: `on ${nodes.length > 3 ? format.counted(nodes.length, "node") : nodes.join(", ")}`, rate: sum(tasks, "rate"),
    facts: [["sends", format.byteRate(traffic)], backlog != null && ["backlog", format.bytes(backlog)], latency != null && ["latency", format.duration(latency)]],
    warning: tasks.find(({ error }) => error)?.error ?? (traffic != null && isBacklog(backlog, traffic) && "Back-pressure: rows wait on the nodes."),
  }, inputs);
}

function operatorBox(operator, inputs) {
  const [, title, text] = operator.operator.match(/^(Partial aggregate|Look up|(?:\S+ ){0,2}[Jj]oin\b|\S+) ?([^]*)$/);
  const passes = operator.reads || title === "Exchange" || (title === "Project" && operator.rows_in === operator.rows_out);
  return box({
    kind: "operator", title, text, rate: operator.rate, waiting: operator.waiting_for,
    facts: [
      !passes && ["in", format.count(operator.rows_in)], !passes && ["out", format.count(operator.rows_out)],
      operator.state_bytes > 0 && ["state", format.bytes(operator.state_bytes)], Number.isFinite(operator.watermark) && ["watermark", format.time(operator.watermark)],
    ],
  }, inputs);
}

function sinkBox(title, sinks, inputs) {
  const [backlog, error] = [sum(sinks, "backlog_bytes"), sinks.find(({ error }) => error)?.error];
  return box({ kind: "outside", title, text: title === "Sink" ? sinks[0].connector : "to the engine", rate: sum(sinks, "rate"), facts: [["", statuses(sinks)], ["backlog", format.bytes(backlog)]], warning: error }, inputs);
}

// jobBox also stands for the source by which the results come back.
const jobBox = (job, results, inputs) => box({
  kind: "remote job", title: "Job", text: `on engine ${job.engine}`, rate: results?.rate,
  facts: [["", status(job.status)], results && ["results", format.count(results.rows_read)]], warning: job.error,
}, inputs);

// A source that an engine reads itself has no figures here.
const directBox = (name) => box({ kind: "outside", title: "Source", text: link("sources", name), facts: [["", "Read by the engine"]] }, []);

// boxesOf takes rows of schema hw, with their rates. Each box comes after its inputs.
export function boxesOf({ operators, placements, sinks, job }, sources, sinkTitle = "Sink") {
  const boxes = [];
  const add = (box) => (boxes.push(box), box);
  const upstream = ({ reads, fragment }) => {
    const source = sources.find((each) => each.source === reads);
    if (job && reads === job.results) {
      const inputs = job.inputs.map((input) => (input.operators.length ? boxesOf(input, sources, "Feed") : [directBox(input.name)]).map(add).at(-1));
      return [add(jobBox(job, source, inputs))];
    }
    let above = source ? [add(sourceBox(source))] : [];
    const tasks = groupBy(placements.filter((task) => fragment != null && task.fragment === fragment), ({ role }) => role);
    for (const roles of [["source", "partial"], [...tasks.keys()].filter((role) => !["source", "partial", "merge"].includes(role)), ["merge"]]) {
      const level = roles.filter((role) => tasks.has(role)).map((role) => add(stageBox(tasks.get(role), above)));
      if (level.length) above = level;
    }
    return above;
  };
  const numbered = new Map();
  for (const operator of operators) {
    numbered.set(operator.id, add(operatorBox(operator, operator.reads ? upstream(operator) : operator.inputs.map((id) => numbered.get(id)))));
  }
  if (sinks.length) add(sinkBox(sinkTitle, sinks, boxes.slice(-1)));
  return boxes;
}
