// What each colour means, in every view.

export const RESULT = "#ffc53d";
export const TRUTH = "#56d68b";
export const CHOSEN = "#ff6ad5";
export const MARK = "#4db8ff";
export const SURFACE = "#d9dde3";
export const FAINT = "#98a3b3";
/** Of the sagittal, the coronal and the axial slice. */
export const PLANES = ["#ffa057", "#b794ff", "#4dd8e6"];
/** From inwards to outwards. */
export const DISPLACEMENTS = ["#2166d1", "#7fb4ee", SURFACE, "#f2a07b", "#cf2e2e"];

/** @param {string} colour As #rrggbb. */
export function channels(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

/**
 * The red, green and blue of each value.
 * @param {Float32Array} values
 * @param {number} reach The value at each end of the scale.
 */
export function colourByDisplacement(values, reach) {
  const stops = DISPLACEMENTS.map(channels);
  const colours = new Uint8Array(3 * values.length);
  values.forEach((value, i) => {
    const place = 2 + Math.max(-2, Math.min(1.999, (2 * value) / reach || 0));
    const [low, high] = [stops[Math.floor(place)], stops[Math.floor(place) + 1]];
    for (let c = 0; c < 3; c++) colours[3 * i + c] = low[c] + (high[c] - low[c]) * (place % 1);
  });
  return colours;
}
