// Loading and saving one outline as an ordinary landmark file.

import { call } from "../api.js";
import { box, button, element, select } from "../dom.js";

/** @import { Outline } from "../types.js" */

const MOST_BYTES = 2e6;

/**
 * @param {() => {case: string, slice: number}} where
 * @param {() => Outline} outline
 * @param {(outline: Outline) => unknown} loaded
 */
export function pointFiles(where, outline, loaded) {
  const picker = element("input", { type: "file", hidden: true, ariaLabel: "A landmark file" });
  picker.onchange = async () => {
    const [file, place] = [picker.files?.[0], where()];
    picker.value = "";
    if (!file) return;
    if (file.size > MOST_BYTES)
      throw new Error(`${file.name} is over 2 MB, which is too much for one outline`);
    const bytes = [...new Uint8Array(await file.arrayBuffer())];
    const read = await call("read_points", { ...place, name: file.name, bytes });
    if (JSON.stringify(place) === JSON.stringify(where())) await loaded(read);
  };
  const format = select(
    ["csv", "mrk.json", "particles"].map((ending) => [ending, `.${ending}`]),
    () => {},
  );
  format.ariaLabel = "The format to save in";
  const save = async () => {
    const place = where();
    const name = `${place.case}.slice${place.slice + 1}.${format.value}`;
    const { text } = await call("write_points", { ...place, name, outline: outline() });
    const href = URL.createObjectURL(new Blob([text]));
    element("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  };
  return box(
    "row",
    button("Load…", () => picker.click()),
    button("Save as", save),
    format,
    picker,
  );
}
