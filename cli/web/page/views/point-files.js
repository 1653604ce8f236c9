// Loading points from an ordinary landmark file, and saving an outline as one.

import { Failure, call } from "../api.js";
import { box, button, download, element, select } from "../dom.js";

/** @import { Outline } from "../types.js" */

const MOST_BYTES = 2e6;

/**
 * A button that asks for a landmark file, and the hidden field that it needs.
 * @param {(file: {name: string, bytes: number[]}) => unknown} picked
 */
export function loadButton(picked) {
  const picker = element("input", { type: "file", hidden: true, ariaLabel: "A landmark file" });
  picker.onchange = async () => {
    const file = picker.files?.[0];
    picker.value = "";
    if (!file) return;
    if (file.size > MOST_BYTES)
      throw new Failure(`${file.name} is over 2 MB, which is too much for one case's points`);
    await picked({ name: file.name, bytes: [...new Uint8Array(await file.arrayBuffer())] });
  };
  return [button("Load…", () => picker.click()), picker];
}

/**
 * @param {() => {case: string, slice: number}} where
 * @param {() => Outline} outline
 * @param {(outline: Outline) => unknown} loaded
 */
export function pointFiles(where, outline, loaded) {
  const load = loadButton(async (file) => {
    const place = where();
    const read = await call("read_points", { ...place, ...file });
    if (JSON.stringify(place) === JSON.stringify(where())) await loaded(read);
  });
  const format = select(
    ["csv", "mrk.json", "particles"].map((ending) => [ending, `.${ending}`]),
    () => {},
  );
  format.ariaLabel = "The format to save in";
  const save = async () => {
    const place = where();
    const name = `${place.case}.slice${place.slice + 1}.${format.value}`;
    const { text } = await call("write_points", { ...place, name, outline: outline() });
    download(name, new Blob([text]));
  };
  return box("row", ...load, button("Save as", save), format);
}
