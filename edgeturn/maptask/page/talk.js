// Talking to the engine: a button that starts and stops it, and the connection in between.

import { NO_SERVER } from "./api.js";
import { clock, fill, showProblem } from "./dom.js";
import { Sound } from "./sound.js";

const UNANSWERED_PIECES = 1500; // 30 s of audio
const NO_MICROPHONE = "The microphone has stopped. Check that it is connected, then start again.";

/**
 * @typedef {object} Hooks
 * @property {() => {headphones?: boolean} & Record<string, unknown>} begin gives the `start` message's details
 * @property {(message: ServerMessage) => void} hear
 * @property {(ending: Ending | null) => void} end gets null after a failure
 */

export class Talk {
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Map<string, object>} */
  #unsent = new Map();
  #isBusy = false;
  #shouldStop = false;
  #part;
  #hooks;

  /**
   * @param {Element} parent
   * @param {Hooks} hooks
   * @param {AbortSignal} signal
   */
  constructor(parent, hooks, signal) {
    this.#part = fill(parent, "controls");
    this.#hooks = hooks;
    this.button = this.#part("toggle", "button");
    this.button.onclick = () => (this.#isBusy ? this.stop() : this.#run());
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.stop(), { signal });
    signal.addEventListener("abort", () => this.stop());
  }

  /**
   * Goes with the next piece of audio, unless a newer one of its type comes first.
   * @param {{type: string} & Record<string, unknown>} message
   */
  update(message) {
    this.#unsent.set(message.type, message);
  }

  stop() {
    this.#shouldStop = true;
    this.#send({ type: "stop" });
  }

  async #run() {
    showProblem();
    this.#isBusy = true;
    this.#shouldStop = false;
    this.#unsent.clear();
    this.button.textContent = "Stop";
    const sound = new Sound();
    let ending = null;
    try {
      const details = this.#hooks.begin();
      const microphone = await sound.openMicrophone(details.headphones === false);
      ending = await this.#converse(sound, microphone, details);
    } finally {
      sound.close();
      this.#socket?.close();
      this.#isBusy = false;
      this.button.textContent = "Start";
      this.#part("level", "meter").value = -100;
      this.#hooks.end(ending);
    }
  }

  /**
   * @param {Sound} sound
   * @param {Awaited<ReturnType<Sound["openMicrophone"]>>} microphone
   * @param {object} details
   * @returns {Promise<Ending>}
   */
  #converse(sound, { port, track, rate }, details) {
    return new Promise((resolve, reject) => {
      const socket = (this.#socket = new WebSocket(`ws://${location.host}/api/talk`));
      let unanswered = 0;
      track.onended = () => reject(new Error(NO_MICROPHONE));
      socket.onclose = () => reject(new Error(NO_SERVER));
      socket.onopen = () => {
        if (this.#shouldStop) return resolve("stopped");
        this.#send({ type: "start", rate, ...details });
        port.onmessage = ({ data }) => {
          if (++unanswered > UNANSWERED_PIECES) reject(new Error(NO_SERVER));
          for (const message of [data, ...this.#unsent.values()]) this.#send(message);
          this.#unsent.clear();
        };
      };
      socket.onmessage = ({ data }) => {
        /** @type {ServerMessage} */
        const message = JSON.parse(data);
        unanswered = 0;
        if (message.type === "ended") resolve(message.reason);
        else if (message.type === "error") reject(new Error(message.message));
        else this.#follow(message, sound);
        this.#hooks.hear(message);
      };
    });
  }

  /**
   * @param {ServerMessage} message
   * @param {Sound} sound
   */
  #follow(message, sound) {
    if (message.type === "say") {
      const { number } = message;
      sound.play(message.audio, (whole) => this.#send({ type: "played", number, whole }));
      this.#send({ type: "playing", number });
    } else if (message.type === "hush") {
      sound.hush();
    } else if (message.type === "closing") {
      sound.close();
      this.button.textContent = "Closing…";
    } else if (message.type === "live") {
      this.#part("level", "meter").value = Math.max(-100, ...message.intensity_db);
      this.#part("clock").textContent = clock(message.t);
    }
  }

  /** @param {object} message */
  #send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#socket.send(message instanceof Int16Array ? message : JSON.stringify(message));
  }
}
