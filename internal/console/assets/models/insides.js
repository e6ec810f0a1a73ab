// What a model has learned: the importance of its features, and its tree or weights.
import { select, unless } from "../database.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { bars, card, gauge, table } from "../parts.js";

// unsuited passes over the error of a question that this kind of model cannot answer.
export const unsuited = unless("42809");

const mostBars = 16;
const mostLeaves = 300;

export async function importanceCard({ subject }) {
  const rows = await select`SELECT * FROM feature_importance(${subject}) ORDER BY importance DESC, feature LIMIT ${mostBars}`.catch(unsuited);
  return rows?.length > 0 && card("Feature importance", bars(rows.map((row) => [row.feature, row.importance]), format.percent));
}

export const term = ({ feature, category }) => (feature === null ? h("i", {}, "intercept") : category === null ? feature : `${feature} = ${category}`);

export async function weightsCard({ subject }) {
  const rows = await select`SELECT * FROM model_weights(${subject}) ORDER BY category IS NOT NULL, class, feature, abs(weight) DESC LIMIT 1000`.catch(unsuited);
  const classes = rows?.[0]?.class == null ? [] : [["Class", (row) => row.class]];
  return rows?.length > 0 && card("Weights", table([...classes, ["Term", term, "wrap"], ["Weight", (row) => format.number(row.weight), "number"]], rows));
}

// rulesCard lists the leaves of a tree, with the way to each. Of a forest, it has the first tree.
export async function rulesCard({ subject }) {
  const rows = await select`
    SELECT * FROM (SELECT *, max(tree) OVER () AS trees, count(*) OVER (PARTITION BY tree) AS leaves, weight / nullif(sum(weight) OVER (PARTITION BY tree), 0) AS share
                   FROM model_rules(${subject})) AS rules
    WHERE tree = 1 ORDER BY weight DESC LIMIT ${mostLeaves}`.catch(unsuited);
  if (!rows?.length) return null;
  const [{ trees, leaves }] = rows;
  const columns = [
    ["If", (row) => testsOf(row.condition).map((test) => h("code", { class: "test" }, test)), "wrap"],
    ["Then", (row) => h("b", {}, row.confidence === null && row.prediction !== null ? format.number(Number(row.prediction)) : row.prediction)],
    ...(rows.some((row) => row.confidence !== null) ? [["Sure", (row) => format.percent(row.confidence), "number"]] : []),
    ["Rows", (row) => [format.percent(row.share), gauge(row.share ?? 0, false)], "number"],
  ];
  return card([trees > 1 ? `The first of ${trees} trees` : "The tree", h("small", {}, leaves === 1 ? "1 leaf" : `${format.count(leaves)} leaves, the fullest first`)], table(columns, rows, mostLeaves));
}

// testsOf cuts a rule's condition at each AND that is not in quotes, and rounds its thresholds.
function testsOf(condition) {
  if (condition === "true") return ["always"];
  const tests = [""];
  for (const token of condition.match(/'[^']*'|"[^"]*"| AND |[^]/g)) {
    if (token === " AND ") tests.push("");
    else tests[tests.length - 1] += token;
  }
  return tests.map((test) => test
    .replace(/^\(([^]*) OR (?:"(?:[^"]|"")*"|\w+) IS NULL\)$/, "$1 or missing")
    .replace(/(<=|>) (-?[\d.]+(?:e[+-]?\d+)?)( or missing)?$/, (_, sign, value, rest = "") => `${sign === ">" ? ">" : "≤"} ${Number(Number(value).toPrecision(5))}${rest}`));
}
