// The controls for what all cases share: the number of slices, their points, and their groups.

import { chosen } from "../app.js";
import { box, field, put, textField, wholeNumber } from "../dom.js";
import { say } from "../frame.js";
import { work } from "../work.js";

/** @import { Settings } from "../types.js" */

/** @type {{part: "settings"}} */
export const SETTINGS = { part: "settings" };

/** Groups of slices from text such as `1-3, 4-9`. @param {string} text */
function parseGroups(text) {
  return text
    .split(/[,;]/)
    .filter((group) => group.trim())
    .map((group) => {
      const runs = group
        .trim()
        .replace(/\s*[-–]\s*/g, "-")
        .split(/[\s+]+/);
      return runs.flatMap((run) => {
        const [, from, to = from] = /^(\d{1,3})(?:-(\d{1,3}))?$/.exec(run) ?? [];
        if (!(+from >= 1 && +to >= +from))
          throw new Error(`“${run}” is no range of slices. Write groups as in 1-3, 4-9`);
        return Array.from({ length: +to - +from + 1 }, (_, k) => +from - 1 + k);
      });
    });
}

/** @param {number[]} group */
function groupText(group) {
  const isRun = group.length > 1 && group.every((slice, k) => slice === group[0] + k);
  return isRun ? `${group[0] + 1}-${group[0] + group.length}` : group.map((slice) => slice + 1).join("+");
}

/**
 * The server works out the new settings from its own.
 * @param {string} name @param {object} request @param {Partial<Settings>} fields What to show until it has.
 */
const change = (name, request, fields) => work.commit(name, { target: SETTINGS, request, fields });

export function settings() {
  const points = () => work.value(SETTINGS)?.points ?? [];
  const slice = () => Math.min(chosen.slice, points().length - 1);
  const count = wholeNumber(1, 200, (slices) =>
    change("Change the number of slices", { slices }, { points: Array(slices).fill(Math.max(...points())) }),
  );
  const most = wholeNumber(3, 2000, (widest) =>
    change("Change the numbers of points", { widest }, { points: points().map(() => widest) }),
  );
  const own = wholeNumber(3, 2000, (number) =>
    change(
      "Change the number of points",
      { points: [slice(), number] },
      { points: points().with(slice(), number) },
    ),
  );
  const shared = textField((text) => {
    try {
      const groups = parseGroups(text);
      return change("Change the groups", { groups }, { groups });
    } catch (error) {
      draw();
      return say(error);
    }
  });
  shared.placeholder = "1-3, 4-9";

  function draw() {
    const now = work.value(SETTINGS);
    if (!now) return;
    put(count, now.points.length);
    put(most, Math.max(...now.points));
    put(own, now.points[slice()]);
    put(shared, now.groups.map(groupText).join(", "));
  }
  return {
    slices: box("", field("Slices in every case", count), field("Points on the widest slice", most)),
    points: field("Points, in every case", own),
    groups: field("Slices that share a model", shared),
    draw,
  };
}
