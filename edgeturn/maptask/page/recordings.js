// Every recording in the folder, to play or to delete.

import { deleteDialogue, dialoguePath, get, Player } from "./api.js";
import { dialogueTable } from "./dialogues.js";
import { clock, counted, element, fill } from "./dom.js";

const POLL_MS = 500;

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export async function showRecordings(root, signal) {
  const part = fill(root, "recordings");
  const player = new Player(part("player", "audio"), signal);

  /** @param {Dialogue} dialogue */
  function buttons({ id }) {
    async function play() {
      player.audio.hidden = false;
      await player.play(`${dialoguePath(id)}/audio`);
    }
    async function remove() {
      if (!(await deleteDialogue(id))) return;
      player.stop();
      player.audio.hidden = true;
      await list();
    }
    return [
      element("button", { onclick: play }, "Play"),
      element("button", { className: "danger", onclick: remove }, "Delete"),
    ];
  }

  async function list() {
    /** @type {About} */
    const about = await get("about");
    /** @type {Dialogue[]} */
    const dialogues = await get("dialogues");
    const room = counted(Math.floor(about.room_s / 60), "more minute");
    part("room").textContent =
      `The folder ${about.folder} may hold ${about.max_mb} MB, which leaves room for ${room}. ` +
      `A dialogue may last ${clock(about.longest_s)}.`;
    part("unfinished").textContent = about.unfinished
      ? `Still being recorded or saved: ${counted(about.unfinished, "dialogue")}.`
      : "";
    /** @param {Dialogue} each */
    const state = (each) => `${counted(each.labellers, "labeller")}, ${counted(each.judges, "judge")}`;
    part("list").replaceChildren(dialogueTable(dialogues.toReversed(), "Heard by", state, buttons));
    return about.unfinished;
  }

  let unfinished = await list();
  while (unfinished && !signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if ((await get("about")).unfinished !== unfinished) unfinished = await list();
  }
}
