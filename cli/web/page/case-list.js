// The list of cases, with how far each is.

import { choose, chosen, standing, studio } from "./app.js";
import { byId, element } from "./dom.js";

/** @import { Listed, View } from "./types.js" */

const rows = new Map(
  studio.cases.map(({ id }) => {
    const properties = { role: "option", onclick: () => choose({ case: id }) };
    return [id, element("div", properties, element("span", {}, id), element("span"))];
  }),
);
let order = [...rows.keys()];
/** @type {HTMLElement | undefined} */
let marked;

/** @returns {Listed[]} */
function byOutlines() {
  return studio.cases.map(({ id }) => {
    const { slices = [], lacks, is_faulty } = standing.cases.get(id) ?? {};
    const good = slices.filter((state) => state === "good").length;
    if (is_faulty) return { id, badge: "!", className: "bad", title: lacks ?? "" };
    if (lacks === null) return { id, badge: "✓", className: "good", title: "finished" };
    const badge = slices.length > 1 ? `${good}/${slices.length}` : slices[0] === "keys" ? "keys" : "";
    return { id, badge, className: "draft", title: lacks ?? "" };
  });
}

/** @param {View} view */
export function showCases(view) {
  const listed = view.list?.() ?? byOutlines();
  order = listed.map(({ id }) => id);
  const current = view.showsCase?.() === false ? undefined : rows.get(chosen.case?.id ?? "");
  const list = byId("cases");
  listed.forEach(({ id, badge, className, title }, at) => {
    const row = /** @type {HTMLElement} */ (rows.get(id));
    Object.assign(row, { title, ariaSelected: `${row === current}` });
    Object.assign(row.children[1], { textContent: badge, className });
    if (list.children[at] !== row) list.insertBefore(row, list.children[at] ?? null);
  });
  while (list.children.length > listed.length) list.lastChild?.remove();
  if (current !== marked) current?.scrollIntoView({ block: "nearest" });
  marked = current;
}

/** Chooses a case before or after the chosen one in the list. @param {number} steps */
export function stepCase(steps) {
  const next = order[order.indexOf(chosen.case?.id ?? "") + steps];
  if (next !== undefined) choose({ case: next });
}
