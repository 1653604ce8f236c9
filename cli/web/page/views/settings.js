// The controls for what all cases share: the number of slices, their points, and their groups.

import { call } from "../api.js";
import { choose, chosen } from "../app.js";
import { box, element, field, wholeNumber } from "../dom.js";
import { work } from "../work.js";

/** @import { Settings } from "../types.js" */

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

export function settings() {
  /** @type {Settings} */
  let saved = { revision: 0, settings: { points: [], groups: [] } };
  const slice = () => Math.min(chosen.slice, saved.settings.points.length - 1);
  /** @param {() => object} change */
  const save = async (change) => {
    try {
      await call("save_settings", { revision: saved.revision, change: change() });
      await work.survey();
    } finally {
      choose({});
    }
  };
  /** @type {() => unknown} */
  const taper = () => {
    const hasWork = [...work.standing.values()].some(({ slices }) => slices.includes("good"));
    const isNewCount = count.valueAsNumber !== saved.settings.points.length;
    const drafts = isNewCount
      ? " Accepted outlines become drafts, until the number of slices is changed back."
      : "";
    if (hasWork && !confirm(`This sets the points of every slice anew, in every case.${drafts}`))
      return choose({});
    return save(() => ({ tapered: [count.valueAsNumber, most.valueAsNumber] }));
  };
  const [count, most] = [wholeNumber(1, 200, taper), wholeNumber(3, 2000, taper)];
  const own = wholeNumber(3, 2000, (points) =>
    save(() => ({ to: { ...saved.settings, points: saved.settings.points.with(slice(), points) } })),
  );
  const groups = element("input", { type: "text", placeholder: "1-3, 4-9" });
  groups.onchange = () => save(() => ({ to: { ...saved.settings, groups: parseGroups(groups.value) } }));
  return {
    slices: box("", field("Slices in every case", count), field("Points on the widest slice", most)),
    points: field("Points, in every case", own),
    groups: field("Slices that share a model", groups),
    async read() {
      saved = await call("settings");
      const { points } = saved.settings;
      [count.valueAsNumber, most.valueAsNumber, own.valueAsNumber] = [
        points.length,
        Math.max(...points),
        points[slice()],
      ];
      groups.value = saved.settings.groups.map(groupText).join(", ");
    },
  };
}
