// Small synthetic images and meshes, as the bytes of their files.

/** An NRRD file of floats, with `size` voxels, each from its index. `more` is further lines of its header. */
function nrrd(size, value, more = "") {
  const voxel = (_, at) =>
    value(at % size[0], Math.floor(at / size[0]) % size[1], Math.floor(at / size[0] / size[1]), at);
  const fields = `type: float\ndimension: ${size.length}\nsizes: ${size.join(" ")}\nendian: little\nencoding: raw`;
  const voxels = Float32Array.from({ length: size.reduce((a, b) => a * b) }, voxel);
  return Buffer.concat([Buffer.from(`NRRD0004\n${fields}\n${more}\n`), Buffer.from(voxels.buffer)]);
}

/** The grey at a distance outside a bright object, with some texture. */
const grey = (outside, at) => 40 + ((at * 7919) % 23) + 150 / (1 + Math.exp(outside));

/** How far a pixel lies outside an ellipse about (48, 48). */
const beyond = (x, y, radius, stretch) => Math.hypot((x - 48) / stretch, y - 48) - radius;

/** A picture of a bright disc, which is `stretch` times as wide as it is high. */
export const disc = (radius, stretch = 1) =>
  nrrd([96, 96], (x, y, _, at) => grey(beyond(x, y, radius, stretch), at));

export const discMask = (radius, stretch = 1) =>
  nrrd([96, 96], (x, y) => +(beyond(x, y, radius, stretch) < 0));

/** A point on the circle of a disc. */
export const around = (radius, turns) => [
  48 + radius * Math.cos(2 * Math.PI * turns),
  48 + radius * Math.sin(2 * Math.PI * turns),
];

/** A volume of a bright rod of radius 9, along z through (20, 20). */
export const rod = () => nrrd([40, 40, 40], (x, y, _, at) => grey(Math.hypot(x - 20, y - 20) - 9, at));

/** A mask in mm of three balls in a row, labelled 1, 2 and 5. The first has this radius. */
export function balls(radius) {
  const label = (x, y, z) => {
    const inside = (centre, own) => Math.hypot(x - centre, y - 14, z - 14) < own;
    return inside(12, radius) ? 1 : inside(30, 6) ? 2 : inside(43, 4) ? 5 : 0;
  };
  return nrrd([52, 28, 28], label, 'spacings: 1 1 1\nunits: "mm" "mm" "mm"\n');
}

/** The y of a sheet over the square from -20 to 20 in x and z: a dome, with a `peak` and a lesser hill on it. */
export function relief(x, z, peak) {
  const hill = (cx, cz, width) => Math.exp(-((x - cx) ** 2 + (z - cz) ** 2) / width ** 2);
  return 0.015 * x * x + 0.006 * z * z - peak * hill(-8, 7, 6) - 5 * hill(9, -6, 5) - 3 * hill(7, 10, 3);
}

/** An OBJ file of an open sheet, of 2 × `steps`² triangles. `place` gives the point over an x and a z. */
export function sheet(steps, place) {
  const lines = [];
  for (let row = 0; row <= steps; row++) {
    for (let column = 0; column <= steps; column++) {
      lines.push(`v ${place((40 * column) / steps - 20, (40 * row) / steps - 20).join(" ")}`);
      const at = row * (steps + 1) + column + 1;
      const above = at - steps - 1;
      if (row && column) lines.push(`f ${above - 1} ${above} ${at}`, `f ${above - 1} ${at} ${at - 1}`);
    }
  }
  return `${lines.join("\n")}\n`;
}
