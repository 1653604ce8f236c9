// What an export on disk holds, as far as that is still true of the work.

import { aside, counted, element } from "../dom.js";

/** @import { Freshness } from "../types.js" */

const MOST_NAMED = 30;

/** As one word for a shell, whatever is in it. @param {string} path */
export const quoted = (path) =>
  /^[\w./:\\][\w./:\\-]*$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;

/** @param {string[]} ids */
export const named = (ids) =>
  `${ids.slice(0, MOST_NAMED).join(", ")}${ids.length > MOST_NAMED ? ` and ${ids.length - MOST_NAMED} more` : ""}`;

/**
 * Each paragraph's class and text.
 * @param {Freshness} freshness
 * @param {{exported: number, leftOut: string[], warning?: string, commands: (manifest: string) => string[]}} contents
 * @returns {string[][]}
 */
export function report({ manifest, is_current }, { exported, leftOut, warning = "", commands }) {
  if (!manifest) return [];
  if (!is_current) return [["draft", "The export is out of date: the work or the data has changed since."]];
  const rest = leftOut.length ? `, and left out ${leftOut.length} unfinished: ${named(leftOut)}` : "";
  return [
    ["good", `Exported ${counted(exported, "case")}${rest}.`],
    ["draft", warning],
    ["faint", "To go on from it:"],
    ...commands(manifest).map((command) => ["code", command]),
  ];
}

/** @param {string[]} line */
export const paragraph = ([className, text]) =>
  className === "code" ? element("code", {}, text) : Object.assign(aside(text), { className });
