// Marking the reference plane and the axis, which make the slices of all cases correspond.

import { call, coalesced } from "../api.js";
import { caseWithImage, choose } from "../app.js";
import { CHOSEN, MARK, RESULT } from "../colours.js";
import { contrastKey, contrastSection } from "../contrast.js";
import {
  aside,
  box,
  brief,
  button,
  checkbox,
  clamp,
  counted,
  element,
  field,
  follow,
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
import { History, work } from "../work.js";
import { settings } from "./settings.js";

/** @import { CaseWork, Marks, Point, Slice, View, Volume } from "../types.js" */

/** @type {{volume: Volume, saved: CaseWork} | undefined} */
let open;
/** The marks with every edit so far, saved or not. @type {Marks} */
let marks = { lines: [], axis: null };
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
const [lineList, planeText, axisText] = [box(""), element("p"), element("p")];
const earlier = button("Bring back the earlier marks", () =>
  history.commit(open?.saved.replaced_marks.at(-1) ?? marks),
);
const onward = button("Landmark the slices", () => choose({ view: "Landmark", slice: "0" }), {
  className: "primary",
});

/** @type {History<Marks>} */
const history = new History({
  key: () => open?.saved.id ?? "",
  now: () => marks,
  async save(state) {
    if (!open) return;
    marks = state;
    const own = open;
    own.saved = await work.save(own.saved.id, { marks: state });
    await refresh();
  },
});

const axis = () => Number(direction.value || 2);

/** Whether a line was drawn on the slice on show. @param {Point[]} ends */
const isHere = (ends) => ends.every((end) => open && voxelAt(open.volume, end)[axis()] === cursor[axis()]);

/** @param {SlicePane} pane @param {(saved: CaseWork) => object | string} at Where the slice is, or why there is none. */
function updater(pane, at) {
  let shown = "";
  return coalesced(async () => {
    if (!open) return;
    const place = at(open.saved);
    const request = {
      case: open.saved.id,
      at: place,
      equalise: equalised.input.checked,
      reference: pane !== reference,
    };
    const state = JSON.stringify([request, open.saved.revision]);
    if (state !== shown) pane.show(typeof place === "string" ? place : await call("slice", request));
    shown = state;
    pane.redraw();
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
  const { volume, saved } = open;
  scan.caption.textContent = `${sliceName(volume, axis())} ${cursor[axis()] + 1} of ${volume.size[axis()]}`;
  [reference, first, last].forEach(
    (pane, k) => (pane.caption.textContent = ["Reference plane", "First new slice", "Last new slice"][k]),
  );
  await Promise.all(updates.map((update) => update()));
  describe(saved, volume);
}

/** @param {CaseWork} saved @param {Volume} volume */
function describe({ reference: plane, orientation, lacks, slices, replaced_marks }, volume) {
  const row = (/** @type {Point[]} */ ends, /** @type {number} */ line) => {
    const [from, to] = ends.map((end) => voxelAt(volume, end));
    const across = [axis(), 2, 1, 0].find((k) => from[k] === to[k]) ?? axis();
    const visit = () => (([direction.value, cursor] = [`${across}`, from]), refresh());
    const remove = () => history.commit({ ...marks, lines: marks.lines.toSpliced(line, 1) });
    const name = `Line ${line + 1}: ${sliceName(volume, across).toLowerCase()} ${from[across] + 1}`;
    return box(
      "row",
      button(name, visit),
      button("Remove", remove, { ariaLabel: `Remove line ${line + 1}`, className: "faint" }),
    );
  };
  lineList.replaceChildren(...marks.lines.map(row));
  const trouble = lacks ? `${lacks[0].toUpperCase()}${lacks.slice(1)}.` : "";
  const fit =
    plane &&
    `The plane fits ${counted(marks.lines.length, "line")} within ${brief(+plane.residual.toFixed(2))} ${scan.unit}.`;
  Object.assign(planeText, {
    textContent: fit ?? (marks.lines.length > 1 ? trouble : ""),
    className: plane ? "good" : "draft",
  });
  const length =
    orientation &&
    `The axis is ${brief(distance(orientation.ends[0], orientation.ends[1]))} ${scan.unit} long.`;
  Object.assign(axisText, {
    textContent: length ?? (plane && marks.axis ? trouble : ""),
    className: orientation ? "good" : "draft",
  });
  earlier.hidden = !replaced_marks.length;
  onward.disabled = !orientation;
  if (slices.some(({ accepted }) => accepted))
    hint("Moving a mark turns this case's accepted outlines into drafts. Undo brings them back.");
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
  const lines = held && held.line !== "axis" ? marks.lines.toSpliced(held.line, 1, held.ends) : marks.lines;
  lines.forEach((ends, line) => isHere(ends) && drawArrow(scan, slice, ends, MARK, [`${line + 1}`, ""]));
};

reference.overlay = (slice) => {
  reference.stroke(
    marks.lines.map((ends) => ends.map((end) => toSlice(slice, end))),
    MARK,
    { width: 1 },
  );
  const { slices = [], orientation } = open?.saved ?? {};
  const planes = held ? [] : slices.flatMap(({ plane }) => plane ?? []);
  const reach = 0.7 * (orientation?.reach ?? 0);
  reference.stroke(
    planes.map(({ origin, x }) => [-reach, reach].map((far) => toSlice(slice, add(origin, x, far)))),
    `${RESULT}90`,
    { width: 1 },
  );
  const ends = held?.line === "axis" ? held.ends : marks.axis;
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
    const [start, id] = [toWorld(slice, point), open?.saved.id];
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
      if (!drawn || id !== open?.saved.id || distance(drawn[0], drawn[1]) * pane.scale < 8) return;
      history.commit(
        line === "axis"
          ? { ...marks, axis: drawn }
          : { ...marks, lines: marks.lines.toSpliced(line, 1, drawn) },
      );
    });
  };
}

// A slice has one line, so a new one there replaces the old.
const linesHere = () => [...marks.lines.entries()].filter(([, ends]) => isHere(ends));
editLines(scan, linesHere, () => linesHere().at(0)?.[0] ?? marks.lines.length);
editLines(
  reference,
  () => (marks.axis ? [["axis", marks.axis]] : []),
  () => "axis",
);

/** @param {number} steps */
function scroll(steps) {
  if (open) cursor = cursor.with(axis(), clamp(cursor[axis()] + steps, 0, open.volume.size[axis()] - 1));
  return refresh();
}
scan.onScroll = scroll;

const removeLine = () =>
  linesHere().length && history.commit({ ...marks, lines: marks.lines.filter((ends) => !isHere(ends)) });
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
    section(
      "3. The new slices",
      slicing.slices,
      box("row", onward),
      box("row", button("Undo", history.undo), button("Redo", history.redo), earlier),
    ),
    contrastSection(box("row", equalised.label)),
  ],
  keys: [
    ...sliceKeys(scroll),
    { keys: ["Delete", "Backspace"], does: "Remove this slice's line", act: removeLine },
    { keys: ["Enter"], does: "Landmark the slices", act: () => onward.click() },
    ...history.keys,
    { keys: ["e"], does: "Equalise the histogram", act: () => equalised.input.click() },
    contrastKey,
    ...zoomKeys(panes),
  ],
  mouse: [["Drag", "Draw a line or the axis, or move an end"], ...SLICE_MOUSE],
  async show() {
    const id = caseWithImage();
    const isNew = open?.saved.id !== id;
    const [volume] = await Promise.all([isNew || !open ? openVolume(id) : open.volume, slicing.read()]);
    const saved = await work.read(id);
    [open, marks] = [{ volume, saved }, saved.marks];
    setOptions(
      direction,
      [2, 1, 0].map((k) => [`${k}`, `${sliceName(volume, k).toLowerCase()} slices`]),
    );
    if (isNew) cursor = marks.lines.length ? voxelAt(volume, marks.lines[0][0]) : middleOf(volume);
    await refresh();
  },
};
