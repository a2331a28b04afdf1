// The task: the question of consent, and then five maps to describe.

import { deleteDialogue, get } from "./api.js";
import { element, fill, pressed, showProblem } from "./dom.js";
import { LiveView } from "./live.js";
import { MapView } from "./map.js";
import { Talk } from "./talk.js";

/** @type {Record<Ending, string>} */
const ENDINGS = {
  arrived: "The listener has found the way.",
  stopped: "Stopped.",
  limit: "The dialogue has reached its longest, or the folder is full.",
  closed: "The dialogue was closed.",
};

/** @typedef {{name: string, consent: boolean, headphones: boolean, plan: Task[]}} Participant */

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export async function showTask(root, signal) {
  /** @type {About} */
  const about = await get("about");
  while (!signal.aborted) {
    const participant = await askConsent(root, about);
    const leaving = new AbortController();
    await new TaskView(root, about, participant, AbortSignal.any([signal, leaving.signal])).left;
    leaving.abort();
  }
}

/**
 * The answer is not remembered: the next person at this browser must give their own.
 * @param {HTMLElement} root
 * @param {About} about
 * @returns {Promise<Participant>}
 */
async function askConsent(root, about) {
  const part = fill(root, "welcome");
  const field = part("name", "input");
  part("folder").textContent = about.folder;
  part("conditions").hidden = !about.is_blind;
  for (;;) {
    const consent = (await pressed(part("yes"), part("no"))) === part("yes");
    const name = consent ? field.value.trim() : "";
    try {
      if (consent && !name) throw new Error("A recording needs a name. A nickname will do.");
      const plan = await get("plan", name);
      showProblem();
      return { name, consent, headphones: part("headphones", "input").checked, plan };
    } catch (error) {
      showProblem(error);
      field.focus();
    }
  }
}

class TaskView {
  #part;
  #participant;
  #live;
  #talk;
  #step = 0;
  /** @type {MapView | undefined} */
  #map;
  /** @type {string | null} */
  #recording = null;

  /**
   * @param {HTMLElement} root
   * @param {About} about
   * @param {Participant} participant
   * @param {AbortSignal} signal
   */
  constructor(root, about, participant, signal) {
    const part = (this.#part = fill(root, "task"));
    this.#participant = participant;
    this.#live = new LiveView(part("live"), about.gives_text);
    this.#talk = new Talk(
      part("controls"),
      { begin: () => this.#begin(), hear: (message) => this.#hear(message), end: (ending) => this.#end(ending) },
      signal,
    );
    this.left = pressed(part("change"));
    part("next").onclick = () => this.#open(this.#firstUndone());
    part("delete").onclick = () => this.#delete();
    // Its waits could give the condition away, so those who are recorded start without it.
    part("watch", "input").checked = !participant.consent;
    part("watch").onchange = () => this.#showLiveView();
    this.#showLiveView();
    this.#open(Math.max(this.#firstUndone(), 0));
  }

  #firstUndone() {
    return this.#participant.plan.findIndex((task) => !task.done);
  }

  /** @param {number} step */
  #open(step) {
    const { map } = this.#participant.plan[step];
    const [start, destination] = [map.landmarks[0], map.landmarks[map.landmarks.length - 1]];
    this.#step = step;
    this.#recording = null;
    this.#map = new MapView(map, (x, y) => this.#talk.update({ type: "pointer", x, y }));
    this.#part("map").replaceChildren(this.#map.svg);
    this.#part("title").textContent = map.title;
    this.#part("next").hidden = true;
    this.#tell(`Press Start, then describe the way from the ${start.name} to the ${destination.name}.`);
    this.#showState(false);
    this.#talk.button.focus();
  }

  #begin() {
    const { name, consent, headphones } = this.#participant;
    this.#recording = null;
    this.#live.clear();
    this.#map?.reset();
    this.#map?.svg.focus();
    this.#part("next").hidden = true;
    this.#tell("Opening the microphone…");
    this.#showLiveView();
    this.#showState(true);
    return { step: this.#step, name, consent, headphones };
  }

  /** @param {ServerMessage} message */
  #hear(message) {
    this.#live.hear(message);
    if (message.type === "live") {
      this.#map?.show(message.progress);
    } else if (message.type === "say") {
      this.#tell(`“${message.text}”`, true);
    } else if (message.type === "started") {
      this.#recording = message.dialogue;
      this.#showState(true);
    }
  }

  /** @param {Ending | null} ending */
  #end(ending) {
    const part = this.#part;
    const hasArrived = ending === "arrived";
    this.#participant.plan[this.#step].done ||= hasArrived;
    const hasMore = this.#firstUndone() >= 0;
    const kept = ending ? "The recording is saved." : "What reached edgeturn is kept, under Recordings.";
    const sentences = [
      ending ? ENDINGS[ending] : "Press Start to try again.",
      this.#recording && kept,
      hasArrived && !hasMore && "That was the last map. Thank you!",
    ];
    this.#tell(sentences.filter(Boolean).join(" "));
    part("next").hidden = !(hasArrived && hasMore);
    this.#showState(false);
    (part("next").hidden ? this.#talk.button : part("next")).focus();
  }

  async #delete() {
    if (!this.#recording || !(await deleteDialogue(this.#recording))) return;
    this.#participant.plan[this.#step].done = false;
    this.#open(this.#step);
    this.#tell("The recording is deleted.");
  }

  /** @param {string} text */
  #tell(text, isListener = false) {
    const caption = this.#part("caption");
    caption.ariaLive = isListener ? "off" : "polite"; // a screen reader would talk into the microphone
    caption.textContent = text;
    caption.classList.toggle("speaking", isListener);
  }

  #showLiveView() {
    const shown = this.#part("watch", "input").checked;
    this.#part("live").hidden = !shown;
    this.#talk.update({ type: "live_view", shown });
  }

  /** @param {boolean} isTalking */
  #showState(isTalking) {
    const part = this.#part;
    const { consent, plan } = this.#participant;
    const isRecording = isTalking && this.#recording !== null;
    part("badge").textContent = isRecording ? "● Recording" : consent ? "Will record" : "Not recorded";
    part("badge").classList.toggle("on", isRecording);
    part("delete").hidden = isTalking || !this.#recording;
    part("change", "button").disabled = isTalking;
    const buttons = plan.map((task, step) =>
      element(
        "button",
        {
          className: task.done ? "done" : "",
          ariaCurrent: String(step === this.#step),
          disabled: isTalking,
          title: task.map.title,
          onclick: () => this.#open(step),
        },
        task.practice ? "Practice" : String(step + 1),
      ),
    );
    part("steps").replaceChildren(...buttons);
  }
}
