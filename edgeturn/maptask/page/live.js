// The live view: what the engine hears, and what it makes of each pause.

import { Chart } from "./chart.js";
import { element, fill } from "./dom.js";

const LISTED_EVENTS = 6;

/**
 * @param {TurnEvent} event
 * @returns {string | undefined} nothing for one that is not listed
 */
function describe(event) {
  switch (event.event_type) {
    case "respond":
      return `after ${(event.t - event.end).toFixed(2)} s of silence`;
    case "restore":
      return `you went on after ${event.interval.toFixed(2)} s`;
    case "hold":
    case "commit":
      return event.text;
    case "cancel":
      return event.reason;
  }
}

export class LiveView {
  #part;
  #chart;
  #givesText;

  /**
   * @param {Element} parent
   * @param {boolean} givesText
   */
  constructor(parent, givesText) {
    this.#part = fill(parent, "live");
    this.#chart = new Chart(this.#part("chart", "canvas"));
    this.#givesText = givesText;
    this.clear();
  }

  clear() {
    this.#chart.clear();
    this.#part("events").replaceChildren();
    const hint = this.#givesText ? "Your words appear at each pause." : "No recognizer: it goes by your voice alone.";
    this.#part("words").replaceChildren(element("span", { className: "hint" }, hint));
    this.#gauge("probability", 0, "–");
    this.#gauge("wait", 0, "–");
  }

  /** @param {ServerMessage} message */
  hear(message) {
    if (message.type === "live") {
      this.#chart.advance(message);
      this.#gauge("wait", message.wait_s ?? 0, message.wait_s === null ? "–" : `${message.wait_s.toFixed(1)} s`);
    } else if (message.type === "event") {
      this.#chart.note(message);
      this.#note(message);
    }
  }

  /** @param {TurnEvent} event */
  #note(event) {
    if ("text" in event && event.text) this.#part("words").textContent = event.text;
    if (event.event_type === "pause" && !event.noise) {
      this.#gauge("probability", event.probability, `${Math.round(100 * event.probability)}%`);
      this.#part("wait", "progress").max = event.wait;
    }
    const description = describe(event);
    if (description === undefined) return;
    const list = this.#part("events");
    list.prepend(element("li", { className: event.event_type }, element("b", {}, event.event_type), description));
    list.children[LISTED_EVENTS]?.remove();
  }

  /**
   * @param {string} name
   * @param {number} value
   * @param {string} text
   */
  #gauge(name, value, text) {
    this.#part(name, "progress").value = value;
    this.#part(`${name}-text`).textContent = text;
  }
}
