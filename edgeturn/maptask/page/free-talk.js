// Free talk: the live view by itself, with a slider for patience.

import { get } from "./api.js";
import { fill } from "./dom.js";
import { LiveView } from "./live.js";
import { Talk } from "./talk.js";

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export async function showFreeTalk(root, signal) {
  /** @type {About} */
  const about = await get("about");
  const part = fill(root, "free");
  const live = new LiveView(part("live"), about.gives_text);
  const slider = part("patience", "input");
  let patience = about.patience;

  const talk = new Talk(
    part("controls"),
    {
      begin() {
        live.clear();
        return { patience };
      },
      hear: (message) => live.hear(message),
      end(ending) {
        if (ending === "limit") throw new Error("That was the longest that a talk may last. Start again to go on.");
      },
    },
    signal,
  );

  function showPatience() {
    slider.ariaValueText = part("value").textContent = String(patience);
  }
  slider.valueAsNumber = Math.log10(patience);
  slider.oninput = () => {
    patience = Number((10 ** slider.valueAsNumber).toPrecision(2));
    talk.update({ type: "patience", value: patience });
    showPatience();
  };
  showPatience();
  talk.button.focus();
}
