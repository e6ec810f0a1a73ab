// The page of dead letters: records that were malformed or late.
import { forbidden, select, sql, unless } from "./database.js";
import { h, show } from "./dom.js";
import * as format from "./format.js";
import { card, empty, link, needsMonitor, table } from "./parts.js";
import { poll } from "./poll.js";

const reasons = [
  ["Source", (row) => link("letters", row.source)],
  ["Reason", (row) => row.reason],
  ["Kept", (row) => format.count(row.count), "number"],
  ["Latest", (row) => format.time(row.latest), "number"],
  ["", () => "", "rest"],
];

const letters = [
  ["Time", (row) => format.time(row.at)],
  ["Source", (row) => row.source],
  ["Node", (row) => row.node ?? "server"],
  ["Position", (row) => row.position],
  ["Reason", (row) => row.reason],
  ["Detail", (row) => row.detail, "wrap"],
  ["Payload", (row) => h("div", { class: "clamp", tabindex: 0 }, row.payload), "wrap mono"],
];

export function open(page, { choice, signal }) {
  poll(signal, async () => {
    const totals = await select`
      SELECT source, reason, count(*), max(at) AS latest FROM hw.dead_letters GROUP BY source, reason ORDER BY source, reason`.catch(unless(forbidden));
    if (!totals) return show(page, card(null, needsMonitor("dead letters")));
    if (!totals.length) return show(page, card(null, empty("No dead letters", "Records that a source cannot read, or that come too late, are kept here.")));
    const latest = await select`
      SELECT at, source, node, position, reason, left(detail, 500) AS detail, left(payload, 500) AS payload FROM hw.dead_letters
      WHERE ${choice ? sql`source = ${choice}` : sql`true`} ORDER BY at DESC LIMIT 100`;
    show(page, card("Dead letters", table(reasons, totals)), card(choice ? [`The latest of ${choice}`, link("letters", "", "Show all")] : "The latest", table(letters, latest)));
  });
}
