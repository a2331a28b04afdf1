// Small helpers for the page. Nothing here parses HTML, so text stays text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Fills `parent` from a template, and returns a function that finds its parts.
 * @param {Element} parent
 * @param {string} template
 */
export function fill(parent, template) {
  const { content } = /** @type {HTMLTemplateElement} */ (document.getElementById(template));
  parent.replaceChildren(content.cloneNode(true));
  const parts = [...parent.querySelectorAll("[data-part]")];
  /**
   * @template {keyof HTMLElementTagNameMap} [Tag="div"]
   * @param {string} name
   * @param {Tag} [_tag] only for its type
   */
  return (name, _tag) =>
    /** @type {HTMLElementTagNameMap[Tag]} */ (parts.find((each) => each.matches(`[data-part=${name}]`)));
}

/**
 * @param {string[]} header
 * @param {(Node | string)[][]} rows
 */
export function table(header, rows) {
  const head = element("tr", {}, ...header.map((name) => element("th", { scope: "col" }, name)));
  const body = rows.map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
}

/**
 * Lets a key press the button that names it in `data-key`.
 * @param {Element} parent
 * @param {AbortSignal} signal
 */
export function bindKeys(parent, signal) {
  /** @param {KeyboardEvent} event */
  function press(event) {
    const buttons = [...parent.querySelectorAll("button")];
    const button = buttons.find((each) => each.dataset.key?.toLowerCase() === event.key.toLowerCase());
    if (!button || button.disabled || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (event.type === "keydown" && !event.repeat) button.click();
  }
  document.addEventListener("keydown", press, { signal });
  document.addEventListener("keyup", press, { signal }); // or Space would press the focused one too
}

/**
 * Resolves with the first of the buttons that is pressed.
 * @param {HTMLElement[]} buttons
 * @returns {Promise<HTMLElement>}
 */
export function pressed(...buttons) {
  return new Promise((resolve) => {
    for (const button of buttons) button.onclick = () => resolve(button);
  });
}

/** @param {unknown} [problem] none clears the last one */
export function showProblem(problem) {
  const banner = /** @type {HTMLElement} */ (document.getElementById("problem"));
  const text = problem instanceof Error ? problem.message : String(problem ?? "");
  banner.textContent = text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.]$/, "$&.");
  banner.hidden = !text;
}

/** @param {number} seconds */
export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

/**
 * @param {number} count
 * @param {string} one
 */
export function counted(count, one, many = `${one}s`) {
  return `${count} ${count === 1 ? one : many}`;
}
