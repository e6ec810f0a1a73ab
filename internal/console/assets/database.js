// The session in which the pages read, and the quoting of what goes into their SQL.
import { SQLError, Session } from "./session.js";
import { kindOf, parse } from "./values.js";

// A role's own defaults must not change what the pages' SQL means.
const settings = {
  sql_dialect: "postgres", search_path: "public", TimeZone: "UTC", standard_conforming_strings: "on",
  default_transaction_read_only: "on", statement_timeout: "60s",
};

// Credentials stay in this page's memory, to open sessions with, and are stored nowhere.
let credentials;
let reader;
// waiting has the rows of each query of the present page that has yet to end.
const waiting = new Set();

export async function connect(given) {
  const session = new Session({ ...given, settings });
  await session.connect();
  [credentials, reader] = [given, session];
}

export const newSession = (onLost) => new Session(credentials, onLost);

class Fragment {
  constructor(text) {
    this.text = text;
  }
}

// sql is a template whose values become literals. An array becomes a list, and the result of sql stays as it is.
export const sql = (parts, ...values) => new Fragment(parts.reduce((text, part, i) => text + quote(values[i - 1]) + part));

function quote(value) {
  if (value instanceof Fragment) return value.text;
  if (Array.isArray(value)) return value.map(quote).join(", ");
  if (value == null) return "NULL";
  return Number.isFinite(value) ? `(${value})` : `'${String(value).replaceAll("'", "''")}'`;
}

// select is the template sql, run. It gives an object for each row.
export async function select(parts, ...values) {
  const rows = [];
  let columns;
  let wanted;
  waiting.add(rows);
  await reader.run(sql(parts, ...values).text, ({ result, row }) => {
    if (result) columns = result.columns;
    if (row) rows.push(Object.fromEntries(columns.map((column, i) => [column.name, parse(kindOf(column), row[i])])));
  }).finally(() => (wanted = waiting.delete(rows)));
  if (!wanted) throw new SQLError({ code: cancelled, message: "The page has been left." });
  return rows;
}

// lookAgain has the queries that follow see one new moment, so that a busy server keeps only the first of them waiting.
export const lookAgain = () => select`SET hw_max_age = '1min'`;

// abandon fails the queries of a page that is left, so that a slow one does not hold up the next page.
export function abandon() {
  if (waiting.size) reader.cancel();
  waiting.clear();
}

// unless gives a handler that turns errors with the given codes into null.
export const unless = (...codes) => (error) => {
  if (codes.includes(error.code)) return null;
  throw error;
};

export const forbidden = "42501";
export const cancelled = "57014";
