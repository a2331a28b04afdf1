// The report's tables, as the server made them.

import { get } from "./api.js";
import { element, table } from "./dom.js";

/** @param {HTMLElement} root */
export async function showReport(root) {
  root.replaceChildren(element("p", { className: "hint narrow report" }, "Counting…"));
  /** @type {Table[]} */
  const tables = await get("report");
  const cards = tables.map(({ title, header, rows, note }) =>
    element(
      "section",
      { className: "card narrow report" },
      element("h2", {}, title),
      rows.length ? table(header, rows) : "",
      element("p", { className: "hint" }, note),
    ),
  );
  root.replaceChildren(...cards);
}
