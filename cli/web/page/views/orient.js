// Marking the reference plane and the axis, which make the slices of all cases correspond.

import { coalesced, remembering } from "../api.js";
import { caseWithImage, choose, chosen, standing } from "../app.js";
import { CHOSEN, MARK, RESULT } from "../colours.js";
import { contrastKey, contrastSection } from "../contrast.js";
import {
  aside,
  box,
  button,
  checkbox,
  clamp,
  counted,
  element,
  field,
  fill,
  follow,
  measured,
  section,
  select,
  setOptions,
} from "../dom.js";
import { hint } from "../frame.js";
import { zoomKeys } from "../pane.js";
import { SlicePane } from "../slice-pane.js";
import { add, distance, least, toSlice, toWorld } from "../vectors.js";
import {
  RESLICED_ZOOM,
  SLICE_MOUSE,
  middleOf,
  openVolume,
  sliceKeys,
  sliceName,
  voxelAt,
} from "../volume.js";
import { work } from "../work.js";
import { SETTINGS, settings } from "./settings.js";

/** @import { CaseWork, Marks, Point, Slice, View, Volume } from "../types.js" */

/** The case whose image is on show. @type {{id: string, volume: Volume} | undefined} */
let open;
/** What is being dragged: a line by its number, or the axis. @type {{line: number | "axis", ends: Point[]} | undefined} */
let held;
let cursor = [0, 0, 0];

const [scan, reference, first, last] = [
  "The scan",
  "The reference plane",
  "The first slice",
  "The last slice",
].map((name, k) => new SlicePane(name, k < 2 ? 1 : RESLICED_ZOOM));
const panes = [scan, reference, first, last];
const direction = select([], refresh);
const equalised = checkbox("Equalise the histogram", false, refresh);
const [lineList, earlier, planeText, axisText] = [box(""), box(""), element("p"), element("p")];
const earlierSection = section(
  "Earlier marks",
  aside("The slices that were accepted under them come back too."),
  earlier,
);
const onward = button("Landmark the slices", () => choose({ view: "Landmark", slice: "0" }), {
  className: "primary",
});

/** @returns {{part: "marks", case: string}} */
const target = () => ({ part: "marks", case: open?.id ?? "" });
/** With every edit so far, saved or not. @returns {Marks} */
const marks = () => work.value(target()) ?? { lines: [], axis: null };

/** @param {string} name @param {Partial<Marks>} fields */
function edit(name, fields) {
  return open?.id === chosen.case?.id && work.commit(name, { target: target(), fields });
}

const axis = () => Number(direction.value || 2);

/** Whether a line was drawn on the slice on show. @param {Point[]} ends */
const isHere = (ends) => ends.every((end) => open && voxelAt(open.volume, end)[axis()] === cursor[axis()]);

/** @param {SlicePane} pane @param {(saved: CaseWork) => object | string} at Where the slice is, or why there is none. */
function updater(pane, at) {
  const cut = remembering("slice");
  return coalesced(async () => {
    const saved = work.file(target());
    if (!saved) return;
    const place = at(saved);
    const request = {
      case: saved.id,
      at: place,
      equalise: equalised.input.checked,
      reference: pane !== reference,
    };
    const stamp = [saved.marks, saved.slices.length, standing.stamps.data];
    pane.show(typeof place === "string" ? place : await cut(request, stamp));
  });
}

const updates = [
  updater(scan, () => ({ upright: [axis(), cursor[axis()]] })),
  updater(reference, (saved) =>
    saved.reference
      ? { reference: null }
      : "The reference plane appears here once there are lines on two slices.",
  ),
  updater(first, ({ slices }) => (slices.length ? { resliced: 0 } : "")),
  updater(last, ({ slices }) => (slices.length ? { resliced: slices.length - 1 } : "")),
];

async function refresh() {
  if (!open) return;
  const { volume } = open;
  scan.caption.textContent = `${sliceName(volume, axis())} ${cursor[axis()] + 1} of ${volume.size[axis()]}`;
  [reference, first, last].forEach(
    (pane, k) => (pane.caption.textContent = ["Reference plane", "First new slice", "Last new slice"][k]),
  );
  await Promise.all(updates.map((update) => update()));
  describe();
}

function describe() {
  slicing.draw();
  const saved = work.file(target());
  if (!open || !saved) return;
  const [{ volume }, { lines, axis: ends }] = [open, marks()];
  const { reference: plane, orientation, lacks, slices, replaced_marks, replaced_work } = saved;
  const places = lines.map((ends) => {
    const [from, to] = ends.map((end) => voxelAt(volume, end));
    const across = [axis(), 2, 1, 0].find((k) => from[k] === to[k]) ?? axis();
    return { from, across, slice: `${sliceName(volume, across).toLowerCase()} ${from[across] + 1}` };
  });
  fill(lineList, places, ({ from, across, slice }, line) => {
    const visit = () => (([direction.value, cursor] = [`${across}`, from]), refresh());
    const remove = () => edit("Remove a line", { lines: marks().lines.toSpliced(line, 1) });
    return box(
      "row",
      button(`Line ${line + 1}: ${slice}`, visit),
      button("Remove", remove, { ariaLabel: `Remove line ${line + 1}`, className: "faint" }),
    );
  });
  const sets = replaced_marks.map((old, k) => ({ old, ...replaced_work[k] }));
  fill(earlier, sets, ({ old, accepted, slices }, k) =>
    box(
      "row tight",
      box("field", `Set ${k + 1}: ${accepted} of ${counted(slices, "slice")}`),
      button("Bring back", () => edit("Bring back earlier marks", old), {
        ariaLabel: `Bring back marks ${k + 1}`,
      }),
    ),
  );
  const trouble = lacks ? `${lacks[0].toUpperCase()}${lacks.slice(1)}.` : "";
  const fit =
    plane &&
    `The plane fits ${counted(lines.length, "line")} within ${measured(+plane.residual.toFixed(2), scan.unit)}.`;
  Object.assign(planeText, {
    textContent: fit ?? (lines.length > 1 ? trouble : ""),
    className: plane ? "good" : "draft",
  });
  const length =
    orientation &&
    `The axis is ${measured(distance(orientation.ends[0], orientation.ends[1]), scan.unit)} long.`;
  Object.assign(axisText, {
    textContent: length ?? (plane && ends ? trouble : ""),
    className: orientation ? "good" : "draft",
  });
  earlierSection.hidden = !sets.length;
  [scan, reference].forEach((pane) => pane.redraw());
  onward.disabled = !orientation;
  if (slices.some(({ accepted }) => accepted))
    hint(
      "Other marks or another number of slices turn the accepted outlines into drafts, until you change back.",
    );
  else if (orientation)
    hint("Drag the end of a line or of the axis to adjust it. Enter goes on to the slices.");
  else
    hint(
      plane
        ? "Drag along the object on the reference plane, from one end to the other."
        : "Drag a line through the object where its reference plane crosses this slice. Then do so on other slices.",
    );
}

/** @param {SlicePane} pane @param {Slice} slice @param {Point[]} ends @param {string} colour @param {string[]} labels */
function drawArrow(pane, slice, ends, colour, labels) {
  const [from, to] = ends.map((end) => toSlice(slice, end).slice(0, 2));
  const [x, y] = add(from, to, -1).map((way) => (12 * way) / (pane.scale * distance(from, to) || 1));
  pane.stroke(
    [
      [from, to],
      [add(to, [x - y / 2, y + x / 2]), to, add(to, [x + y / 2, y - x / 2])],
    ],
    colour,
    { width: 2 },
  );
  [from, to].forEach((end, k) => pane.dot(end, colour, { label: labels[k] }));
}

const drawPlane = (/** @type {SlicePane} */ pane) =>
  pane.strokeCut(pane.slice?.reference, MARK, { width: 1, dashes: [5, 5] });

scan.overlay = (slice) => {
  drawPlane(scan);
  const lines =
    held && held.line !== "axis" ? marks().lines.toSpliced(held.line, 1, held.ends) : marks().lines;
  lines.forEach((ends, line) => isHere(ends) && drawArrow(scan, slice, ends, MARK, [`${line + 1}`, ""]));
};

reference.overlay = (slice) => {
  reference.stroke(
    marks().lines.map((ends) => ends.map((end) => toSlice(slice, end))),
    MARK,
    { width: 1 },
  );
  const { slices = [], orientation } = work.file(target()) ?? {};
  const planes = held ? [] : slices.flatMap(({ plane }) => plane ?? []);
  const reach = 0.7 * (orientation?.reach ?? 0);
  reference.stroke(
    planes.map(({ origin, x }) => [-reach, reach].map((far) => toSlice(slice, add(origin, x, far)))),
    `${RESULT}90`,
    { width: 1 },
  );
  const ends = held?.line === "axis" ? held.ends : marks().axis;
  if (ends) drawArrow(reference, slice, ends, CHOSEN, ["start", "end"]);
};

for (const pane of [first, last]) {
  pane.overlay = () => (drawPlane(pane), pane.dot([0, 0], CHOSEN, { radius: 2.5 }));
}

/**
 * Drags an end of one of `lines`, or else draws a new one.
 * @param {SlicePane} pane
 * @param {() => [number | "axis", Point[]][]} lines
 * @param {() => number | "axis"} fresh
 */
function editLines(pane, lines, fresh) {
  pane.onPress = (point, event, slice) => {
    const handles = lines().flatMap(([line, ends]) => [0, 1].map((end) => ({ line, ends, end })));
    const gaps = handles.map(({ ends, end }) => distance(point, toSlice(slice, ends[end])));
    const [start, id] = [toWorld(slice, point), open?.id];
    const { line, ends, end } = handles[least(gaps, 10 / pane.scale)] ?? {
      line: fresh(),
      ends: [start, start],
      end: 1,
    };
    const moved = (/** @type {PointerEvent} */ event) => {
      held = { line, ends: ends.with(end, toWorld(slice, pane.under(event))) };
      pane.redraw();
    };
    follow(event, moved, () => {
      const drawn = held?.ends;
      held = undefined;
      pane.redraw();
      if (!drawn || id !== open?.id || distance(drawn[0], drawn[1]) * pane.scale < 8) return;
      if (line === "axis") edit("Draw the axis", { axis: drawn });
      else edit("Draw a line", { lines: marks().lines.toSpliced(line, 1, drawn) });
    });
  };
}

// A slice has one line, so a new one there replaces the old.
const linesHere = () => [...marks().lines.entries()].filter(([, ends]) => isHere(ends));
editLines(scan, linesHere, () => linesHere().at(0)?.[0] ?? marks().lines.length);
editLines(
  reference,
  () => [marks().axis].flatMap((ends) => (ends ? [["axis", ends]] : [])),
  () => "axis",
);

/** @param {number} steps */
function scroll(steps) {
  if (open) cursor = cursor.with(axis(), clamp(cursor[axis()] + steps, 0, open.volume.size[axis()] - 1));
  return refresh();
}
scan.onScroll = scroll;

const removeLine = () =>
  linesHere().length && edit("Remove a line", { lines: marks().lines.filter((ends) => !isHere(ends)) });
const slicing = settings();

/** @type {View} */
export const orient = {
  name: "Orient",
  stage: box("panes four orient", ...panes.map(({ element }) => element)),
  panel: [
    section(
      "1. The reference plane",
      aside(
        "Choose a plane that every case has, such as that of its symmetry. Draw it on two or more slices, always from the same side of the object to the other.",
      ),
      field("Draw on", direction),
      lineList,
      planeText,
    ),
    section(
      "2. The axis",
      aside(
        "Draw it on the reference plane, from one end of the object to the other, the same way in every case.",
      ),
      axisText,
    ),
    section("3. The new slices", slicing.slices, box("row", onward)),
    earlierSection,
    contrastSection(box("row", equalised.label)),
  ],
  keys: [
    ...sliceKeys(scroll),
    { keys: ["Delete", "Backspace"], does: "Remove this slice's line", act: removeLine },
    { keys: ["Enter"], does: "Landmark the slices", act: () => onward.click() },
    { keys: ["e"], does: "Equalise the histogram", act: () => equalised.input.click() },
    contrastKey,
    ...zoomKeys(panes),
  ],
  mouse: [["Drag", "Draw a line or the axis, or move an end"], ...SLICE_MOUSE],
  draw: describe,
  async show() {
    const id = caseWithImage();
    const [volume] = await Promise.all([
      openVolume(id),
      work.load(SETTINGS),
      work.load({ part: "marks", case: id }),
    ]);
    const isNew = open?.id !== id;
    open = { id, volume };
    setOptions(
      direction,
      [2, 1, 0].map((k) => [`${k}`, `${sliceName(volume, k).toLowerCase()} slices`]),
    );
    const [line] = marks().lines;
    if (isNew) cursor = line ? voxelAt(volume, line[0]) : middleOf(volume);
    await refresh();
  },
};
