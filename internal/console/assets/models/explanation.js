// One prediction, explained: of the model's latest example, or of values that the user gives.
import { select, sql } from "../database.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { bars, card, figures } from "../parts.js";
import { unsuited } from "./insides.js";

const mostBars = 16;

// spell has digits enough for the contributions to add up.
const spell = (x) => (Math.abs(x) >= 10 ? format.precise(Number(x.toPrecision(5))) : format.number(x));

export class Explanation {
  #form = h("form", { class: "example", oninput: () => this.#edit(), onsubmit: (event) => event.preventDefault() });
  #title = h("h2");
  #outcome = h("div", { class: "outcome" });
  element = card(null, this.#title, this.#form, this.#outcome);
  #names = "";
  #edited = false;

  constructor(onChange) {
    this.onChange = onChange;
    this.element.hidden = true;
  }

  #edit(edited = true) {
    this.#edited = edited;
    this.onChange();
  }

  async refresh({ model, keys }) {
    const features = await select`SELECT * FROM hw.model_features WHERE model = ${model} ORDER BY position`;
    const inputs = this.#inputs(features);
    const following = !this.#edited && features.some(({ latest }) => latest !== null);
    if (following && !this.#form.matches(":focus-within")) features.forEach((feature, i) => (inputs[i].value = startingValue(feature)));
    show(this.#title, "One prediction", following ? h("small", {}, "of the latest example")
      : this.#edited && h("button", { class: "quiet", onclick: () => this.#edit(false) }, "Follow the latest example"));

    const values = features.map(({ categorical }, i) => (categorical ? sql`${inputs[i].value || null}::text` : sql`${inputs[i].value || null}::float8`));
    const rows = features.length && (await select`SELECT explain_prediction(${[model, ...values, ...keys]}) AS explained`.catch(unsuited));
    this.element.hidden = !rows;
    const explained = rows?.[0]?.explained;
    if (!explained) return show(this.#outcome, h("p", { class: "note" }, "The model has not learned enough to answer."));
    const { prediction, base, contributions } = explained;
    const greatest = Object.entries(contributions).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a)).slice(0, mostBars);
    show(this.#outcome,
      figures(["Prediction", typeof prediction === "string" ? prediction : spell(prediction)], ["Base", spell(base)]),
      h("p", { class: "note" }, typeof prediction === "string" ? "What each feature adds in its favour" : "What each feature adds"),
      bars(greatest, (x) => (x > 0 ? "+" : "") + format.number(x)));
  }

  #inputs(features) {
    const names = JSON.stringify(features.map(({ feature, categorical }) => [feature, categorical]));
    if (names !== this.#names) {
      const field = ({ feature, categorical }) =>
        h("label", { title: feature }, h("span", {}, feature), h("input", { type: categorical ? "text" : "number", step: !categorical && "any", placeholder: "missing" }));
      this.#form.replaceChildren(...features.map(field));
      this.#names = names;
    }
    return [...this.#form.elements];
  }
}

function startingValue({ latest, categorical }) {
  if (latest === null || categorical) return latest ?? "";
  const x = { t: 1, f: 0 }[latest] ?? Number(latest);
  return !Number.isFinite(x) ? "" : Math.abs(x) >= 1e4 ? Math.round(x) : Number(x.toPrecision(5));
}
