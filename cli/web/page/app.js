// What is chosen: the view, the case, the slice and the model. The address holds it, so a reload keeps it.

import { call } from "./api.js";
import { box, field, select, setOptions } from "./dom.js";
import { Empty, busy, cover } from "./frame.js";

export const studio = await busy("Opening", call("studio")).catch((error) => {
  cover(error);
  throw error;
});

/** Fires `change` when anything is chosen, and before it `case` if a case is. */
export const choices = new EventTarget();
const address = new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string>} changes */
export function choose(changes) {
  for (const [name, value] of Object.entries(changes)) address.set(name, value);
  history.replaceState(null, "", `#${address}`);
  if ("case" in changes) choices.dispatchEvent(new Event("case"));
  choices.dispatchEvent(new Event("change"));
}

/** Each a source of a model, and its name. @returns {[string, string][]} */
function sources() {
  /** @type {[unknown, string, string][]} */
  const all = [
    [studio.model_file, "file", studio.model_file ?? ""],
    [studio.has_shapes, "shapes", "the data set's shapes"],
    [studio.is_exported, "landmarks", "the exported landmarks"],
  ];
  return all.filter(([exists]) => exists).map(([, source, name]) => [source, name]);
}

export const chosen = {
  get view() {
    return address.get("view") ?? (sources().length ? "Modes" : "Viewer");
  },
  get case() {
    return studio.cases.find(({ id }) => id === address.get("case")) ?? studio.cases.at(0);
  },
  get slice() {
    return Math.max(0, parseInt(address.get("slice") ?? "") || 0);
  },
  /** @returns {import("./types.js").ModelChoice | undefined} */
  get model() {
    const [source] = sources().find(([source]) => source === address.get("source")) ?? sources().at(0) ?? [];
    return source ? { source, kind: (source !== "file" && address.get("kind")) || null } : undefined;
  },
};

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

/** @param {number} steps */
export function stepCase(steps) {
  const next = chosen.case && studio.cases[studio.cases.indexOf(chosen.case) + steps];
  if (next) choose({ case: next.id });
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
  choices.addEventListener("change", () => {
    const { model } = chosen;
    setOptions(source, sources());
    [source.value, kind.value] = [model?.source ?? "", model?.kind ?? ""];
    [rows[0].hidden, rows[1].hidden] = [!model, !model || model.source === "file"];
  });
  return box("", ...rows);
}
