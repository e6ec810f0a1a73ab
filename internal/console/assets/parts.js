// The parts that pages are made of.
import { h } from "./dom.js";
import * as format from "./format.js";

export const link = (page, choice, ...label) => h("a", { href: `#${page}/${encodeURIComponent(choice)}` }, label.length ? label : choice);

export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);

export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));

export const code = (text) => h("code", {}, text);

export const needsMonitor = (what) => empty(`Your role may not read ${what}`, "They are for members of ", code("hw_monitor"), ".");

const tones = {
  online: "good", running: "good", learning: "good", met: "good",
  backfilling: "warn", starting: "warn", rescaling: "warn", retrying: "warn", paused: "warn", drained: "warn", "no nodes": "warn",
  offline: "bad", stopped: "bad", failed: "bad", missed: "bad",
};

export const status = (word, label = word) => h("span", { class: `status ${tones[word] ?? ""}`, title: word }, label);

// figures takes pairs of a name and a value.
export const figures = (...pairs) =>
  h("dl", { class: "figures" }, pairs.filter(Boolean).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

// gauge shows how full something is, from 0 to 1, and warns if it is nearly full.
export const gauge = (share, warns = true) =>
  h("span", { class: warns && share >= 0.9 ? "gauge full" : "gauge", role: "img", "aria-label": format.percent(share), title: format.percent(share) },
    h("i", { style: { width: `${100 * Math.min(share, 1)}%` } }));

// table takes columns of a title, a function from a row to its cell, and perhaps a class. It shows up to `most` rows,
// and a column of problems only if there are any.
export function table(given, rows, most = 200) {
  const columns = given.filter(([, cell, style]) => !style?.includes("problem") || rows.some(cell));
  const cells = (row) => columns.map(([, cell, style]) => h("td", { class: style }, cell(row)));
  return h("div", { class: "scroll" },
    h("table", {},
      h("thead", {}, h("tr", {}, columns.map(([title, , style]) => h("th", { class: style }, title)))),
      h("tbody", {}, rows.slice(0, most).map((row) => h("tr", {}, cells(row))))),
    rows.length > most && h("p", { class: "note" }, `And ${format.count(rows.length - most)} more.`));
}

// bars takes pairs of a label and a number. Negative numbers grow to the left.
export function bars(pairs, spell = format.number) {
  const values = pairs.map(([, value]) => (Number.isFinite(value) ? value : 0));
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const share = (x) => `${(100 * x) / (most - least || 1)}%`;
  const bar = (x) => h("i", { class: x < 0 && "negative", style: { marginLeft: share(Math.min(x, 0) - least), width: share(Math.abs(x)) } });
  return h("div", { class: "bars" }, pairs.map(([label, value], i) =>
    [h("span", { class: "label", title: label }, label), h("span", {}, bar(values[i])), h("span", { class: "number" }, spell(value))]));
}

// choose takes pairs of a value and a label.
export const choose = (name, options, chosen, onChoice) =>
  h("label", { class: "choose" }, name,
    h("select", { onchange: (event) => onChoice(options[event.target.selectedIndex][0]) },
      options.map(([value, label]) => h("option", { selected: value === chosen }, label))));

// index is a page's list of things to look at, each with a name, a status and a note.
export const index = (page, items, chosen) =>
  items.map(({ name, status: word, note }) =>
    h("a", { href: `#${page}/${encodeURIComponent(name)}`, class: "item", "aria-current": name === chosen && "true", title: name },
      status(word, name), h("small", {}, note)));
