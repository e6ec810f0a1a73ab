// Keeps a page fresh.
import { lookAgain } from "./database.js";

const slowMilliseconds = 5000;

// trouble shows a message above the page, or takes it away.
export function trouble(message) {
  Object.assign(document.querySelector("#trouble"), { hidden: !message, textContent: message ?? "" });
}

// poll calls refresh until the signal is aborted: about once a second, less often if that is slow,
// and not while the tab is hidden. It returns a function that asks for the next call at once.
export function poll(signal, refresh) {
  let wake = () => {};
  let asked = false;
  const page = document.querySelector(".page");
  page.ariaBusy = "true";
  (async () => {
    while (!signal.aborted) {
      const began = performance.now();
      asked = false;
      if (!document.hidden) {
        const slow = setTimeout(() => signal.aborted || trouble("The server is slow to answer. It may be overloaded, or held up by a view."), slowMilliseconds);
        const error = await lookAgain().then(refresh).then(() => null, (error) => error);
        clearTimeout(slow);
        page.ariaBusy = null;
        if (!signal.aborted) trouble(error && `${error.message.replace(/\.?$/, ".")} Trying again.`);
      }
      const pause = Math.min(Math.max(1000, 3 * (performance.now() - began)), slowMilliseconds);
      if (!asked) await new Promise((resolve) => setTimeout((wake = resolve), pause));
    }
  })();
  return () => {
    asked = true;
    wake();
  };
}
