// Shows the view that the address names. A view's signal aborts when the user leaves it.

import { element, showProblem } from "./dom.js";
import { showFreeTalk } from "./free-talk.js";
import { showJudging } from "./judging.js";
import { showLabelling } from "./labelling.js";
import { showRecordings } from "./recordings.js";
import { showReport } from "./report.js";
import { showTask } from "./task.js";

/** @type {Record<string, (root: HTMLElement, signal: AbortSignal) => Promise<void>>} */
const VIEWS = {
  "#task": showTask,
  "#free": showFreeTalk,
  "#recordings": showRecordings,
  "#label": showLabelling,
  "#judge": showJudging,
  "#report": showReport,
};

let leaving = new AbortController();

function navigate() {
  leaving.abort();
  leaving = new AbortController();
  const name = location.hash in VIEWS ? location.hash : "#task";
  for (const link of document.querySelectorAll("a")) {
    link.ariaCurrent = link.hash === name ? "page" : null;
  }
  const root = element("div");
  document.querySelector("main")?.replaceChildren(root);
  showProblem();
  VIEWS[name](root, leaving.signal);
}

addEventListener("unhandledrejection", (event) => {
  showProblem(event.reason);
  event.preventDefault();
});
addEventListener("hashchange", navigate);
navigate();
