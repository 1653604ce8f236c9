// The state that every view is drawn from: what is chosen, and how the files stand. The work itself is in work.js.
// The address holds the choices, so a reload keeps them.

import { call } from "./api.js";
import { box, button, field, select, setOptions } from "./dom.js";
import { Empty, busy, cover } from "./frame.js";

/** @import { ModelChoice, Routes, Stamps, Standing } from "./types.js" */

/** How far each case is, as the server last said. */
export const standing = {
  /** @type {Stamps} */
  stamps: { all: "", data: "", export: null },
  /** @type {Map<string, Standing>} */
  cases: new Map(),
  /** @type {Routes["standing"]["surfaces"]} */
  surfaces: null,
};
/** Whether the server answered when it was last asked. */
let isReachable = true;

/** Asks how the files stand, and says whether a view may have something else to show. */
export async function survey() {
  const reply = await call("standing", { seen: standing.stamps.all }).catch(() => undefined);
  const isBack = Boolean(reply) && !isReachable;
  isReachable = Boolean(reply);
  if (!reply?.cases) return isBack;
  Object.assign(standing, reply, { cases: new Map(reply.cases.map((entry) => [entry.id, entry])) });
  return true;
}

export const [studio] = await busy("Opening", Promise.all([call("studio"), survey()])).catch((error) => {
  cover(error);
  throw error;
});

/** Fires `change` when anything in the state has. */
export const state = new EventTarget();
export const announce = () => void state.dispatchEvent(new Event("change"));
const address = new URLSearchParams(location.hash.slice(1));

/** An empty value is no choice. @param {Record<string, string>} changes */
export function choose(changes) {
  // Modes shows the case that was chosen last, in whichever view, until a slider is moved.
  for (const [name, value] of Object.entries("case" in changes ? { shape: "case", ...changes } : changes)) {
    if (value) address.set(name, value);
    else address.delete(name);
  }
  history.replaceState(null, "", `#${address}`);
  announce();
}

/** Each a source of a model, and its name. @returns {[string, string][]} */
function sources() {
  /** @type {[unknown, string, string][]} */
  const all = [
    [studio.model_file, "file", studio.model_file ?? ""],
    [studio.has_shapes, "shapes", "the data set's shapes"],
    [standing.stamps.export, "landmarks", "the exported landmarks"],
  ];
  return all.filter(([exists]) => exists).map(([, source, name]) => [source, name]);
}

export const chosen = {
  /** @param {string} name */
  get: (name) => address.get(name) ?? "",
  get view() {
    return address.get("view") ?? (sources().length ? "Modes" : "Viewer");
  },
  get case() {
    return studio.cases.find(({ id }) => id === address.get("case")) ?? studio.cases.at(0);
  },
  get slice() {
    return Math.max(0, parseInt(address.get("slice") ?? "") || 0);
  },
  /** @returns {ModelChoice | undefined} */
  get model() {
    const [source] = sources().find(([source]) => source === address.get("source")) ?? sources().at(0) ?? [];
    return source ? { source, kind: (source !== "file" && address.get("kind")) || null } : undefined;
  },
  /** Where the user is, which undoing an edit goes back to. @returns {Record<string, string>} */
  get place() {
    const own = ["slice", "blank", "landmark"].map((name) => [name, this.get(name)]);
    return { view: this.view, case: this.case?.id ?? "", ...Object.fromEntries(own) };
  },
};

/** It changes with the files that the chosen model is made from. */
export function modelStamp() {
  return [standing.stamps.data, chosen.model?.source === "landmarks" && standing.stamps.export];
}

/** The chosen model. Throws if there is none. */
export function modelOrEmpty() {
  if (chosen.model) return chosen.model;
  throw new Empty(
    "There is no model yet",
    "These images have no shapes. Landmark at least two of them and export, or open the studio with --model.",
    button("Start landmarking", () => choose({ view: studio.dimension === 3 ? "Orient" : "Landmark" }), {
      className: "primary",
    }),
  );
}

/** The chosen case's id. Throws if there is no image of it to show. */
export function caseWithImage() {
  const entry = chosen.case;
  if (!entry) {
    throw new Empty(
      "No data set is open",
      "To see images beside this model, run: shapefit studio DATA --model MODEL",
    );
  }
  if (!entry.has_image) {
    throw new Empty(
      `${entry.id} has no image`,
      "Open a folder of images, a folder with images/ and labels/, or a manifest with an image column.",
    );
  }
  return entry.id;
}

/** The controls that choose a model. */
export function modelControls() {
  const source = select([], () => choose({ source: source.value }));
  /** @type {[string, string][]} */
  const kinds = [
    ["", "as build chooses"],
    ["pdm", "PDM"],
    ["ddm", "DDM"],
    ["hybrid", "hybrid"],
  ];
  const kind = select(kinds, () => choose({ kind: kind.value }));
  const rows = [field("Model from", source), field("Kind", kind)];
  state.addEventListener("change", () => {
    const { model } = chosen;
    setOptions(source, sources());
    [source.value, kind.value] = [model?.source ?? "", model?.kind ?? ""];
    [rows[0].hidden, rows[1].hidden] = [!model, !model || model.source === "file"];
  });
  return box("", ...rows);
}
