// The perception test: a judge hears a whole dialogue, and presses a key at each fault of timing.

import { dialoguePath, Player, post } from "./api.js";
import { runJob } from "./dialogues.js";
import { bindKeys, counted, element, fill, pressed, showProblem } from "./dom.js";

const AFTERMATH_MS = 1500; // for a press about the very last response

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showJudging(root, signal) {
  return runJob(root, signal, {
    title: "Judge the timing",
    purpose:
      "You hear other people's dialogues, and press a key wherever a response is missing or misplaced. " +
      "You are not told what timed the listener. Take them in order.",
    verb: "Judge",
    state: (each) => (each.is_own ? "were the speaker" : each.is_judged ? "have judged it" : "have not judged it"),
    isOpen: (each) => !each.is_own && !each.is_judged && each.units > 0,
    isDone: (each) => each.is_judged,
    work: judge,
  });
}

/** @type {import("./dialogues.js").Job["work"]} */
async function judge(root, dialogue, name, signal) {
  const path = dialoguePath(dialogue.id);
  const player = new Player(new Audio(), signal);
  await player.load(`${path}/audio`);
  const part = fill(root, "judge");
  const { audio } = player;
  const [play, press, undo] = ["play", "press", "undo"].map((each) => part(each, "button"));
  /** @type {{t: number, mark: HTMLElement}[]} */
  const presses = [];
  /** @type {number | null} */
  let endedAt = null;

  function count(ending = "") {
    part("status").textContent = counted(presses.length, "press", "presses") + ending;
  }

  async function save() {
    press.disabled = undo.disabled = play.disabled = true;
    try {
      await post(`${path}/presses`, name, { presses: presses.map(({ t }) => Number(t.toFixed(2))) });
      showProblem();
      count(", saved. Thank you!");
      part("back").focus();
    } catch (error) {
      showProblem(error);
      Object.assign(play, { textContent: "Save again", disabled: false, onclick: save }).focus();
    }
  }

  play.onclick = () => (audio.paused ? player.play() : audio.pause());
  audio.onplay = audio.onpause = () => {
    if (audio.ended) return;
    play.textContent = audio.paused ? "Go on" : "Pause";
    press.disabled = audio.paused;
  };
  audio.ontimeupdate = () => (part("heard", "progress").value = audio.currentTime / dialogue.duration_s);
  audio.onended = () => {
    endedAt = performance.now();
    play.disabled = true;
    setTimeout(save, AFTERMATH_MS);
  };
  press.onclick = () => {
    const mark = element("span");
    mark.style.left = `${(100 * audio.currentTime) / dialogue.duration_s}%`;
    part("track").append(mark);
    const late_ms = endedAt === null ? 0 : Math.min(performance.now() - endedAt, AFTERMATH_MS);
    presses.push({ t: audio.currentTime + late_ms / 1000, mark });
    count();
  };
  undo.onclick = () => {
    presses.pop()?.mark.remove();
    count();
  };

  part("title").textContent = `${dialogue.map}, described by ${dialogue.speaker}`;
  part("track").after(audio);
  bindKeys(root, signal);
  count();
  play.focus();
  await pressed(part("back"));
}
