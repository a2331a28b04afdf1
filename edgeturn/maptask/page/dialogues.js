// Lists of recorded dialogues, and choosing from them as a labeller or a judge.

import { get } from "./api.js";
import { clock, element, fill, showProblem, table } from "./dom.js";

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * @param {Dialogue[]} dialogues
 * @param {string} heading of the column that `state` fills
 * @param {(dialogue: Dialogue) => string} state
 * @param {(dialogue: Dialogue) => HTMLElement[]} buttons
 */
export function dialogueTable(dialogues, heading, state, buttons) {
  if (!dialogues.length) return element("p", {}, "There are no recordings yet. Give directions to make one.");
  const rows = dialogues.map((each) => [
    DATE.format(new Date(each.started)),
    each.speaker,
    each.map,
    clock(each.duration_s),
    state(each),
    element("div", { className: "row" }, ...buttons(each)),
  ]);
  return table(["Recorded", "Speaker", "Map", "Length", heading, ""], rows);
}

/**
 * @typedef {object} Job
 * @property {string} title
 * @property {string} purpose
 * @property {string} verb
 * @property {(dialogue: Dialogue) => string} state
 * @property {(dialogue: Dialogue) => boolean} isOpen whether this person may work on it
 * @property {(dialogue: Dialogue) => boolean} isDone
 * @property {(root: HTMLElement, dialogue: Dialogue, name: string, signal: AbortSignal) => Promise<void>} work
 */

/**
 * Goes back and forth between the list and the work on one dialogue.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Job} job
 */
export async function runJob(root, signal, job) {
  let name = "";
  while (!signal.aborted) {
    /** @type {Dialogue} */
    let dialogue;
    [dialogue, name] = await choose(root, job, name);
    const leaving = new AbortController();
    showProblem();
    await job.work(root, dialogue, name, AbortSignal.any([signal, leaving.signal])).catch(showProblem);
    leaving.abort();
  }
}

/**
 * @param {HTMLElement} root
 * @param {Job} job
 * @param {string} knownName
 * @returns {Promise<[Dialogue, string]>}
 */
function choose(root, job, knownName) {
  const part = fill(root, "chooser");
  const field = part("name", "input");
  part("title").textContent = job.title;
  part("purpose").textContent = job.purpose;
  field.value = knownName;
  field.oninput = () => part("list").replaceChildren(); // it was someone else's
  field.focus();
  return new Promise((resolve) => {
    async function list() {
      const name = field.value;
      /** @type {Dialogue[]} */
      const dialogues = await get("dialogues", name);
      /** @param {Dialogue} each */
      function buttons(each) {
        const className = job.isDone(each) ? "" : "primary";
        const button = element("button", { className, onclick: () => resolve([each, name]) }, job.verb);
        return job.isOpen(each) ? [button] : [];
      }
      part("list").replaceChildren(dialogueTable(dialogues, "You", job.state, buttons));
      /** @type {HTMLElement | null} */ (part("list").querySelector(".primary"))?.focus();
    }
    part("form").onsubmit = (event) => {
      event.preventDefault();
      showProblem();
      list();
    };
    if (knownName) list();
  });
}
