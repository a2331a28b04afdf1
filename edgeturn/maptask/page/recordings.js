// Every recording in the folder, to play or to delete.

import { deleteDialogue, dialoguePath, get, Player } from "./api.js";
import { dialogueTable } from "./dialogues.js";
import { clock, counted, element, fill } from "./dom.js";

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
    /** @type {[About, Dialogue[]]} */
    const [about, dialogues] = await Promise.all([get("about"), get("dialogues")]);
    const room = counted(Math.floor(about.room_s / 60), "more minute");
    part("room").textContent =
      `${about.folder} may hold ${about.max_mb} MB, which leaves room for ${room}. ` +
      `A dialogue may last ${clock(about.longest_s)}.`;
    /** @param {Dialogue} each */
    const state = (each) => `${counted(each.labellers, "labeller")}, ${counted(each.judges, "judge")}`;
    part("list").replaceChildren(dialogueTable(dialogues.toReversed(), "Heard by", state, buttons));
  }

  await list();
}
