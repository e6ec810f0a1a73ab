// The page of sources, with their lag, and of sinks.
import { Chart, mostSeries } from "./chart.js";
import { greatest, groupBy, least, sum } from "./collect.js";
import { select } from "./database.js";
import { h, show } from "./dom.js";
import * as format from "./format.js";
import { card, code, empty, gauge, link, status, table } from "./parts.js";
import { poll } from "./poll.js";
import { Rates } from "./rates.js";

// readSources gives each source as the sum of its readers, which are the server or nodes.
export async function readSources(rates) {
  const rows = await select`SELECT *, now() AS now FROM hw.sources ORDER BY source, status = 'running', node`;
  for (const row of rows) row.rate = rates.of(["source", row.source, row.node], row.rows_read);
  return [...groupBy(rows, (row) => row.source)].map(([source, readers]) => ({
    source, readers, now: readers[0].now, rate: sum(readers, "rate"), rows_read: sum(readers, "rows_read"), lag: sum(readers, "lag"),
    watermark: least(readers, "watermark"), queue: greatest(readers, "queue"), dead_letters: sum(readers, "dead_letters"),
    error: readers.find((reader) => reader.error)?.error,
  }));
}

// statuses counts the statuses of something that runs in several places.
export const statuses = (parts) =>
  [...groupBy(parts, (part) => part.status)].map(([word, those]) => status(word, parts.length > 1 ? `${those.length} ${word}` : word));

const columns = [
  ["Status", (row) => statuses(row.readers ?? [row])],
  ["Rows read", (row) => format.count(row.rows_read), "number"],
  ["Rate", (row) => format.rate(row.rate), "number"],
  ["Lag", (row) => format.count(row.lag), "number"],
  ["Watermark", (row) => format.time(row.watermark), "number"],
  ["Behind by", (row) => format.duration(Number.isFinite(row.watermark) ? row.now - row.watermark : null), "number"],
  ["Queue", (row) => row.queue != null && gauge(row.queue), "number"],
  ["Dead letters", (row) => (row.dead_letters ? link("letters", row.source, format.count(row.dead_letters)) : format.count(row.dead_letters)), "number"],
  ["Error", (row) => row.error, "wrap problem"],
];

const sinkColumns = [
  ["Sink", (row) => link("dataflows", row.sink)],
  ["Connector", (row) => row.connector],
  ["Node", (row) => row.node],
  ["Status", (row) => status(row.status)],
  ["Rows", (row) => format.count(row.rows), "number"],
  ["Rate", (row) => format.rate(row.rate), "number"],
  ["Backlog", (row) => format.bytes(row.backlog_bytes), "number"],
  ["Error", (row) => row.error, "wrap problem"],
];

export function open(page, { choice, signal }) {
  const [rates, chart, past] = [new Rates(), new Chart(signal), []];
  const [above, trend, below] = [h("div", { class: "stack" }), card("Rows a second", chart.element), h("div", { class: "stack" })];
  trend.hidden = true;
  page.append(above, trend, below);
  poll(signal, async () => {
    const sources = await readSources(rates);
    const sinks = await select`SELECT * FROM hw.sinks ORDER BY status = 'running', sink, node`;
    for (const row of sinks) row.rate = rates.of(["sink", row.sink, row.node], row.rows);
    const chosen = sources.find(({ source }) => source === choice);
    show(above,
      card("Sources", sources.length
        ? table([["Source", (row) => link("sources", row.source)], ...columns], sources)
        : empty("No sources yet", code("CREATE SOURCE"), " reads files, Kafka, MQTT, pushed rows or a generator.")),
      chosen && card(`Readers of ${choice}`, table([["Node", (row) => row.node], ...columns], chosen.readers)));
    show(below, card("Sinks", sinks.length ? table(sinkColumns, sinks) : empty("No sinks yet", code("CREATE SINK"), " sends a query's results elsewhere.")));

    // Idle sources would take the lines that busy ones need.
    const moving = sources.filter(({ source, rate }) => rate > 0 || past.some(({ rates }) => rates.get(source) > 0)).slice(0, mostSeries);
    if (moving.length) past.push({ at: moving[0].now, rates: new Map(moving.map(({ source, rate }) => [source, rate])) });
    if (past.length > 300) past.shift();
    trend.hidden = !moving.length || past.length < 2;
    if (trend.hidden) return;
    const series = moving.map(({ source }) => ({ label: source, values: past.map(({ rates }) => rates.get(source) ?? null) }));
    chart.show({ x: past.map(({ at }) => at), xLabel: "Time", time: true, zero: true, spell: format.number, series });
  });
}
