// Labelling: each inter-pausal unit is played, and marked by key.

import { dialoguePath, get, Player, post } from "./api.js";
import { runJob } from "./dialogues.js";
import { bindKeys, element, fill, pressed, showProblem } from "./dom.js";

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showLabelling(root, signal) {
  return runJob(root, signal, {
    title: "Label the pauses",
    purpose:
      "You hear each stretch of speech up to its pause, and say whether a listener should respond there. " +
      "You see nobody else's labels.",
    verb: "Label",
    state: (each) => `${each.labelled} of ${each.units} labelled`,
    isOpen: (each) => each.units > 0,
    isDone: (each) => each.labelled === each.units,
    work: label,
  });
}

/** @type {import("./dialogues.js").Job["work"]} */
async function label(root, dialogue, name, signal) {
  const path = dialoguePath(dialogue.id);
  /** @type {Unit[]} */
  const units = await get(`${path}/units`, name);
  const part = fill(root, "label");
  const player = new Player(part("player", "audio"), signal);
  const choices = [...part("choices").querySelectorAll("button")];
  let current = 0;
  let saving = Promise.resolve();

  function draw() {
    const unit = units[current];
    const saved = units.filter((each) => each.label).length;
    part("title").textContent = `Unit ${current + 1} of ${units.length}`;
    part("prompt").textContent = unit.prompt ? `The listener had said: “${unit.prompt}”` : "";
    part("words").textContent = unit.text || "(no words recognised)";
    part("status").textContent =
      saved === units.length ? "Every unit is labelled and saved. Thank you!" : `${saved} saved.`;
    for (const choice of choices) choice.ariaPressed = String(choice.value === unit.label);
    const boxes = units.map((each, at) =>
      element("span", { className: `${each.label ?? ""} ${at === current ? "current" : ""}`, onclick: () => go(at) }),
    );
    part("units").replaceChildren(...boxes);
  }

  function play(query = "") {
    return player.play(`${path}/units/${current}/audio${query}`);
  }

  /** @param {number} number */
  function go(number) {
    if (!units[number]) return;
    current = number;
    draw();
    play();
  }

  /**
   * It moves on at once, so that quick keys are not lost, and shows a label once that is saved.
   * @param {string} label
   */
  function mark(label) {
    const unit = current;
    saving = saving.then(async () => {
      await post(`${path}/labels`, name, { unit, label });
      units[unit].label = label;
      draw();
      if (unit === units.length - 1 && units.every((each) => each.label)) part("back").focus();
    });
    saving = saving.catch((error) => showProblem(`Unit ${unit + 1} was not saved: ${error.message}`));
    go(current + 1);
  }

  for (const choice of choices) choice.onclick = () => mark(choice.value);
  part("previous").onclick = () => go(current - 1);
  part("next").onclick = () => go(current + 1);
  part("again").onclick = () => play();
  part("context").onclick = () => play("?context");
  bindKeys(root, signal);
  part("panel").focus();
  go(Math.max(units.findIndex((each) => !each.label), 0));
  await pressed(part("back"));
  await saving;
}
