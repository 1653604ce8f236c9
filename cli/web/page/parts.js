// The parts of the work that an edit can change: which file holds each, and how it is read and saved.

/** @import { Part, Target, WorkFile } from "./types.js" */

/** @type {WorkFile} */
const OUTLINES = { read: "work", save: "edit", field: "edit" };

/** @type {Record<Target["part"], Part>} */
export const PARTS = {
  settings: {
    file: { read: "settings", save: "save_settings", field: "change" },
    value: ({ settings }) => settings,
    restore: (settings) => ({ to: settings }),
  },
  marks: {
    file: OUTLINES,
    value: ({ marks }) => marks,
    restore: (marks) => ({ marks }),
    dependants: (/** @type {import("./types.js").CaseWork} */ { slices }) =>
      slices.map(({ accepted }) => accepted),
  },
  slice: {
    file: OUTLINES,
    // Under other marks or another number of slices, the slice of this number is another one.
    value({ slices }, { slice = 0, plane }) {
      const own = slices[slice];
      return own && isSame(own.plane, plane) ? { accepted: own.accepted, draft: own.draft } : undefined;
    },
    restore: ({ accepted, draft }, { slice }) => ({ restore: [slice, accepted, draft] }),
  },
  scheme: {
    file: { read: "scheme", save: "save_scheme", field: "scheme" },
    value: ({ scheme }) => scheme,
    restore: (scheme) => scheme,
  },
  specimen: {
    file: { read: "specimen", save: "save_specimen", field: "placed" },
    value: ({ placed }) => placed,
    restore: (placed) => placed,
  },
};

/** Whether two values have the same contents. @param {unknown} a @param {unknown} b */
export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** A key for the file that holds a part. @param {Target} target */
export const fileOf = (target) => JSON.stringify([PARTS[target.part].file.read, target.case]);

/** A part, as a message names it. @param {Target} target */
export function nameOf({ part, case: id, slice = 0, plane }) {
  return id
    ? `${id}${plane ? `, slice ${slice + 1},` : ""} has`
    : `the ${part === "scheme" ? "landmarks" : part} have`;
}
