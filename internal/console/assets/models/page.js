// The page of models.
import { select, sql } from "../database.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { card, choose, code, empty, figures, index, link, status } from "../parts.js";
import { poll } from "../poll.js";
import { Explanation } from "./explanation.js";
import { importanceCard, rulesCard, weightsCard } from "./insides.js";
import { networkCard } from "./network.js";
import { Quality, measures } from "./quality.js";

const mostKeys = 500;

const headlines = {
  ...measures, kappa: { title: "Kappa" }, auc: { title: "AUC" }, r2: { title: "R²" },
};

// A model that has learned nothing has no row in hw.models yet.
const readModels = () => select`
  SELECT model AS name, coalesce(min(status), 'waiting for rows') AS status, min(algorithm) AS note
  FROM (SELECT DISTINCT model FROM hw.model_features) AS declared FULL JOIN hw.models USING (model) GROUP BY model ORDER BY model`;

function heading(chosen, metrics, keyChoice) {
  const { model, algorithm, serving, rows, bytes, status: word } = chosen;
  const recent = Object.entries(headlines).map(([name, { title, spell = format.number }]) => metrics.has(`recent_${name}`) && [title, spell(metrics.get(`recent_${name}`))]);
  return card([model, status(word), keyChoice, link("dataflows", model, "Show its dataflow")], figures(
    ["Algorithm", serving === algorithm ? algorithm : `${algorithm}: ${serving}`], ["Rows learned", format.count(rows)], ...recent,
    metrics.has("drifts") && ["Drifts", format.count(metrics.get("drifts"))], ["Size", format.bytes(bytes)]));
}

export function open(page, { choice, signal }) {
  let key;
  const [quality, explanation] = [new Quality(signal), new Explanation(() => refresh())];
  const [list, head, importance, insides] = [h("aside"), h("div"), h("div"), h("div")];
  const body = h("div", { class: "split", hidden: true }, h("div", { class: "stack" }, quality.element, insides), h("div", { class: "stack" }, importance, explanation.element));
  page.append(list, h("div", { class: "stack" }, head, body));

  function absent(models) {
    if (!models.length) return empty("No models yet", code("CREATE MODEL name AS SELECT train(…)"), " learns from a stream for as long as rows arrive.");
    if (!models.some(({ name }) => name === choice)) return empty(`There is no ${choice}`, "It may have been dropped or renamed.");
    return empty(`${choice} has learned nothing yet`, link("dataflows", choice, "Its dataflow"), " shows what it waits for.");
  }

  const refresh = poll(signal, async () => {
    const models = await readModels();
    choice ||= models[0]?.name;
    show(list, index("models", models, choice));
    list.hidden = !models.length;
    const members = await select`
      SELECT model, key, algorithm, serving, rows, bytes, status, to_json(key_values) AS values FROM hw.models WHERE model = ${choice} ORDER BY key LIMIT ${mostKeys}`;
    const chosen = members.find((member) => member.key === key) ?? members[0];
    body.hidden = !chosen;
    if (!chosen) return show(head, card(null, absent(models)));

    // The functions that question a model take its name, and then its keys.
    key = chosen.key;
    chosen.keys = chosen.values.map((value) => sql`key => ${value}`);
    chosen.subject = [chosen.model, ...chosen.keys];
    const metrics = await select`SELECT metric, value FROM hw.model_metrics WHERE model = ${choice} AND key IS NOT DISTINCT FROM ${key}`;
    const keyChoice = chosen.keys.length > 0 && choose("Key", members.map(({ key }) => [key, key ?? "NULL"]), key, (next) => ((key = next), refresh()));
    show(head, heading(chosen, new Map(metrics.map(({ metric, value }) => [metric, value])), keyChoice));
    await quality.refresh(chosen);
    show(importance, await importanceCard(chosen));
    show(insides, (await rulesCard(chosen)) || (await weightsCard(chosen)) || (await networkCard(chosen)));
    await explanation.refresh(chosen);
  });
}
