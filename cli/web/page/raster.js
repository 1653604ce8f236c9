// A small z-buffer renderer. The studio often runs on remote desktops with no GPU, so it asks for none.

/** Vertices on the screen: x, y and the depth, in pixels; and red, green and blue. */
export const STRIDE = 6;

/** Rounding must not leave a pixel on an edge to neither of its triangles. */
const SEAM = 1e-5;

export class Raster {
  /** @param {number} width @param {number} height */
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.depths = new Float32Array(width * height);
  }

  /** @param {number[]} background */
  clear([red, green, blue]) {
    this.pixels.fill(0xff000000 | (blue << 16) | (green << 8) | red);
    this.depths.fill(Infinity);
  }

  /**
   * Only what is opaque hides what is drawn later.
   * @param {number} at @param {number} depth @param {number} red @param {number} green @param {number} blue
   * @param {number} opacity
   */
  #put(at, depth, red, green, blue, opacity) {
    if (depth >= this.depths[at]) return;
    if (opacity < 1) {
      const behind = this.pixels[at];
      red = red * opacity + (behind & 255) * (1 - opacity);
      green = green * opacity + ((behind >> 8) & 255) * (1 - opacity);
      blue = blue * opacity + ((behind >> 16) & 255) * (1 - opacity);
    } else {
      this.depths[at] = depth;
    }
    this.pixels[at] = 0xff000000 | (blue << 16) | (green << 8) | red;
  }

  /** Fills the triangles that face the viewer and, for a surface that `isOpen`, those that face away too.
   * @param {Float32Array} v @param {Uint32Array} cells @param {number} opacity @param {boolean} isOpen */
  triangles(v, cells, opacity, isOpen) {
    const { width, height } = this;
    for (let cell = 0; cell < cells.length; cell += 3) {
      const a = STRIDE * cells[cell],
        b = STRIDE * cells[cell + 1],
        c = STRIDE * cells[cell + 2];
      const x0 = v[a],
        y0 = v[a + 1],
        x1 = v[b] - x0,
        y1 = v[b + 1] - y0,
        x2 = v[c] - x0,
        y2 = v[c + 1] - y0;
      const area = x1 * y2 - x2 * y1;
      if (!(area < 0 || (isOpen && area > 0))) continue;
      const left = Math.max(0, Math.ceil(x0 + Math.min(0, x1, x2)));
      const right = Math.min(width - 1, Math.floor(x0 + Math.max(0, x1, x2)));
      const bottom = Math.min(height - 1, Math.floor(y0 + Math.max(0, y1, y2)));
      // The second and the third corner's weights are linear in x and y.
      const sx = y2 / area,
        sy = -x2 / area,
        tx = -y1 / area,
        ty = x1 / area;
      for (let y = Math.max(0, Math.ceil(y0 + Math.min(0, y1, y2))); y <= bottom; y++) {
        let s = sx * (left - x0) + sy * (y - y0),
          t = tx * (left - x0) + ty * (y - y0);
        for (let x = left; x <= right; x++, s += sx, t += tx) {
          const r = 1 - s - t;
          if (r < -SEAM || s < -SEAM || t < -SEAM) continue;
          this.#put(
            y * width + x,
            r * v[a + 2] + s * v[b + 2] + t * v[c + 2],
            r * v[a + 3] + s * v[b + 3] + t * v[c + 3],
            r * v[a + 4] + s * v[b + 4] + t * v[c + 4],
            r * v[a + 5] + s * v[b + 5] + t * v[c + 5],
            opacity,
          );
        }
      }
    }
  }

  /** @param {Float32Array} v @param {ArrayLike<number>} ends Two vertices a line. @param {number} opacity */
  lines(v, ends, opacity) {
    for (let line = 0; line < ends.length; line += 2) {
      const a = STRIDE * ends[line],
        b = STRIDE * ends[line + 1];
      const steps = Math.ceil(Math.max(Math.abs(v[b] - v[a]), Math.abs(v[b + 1] - v[a + 1]), 1));
      for (let step = 0; step <= steps; step++) {
        const t = step / steps;
        const x = Math.round(v[a] + t * (v[b] - v[a])),
          y = Math.round(v[a + 1] + t * (v[b + 1] - v[a + 1]));
        if (x < 0 || y < 0 || x >= this.width || y >= this.height) continue;
        // A little nearer, so that a line on a surface shows.
        this.#put(
          y * this.width + x,
          v[a + 2] + t * (v[b + 2] - v[a + 2]) - 2,
          v[a + 3],
          v[a + 4],
          v[a + 5],
          opacity,
        );
      }
    }
  }

  /** A shaded ball at each vertex. @param {Float32Array} v @param {number} radius */
  balls(v, radius) {
    for (let a = 0; a < v.length; a += STRIDE) {
      const [left, top] = [0, 1].map((k) => Math.max(0, Math.ceil(v[a + k] - radius)));
      for (let y = top; y <= v[a + 1] + radius && y < this.height; y++) {
        for (let x = left; x <= v[a] + radius && x < this.width; x++) {
          const bulge = Math.sqrt(1 - ((x - v[a]) ** 2 + (y - v[a + 1]) ** 2) / radius ** 2);
          if (!(bulge >= 0)) continue;
          const light = 0.55 + 0.45 * bulge;
          this.#put(
            y * this.width + x,
            v[a + 2] - radius * bulge,
            v[a + 3] * light,
            v[a + 4] * light,
            v[a + 5] * light,
            1,
          );
        }
      }
    }
  }
}
