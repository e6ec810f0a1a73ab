// Logs in, and shows the page that the address names, such as #map/hourly.
import { abandon } from "./database.js";
import { h } from "./dom.js";
import { logIn } from "./login.js";
import { trouble } from "./poll.js";
import { switchTheme } from "./theme.js";

// Each module exports open(element, { choice, signal }). The signal is aborted when the page is left.
const pages = {
  sql: { title: "SQL", load: () => import("./query/page.js") },
  map: { title: "Map", load: () => import("./map/page.js") },
  dataflows: { title: "Dataflows", load: () => import("./dataflows/page.js") },
  sources: { title: "Sources", load: () => import("./sources.js") },
  letters: { title: "Dead letters", load: () => import("./letters.js") },
  models: { title: "Models", load: () => import("./models/page.js") },
  decisions: { title: "Decisions", load: () => import("./decisions.js") },
};

const main = document.querySelector("main");
let leaving = new AbortController();

function route() {
  const [name, ...rest] = location.hash.slice(1).split("/");
  try {
    return [Object.hasOwn(pages, name) ? name : "sql", decodeURIComponent(rest.join("/"))];
  } catch {
    return ["sql", ""];
  }
}

async function navigate() {
  const [name, choice] = route();
  leaving.abort();
  abandon();
  const { signal } = (leaving = new AbortController());
  const link = ([each, { title }]) => h("a", { href: `#${each}`, "aria-current": each === name && "page" }, title);
  document.querySelector("nav").replaceChildren(...Object.entries(pages).map(link));
  document.querySelector("nav [aria-current]").scrollIntoView({ inline: "nearest", block: "nearest" });
  document.title = `${pages[name].title} · Headwater`;
  trouble(null);
  const page = await pages[name].load().catch(() => trouble("This page could not be fetched. Reload when the server is back."));
  if (!page || signal.aborted) return;
  const element = h("div", { class: `page ${name}` });
  main.replaceChildren(element);
  page.open(element, { choice, signal });
}

document.querySelector("#theme").onclick = switchTheme;
const { user, password } = await logIn(main);
document.querySelector("#user").textContent = user;
Object.assign(document.querySelector("#logout"), { hidden: !password, onclick: () => location.reload() });
addEventListener("hashchange", navigate);
navigate();
