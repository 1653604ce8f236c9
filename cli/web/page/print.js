// A pane's picture for a journal: on white, with its caption and colour scale, at a stated size.

import { download, element } from "./dom.js";

/** @import { Scale } from "./colour-bar.js" */
/** @import { Pane } from "./pane.js" */

/** A pane's text is 12 pixels high, which this makes 8 points. */
const PIXELS_AN_INCH = 108;
const [MARGIN, LINE, BAR] = [14, 16, 10];
/** Where a PNG file's first chunk ends. */
const HEADER_END = 33;

/**
 * @param {Pane} pane
 * @param {{name: string, caption: string, scale: Scale, millimetres: number, dpi: number}} picture
 */
export async function savePicture(pane, { name, caption, scale, millimetres, dpi }) {
  const [inches, fineness] = [millimetres / 25.4, dpi / PIXELS_AN_INCH];
  const width = inches * PIXELS_AN_INCH;
  const height = (width * pane.size[1]) / pane.size[0];
  const canvas = element("canvas");
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { font } = Object.assign(context, { font: pane.context.font });
  const lines = wrapped(context, caption, width - 2 * MARGIN);
  const top = height + LINE * lines.length + BAR;
  Object.assign(canvas, {
    width: Math.round(inches * dpi),
    height: Math.round((top + BAR + 2 * LINE) * fineness),
  });
  Object.assign(context, { fillStyle: "#fff" }).fillRect(0, 0, canvas.width, canvas.height);
  context.scale(fineness, fineness);
  context.save();
  pane.print(context, [width, height], fineness);
  context.restore();

  Object.assign(context, { font, fillStyle: "#000" });
  lines.forEach((line, k) => context.fillText(line, MARGIN, height + LINE * (k + 1)));
  scale.labels.forEach((label, k) => {
    context.textAlign = k ? "right" : "left";
    context.fillText(label, k ? width - MARGIN : MARGIN, top + BAR + LINE);
  });
  const ramp = context.createLinearGradient(MARGIN, 0, width - MARGIN, 0);
  scale.colours.forEach((colour, k) => ramp.addColorStop(k / (scale.colours.length - 1), colour));
  Object.assign(context, { fillStyle: ramp }).fillRect(MARGIN, top, width - 2 * MARGIN, BAR);

  /** @type {Blob | null} */
  const png = await new Promise((done) => canvas.toBlob(done));
  if (!png) throw new Error("the browser cannot make a picture of this size");
  download(name, new Blob([png.slice(0, HEADER_END), resolution(dpi), png.slice(HEADER_END)]));
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} width */
function wrapped(context, text, width) {
  const [first, ...words] = text.split(" ");
  const lines = [first];
  for (const word of words) {
    const longer = `${lines.at(-1)} ${word}`;
    if (context.measureText(longer).width > width) lines.push(word);
    else lines[lines.length - 1] = longer;
  }
  return lines;
}

/** The chunk of a PNG file that gives its size on paper. A canvas writes none. @param {number} dpi */
function resolution(dpi) {
  const chunk = new Uint8Array(21);
  const fields = new DataView(chunk.buffer);
  fields.setUint32(0, 9);
  chunk.set(new TextEncoder().encode("pHYs"), 4);
  for (const at of [8, 12]) fields.setUint32(at, Math.round(dpi / 0.0254));
  // The unit is the metre.
  chunk[16] = 1;
  let crc = ~0;
  for (const byte of chunk.subarray(4, 17)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  fields.setInt32(17, ~crc);
  return chunk;
}
