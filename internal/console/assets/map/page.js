// The page with the map of the latency space.
import { groupBy, sum } from "../collect.js";
import { select } from "../database.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { choose, code, empty, figures, status, table } from "../parts.js";
import { poll } from "../poll.js";
import { Rates } from "../rates.js";
import { MapCanvas } from "./canvas.js";
import { readScene } from "./scene.js";

const mostListed = 100;
const naturally = new Intl.Collator("en", { numeric: true }).compare;

const legend = () => h("div", { class: "legend" },
  [["edge", "Edge node"], ["fog", "Fog node"], ["engine", "Engine"], ["strained", "Near capacity, or drained"], ["offline", "Offline"], ["link", "Traffic"], ["tree", "The view's tree"]]
    .map(([key, label]) => h("span", {}, h("i", { class: key }), label)),
  h("span", {}, "Size: load. Rings: round trip."));

function details(node, links) {
  const own = links.filter(({ from, to, rate }) => from === node || (to === node && rate > 0)).sort((a, b) => b.rate - a.rate);
  const columns = [
    ["Link", ({ from, to }) => (from === node ? `to ${to.name}` : `from ${from.name}`)],
    ["Trip", (link) => format.duration(link.rtt_ms), "number"],
    ["Traffic", (link) => format.byteRate(link.rate), "number"],
  ];
  return h("section", { class: "details" },
    h("h2", {}, node.name, status(node.status)),
    node.labels && h("p", { class: "mono" }, node.labels),
    node.kind !== "server" && figures(
      node.kind === "engine" ? ["Free slots", `${format.count(node.free_slots)} of ${format.count(node.slots)}`] : ["Load", format.rate(node.load)],
      ["Capacity", format.rate(node.capacity)], ["Round trip", format.duration(node.trip)],
      node.spool_bytes != null && ["Spool", format.bytes(node.spool_bytes)], node.dropped_rows > 0 && ["Dropped rows", format.count(node.dropped_rows)], node.role && ["Role", node.role]),
    node.error && h("p", { class: "problem" }, node.error),
    own.length > 0 && table(columns, own, 6));
}

export function open(page, { choice, signal }) {
  let [view, chosen, scene] = [choice, null, null];
  const rates = new Rates();
  const canvas = new MapCanvas(signal, chooseNode);
  const [controls, overlay, about, list] = [h("div", { class: "toolbar" }), h("div", { class: "overlay" }), h("div"), h("div", { class: "nodes" })];
  const search = h("input", { type: "search", placeholder: "Find a node or label", "aria-label": "Find a node or label", oninput: showNodes });
  const zoom = h("div", { class: "zoom" },
    h("button", { onclick: () => canvas.zoom(1.6), "aria-label": "Zoom in" }, "+"),
    h("button", { onclick: () => canvas.zoom(1 / 1.6), "aria-label": "Zoom out" }, "−"),
    h("button", { onclick: () => canvas.reset() }, "Fit"));
  page.append(h("section", { class: "card space" }, controls, h("div", { class: "canvas" }, canvas.element, overlay, zoom), legend()), h("aside", { class: "card" }, about, search, list));

  function chooseNode(name) {
    canvas.choose((chosen = name));
    showNodes();
  }

  function showNodes() {
    if (!scene) return;
    const node = scene.nodes.find(({ name }) => name === chosen);
    show(about, node && details(node, scene.links));
    const matches = scene.nodes
      .filter(({ kind, name, labels }) => kind !== "server" && `${name} ${labels ?? ""}`.toLowerCase().includes(search.value.toLowerCase()))
      .sort((a, b) => (a.status === "online") - (b.status === "online") || (a.kind === "edge") - (b.kind === "edge") || naturally(a.name, b.name));
    const item = ({ name, kind, status: word, load }) =>
      h("button", { class: "item", "aria-current": name === chosen && "true", onclick: () => chooseNode(name === chosen ? null : name) },
        status(word, name), h("small", {}, word !== "online" ? word : kind === "engine" ? kind : format.rate(load)));
    show(list, matches.slice(0, mostListed).map(item), matches.length > mostListed && h("p", { class: "note" }, `And ${format.count(matches.length - mostListed)} more.`));
  }

  function chooseView(name) {
    history.replaceState(null, "", `#map/${encodeURIComponent((view = name))}`);
    refresh();
  }

  const refresh = poll(signal, async () => {
    const views = await select`
      SELECT view FROM hw.placements WHERE node <> 'server' OR view = ${view} UNION SELECT view FROM hw.views WHERE engine <> 'native' ORDER BY view`;
    scene = await readScene(views.some((each) => each.view === view) ? view : null, rates);
    const members = scene.nodes.filter(({ kind }) => kind !== "server");
    const counts = [...groupBy(members, (node) => node.status)].sort().reverse().map(([word, those]) => status(word, `${format.count(those.length)} ${word}`));
    const arriving = sum((scene.tree ?? scene.links).filter(({ to }) => to.kind === "server"), "rate");
    show(controls,
      choose("Tree of", [["", "(no view)"], ...views.map(({ view }) => [view, view])], view, chooseView),
      h("span", { class: "summary" }, counts, arriving !== null && h("span", {}, `${format.byteRate(arriving)} into the server`)));
    show(overlay, !members.length && empty("No nodes have joined", "Start one with ", code("headwater-edge --join"), ", and it appears here."));
    page.classList.toggle("bare", !members.length);
    canvas.show(scene);
    showNodes();
  });
}
