// This tab's steps to undo and to redo, over all cases and views. A reload keeps them, and so does a new start of
// the studio on the same port.

import { studio } from "./app.js";
import { counted } from "./dom.js";

/** @import { Edit, Step } from "./types.js" */

const MOST_STEPS = 200;
const KEY = `history ${studio.work_folder}`;

/** The latest of each is last. The future also holds edits that were never saved.
 * @type {{past: Step[], future: (Step | Edit)[]}} */
export const steps = { past: [], future: [] };

/** Takes up the steps that the last page in this tab left. Gives what to say, if some of its edits were not saved. */
export function recall() {
  // A browser may have no storage, or no room in it. The steps then last until a reload.
  try {
    const { unsaved, ...kept } = JSON.parse(sessionStorage.getItem(KEY) ?? "{}");
    Object.assign(steps, kept);
    sessionStorage.removeItem(KEY);
    return unsaved
      ? `This page was left with ${counted(unsaved, "edit")} not saved. Redo makes each again`
      : "";
  } catch (error) {
    console.warn(error);
    return "";
  }
}

/** Leaves the steps for the next page in this tab, with the `unsaved` edits as the next to redo. @param {Edit[]} unsaved */
export function leave(unsaved) {
  const past = steps.past.slice(-MOST_STEPS);
  const future = [...steps.future.slice(-MOST_STEPS), ...unsaved.toReversed()];
  sessionStorage.setItem(KEY, JSON.stringify({ past, future, unsaved: unsaved.length }));
}
