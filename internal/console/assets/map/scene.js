// Reads what the map shows.
import { groupBy, sum } from "../collect.js";
import { select } from "../database.js";

// readScene gives nodes, links with traffic, and the tree of a view, if one is named. Rates are in bytes a second.
export async function readScene(view, rates) {
  const members = await select`
    SELECT name, CASE WHEN address IS NULL THEN 'edge' ELSE 'fog' END AS kind, CASE WHEN drained AND status = 'online' THEN 'drained' ELSE status END AS status,
           labels, capacity, load, to_json(coordinate) AS coordinate, spool_bytes, dropped_rows,
           address IS NULL AND name NOT IN (SELECT from_node FROM hw.links WHERE to_node <> 'server') AS alone
    FROM hw.nodes ORDER BY name`;
  const engines = await select`
    SELECT engine || ' (' || type || ')' AS name, 'engine' AS kind, status, region AS labels, capacity, slots, free_slots, error, rtt_ms AS trip, to_json(coordinate) AS coordinate,
           engine IN (SELECT engine FROM hw.views WHERE view = ${view}) AS hosts
    FROM hw.engines WHERE type <> 'native' ORDER BY engine`;
  const server = { name: "server", kind: "server", status: "online" };
  const nodes = [server, ...members, ...engines];
  const named = new Map(nodes.map((node) => [node.name, node]));
  const connect = (rows) => rows.map((row) => ({ ...row, from: named.get(row.from_node), to: named.get(row.to_node) })).filter(({ from, to }) => from && to && from !== to);

  const links = connect(await select`SELECT * FROM hw.links WHERE bytes_sent > 0 OR to_node = 'server'`);
  for (const link of links) {
    link.rate = rates.of(["link", link.from_node, link.to_node], link.bytes_sent);
    if (link.to === server) link.from.trip = link.rtt_ms;
  }
  for (const node of nodes) {
    // Where no round trip is measured, the coordinate tells it: a distance, and then a height.
    node.trip ??= node.coordinate && Math.hypot(...node.coordinate.slice(0, -1)) + node.coordinate.at(-1);
    // Nodes that measure only the server would all lie on one line.
    if (node.alone) node.coordinate = null;
  }
  if (!view) return { nodes, links, tree: null };

  const placements = await select`
    SELECT view, fragment, role, node AS from_node, parent AS to_node, bytes_sent, keys FROM hw.placements
    WHERE view = ${view} OR view IN (SELECT unnest(job_reads) FROM hw.views WHERE view = ${view})`;
  for (const row of placements) row.rate = rates.of([row.view, row.fragment, row.role, row.from_node, row.keys], row.bytes_sent);
  for (const [name, rows] of groupBy(placements, (row) => row.from_node)) {
    if (named.has(name)) named.get(name).role = [...new Set(rows.map(({ role }) => role))].join(", ");
  }
  const branches = groupBy(connect(placements), (row) => JSON.stringify([row.from_node, row.to_node]));
  const tree = [...branches.values()].map((rows) => ({ ...rows[0], rate: sum(rows, "rate") }));
  for (const engine of engines.filter(({ hosts }) => hosts)) tree.push({ from: Object.assign(engine, { role: "job" }), to: server });
  return { nodes, links, tree };
}
