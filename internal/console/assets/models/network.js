// The weights of a network, as a grid of colours for each layer.
import { groupBy } from "../collect.js";
import { select } from "../database.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { card } from "../parts.js";
import { term, unsuited } from "./insides.js";

// mostUnits bounds the rows and the columns of a grid.
const mostUnits = 32;
const mostLayers = 6;

// readStrips gives the weights that leave a feature or a unit, or that reach an output, with the strongest features first.
const readStrips = (subject) => select`
  SELECT * FROM (
    SELECT *, max(layer) OVER () AS depth, count(*) OVER (PARTITION BY layer, output IS NULL) AS strips,
           row_number() OVER (PARTITION BY layer, output IS NULL ORDER BY start, output, strength DESC) AS place
    FROM (SELECT layer, CASE WHEN output IS NULL THEN unit END AS start, feature, category, output, min(vote) AS vote, count(*) AS width, sum(abs(weight)) AS strength,
                 to_json(array_agg(weight ORDER BY to_unit, unit) FILTER (WHERE coalesce(to_unit, unit) <= ${mostUnits})) AS weights,
                 to_json(array_agg(deviation ORDER BY to_unit, unit) FILTER (WHERE coalesce(to_unit, unit) <= ${mostUnits})) AS deviations
          FROM network_weights(${subject}) WHERE unit IS NOT NULL OR feature IS NOT NULL GROUP BY 1, 2, 3, 4, 5) AS all_strips) AS ranked
  WHERE place <= ${mostUnits} AND (layer < ${mostLayers} OR layer = depth)
  ORDER BY output IS NOT NULL, layer, start, output, feature, category`.catch(unsuited);

export async function networkCard({ subject }) {
  const strips = await readStrips(subject);
  if (!strips?.length) return null;
  const [{ depth }] = strips;
  const grids = groupBy(strips, ({ layer, output }) => `${layer} ${output === null}`);
  return card(["The network", h("small", {}, format.counted(depth, "hidden layer"), depth > mostLayers && `, of which the first ${mostLayers} are drawn`)],
    [...grids.values()].map(grid),
    h("p", { class: "note" }, "Each column is a unit. Numbers enter in deviations from their means. Biases are not drawn."));
}

function grid(strips) {
  const [{ layer, output, vote, width, strips: height }] = strips;
  const strongest = Math.max(...strips.flatMap(({ weights }) => weights.map(Math.abs)));
  const cell = (weight, deviation) => h("i", {
    class: weight < 0 && "negative", style: { opacity: (Math.abs(weight) / (strongest || 1)).toFixed(2) },
    title: format.number(weight) + (deviation === null ? "" : ` ± ${format.number(deviation)}`),
  });
  const name = (strip) => strip.output ?? (strip.feature === null ? "" : term(strip));
  const row = (strip) => [
    h("span", { class: "label", title: name(strip) }, name(strip)), h("span", { class: "cells" }, strip.weights.map((weight, i) => cell(weight, strip.deviations[i])))];
  const cut = Math.max(height, width) > mostUnits;
  return h("section", { class: "layer" },
    h("h3", {}, `${layer ? `Layer ${layer}` : "Features"} → ${output === null ? `layer ${layer + 1}` : "output"}`,
      h("small", {}, cut && `${strips.length} × ${strips[0].weights.length} of `, `${format.count(height)} × ${format.count(width)}`, vote !== null && vote < 1 && `, ${format.percent(vote)} of the vote`),
      h("small", { class: "scale" }, format.number(-strongest), h("i"), format.number(strongest))),
    h("div", { class: "strips" }, strips.map(row)));
}
