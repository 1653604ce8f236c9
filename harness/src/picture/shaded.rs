use std::f64::consts::TAU;

use image::{RgbImage, imageops};
use nalgebra::{Vector2, Vector3};
use shapefit::geometry::{Boundary, Vector};

use super::{Camera, Colour, DARK, RING, RING_RADIUS, Scene, coloured_parts};

/// Samples along a pixel as shown. They are averaged in pairs, which leaves two for sharp screens.
const SCREEN_SAMPLES: u32 = 4;
/// The same for print, where all are kept: 576 dots an inch.
const PRINT_SAMPLES: u32 = 6;
/// The way to the light: up, to the left, and on the viewer's side.
const LIGHT: Vector3<f64> = Vector3::new(-0.36, -0.48, -0.8);

/// The scene as a lit surface. As a picture, a mesh takes the same room however fine it is.
pub(super) fn draw<const D: usize>(scene: &Scene<D>, camera: &Camera<D>) -> RgbImage {
    let mut canvas = Canvas::new(camera);
    match &scene.paint[..] {
        [] => coloured_parts(scene.solid).for_each(|(part, colour)| canvas.surface((&part, colour), camera)),
        paint => canvas.shade(scene.solid.0, camera, |cell, weights, light| {
            let [a, b, c] = [paint[cell[0] as usize], paint[cell[1] as usize], paint[cell[D - 1] as usize]];
            // The shading is slight, since the colours are read against a scale.
            let mixed = |k: usize| {
                let own = weights[0] * a[k] as f64 + weights[1] * b[k] as f64 + weights[2] * c[k] as f64;
                (own * (0.62 + 0.38 * light)) as u8
            };
            [mixed(0), mixed(1), mixed(2)]
        }),
    }
    for ends in &scene.lines {
        let [from, to] = ends.map(|end| camera.see(&end) * canvas.samples);
        let steps = (to - from).xy().norm().ceil().max(1.0);
        (0..=steps as u32).for_each(|k| canvas.dot(from.lerp(&to, f64::from(k) / steps), 0.3, DARK));
    }
    // An outline lies over everything, so it shows a part that another one hides.
    for (shape, colour) in scene.outlines.iter().copied().flat_map(coloured_parts) {
        let mut cover = Canvas::new(camera);
        cover.shade(&shape, camera, |_, _, _| colour);
        cover.rim().into_iter().for_each(|spot| canvas.dot(spot.push(f64::NEG_INFINITY), 0.5, colour));
    }
    if let Some(centre) = scene.ring.map(|place| camera.see(&place).xy()) {
        for angle in (0..360).map(|degree| TAU * f64::from(degree) / 360.0) {
            let spot = (centre + Vector2::new(angle.cos(), angle.sin()) * RING_RADIUS) * canvas.samples;
            canvas.dot(spot.push(f64::NEG_INFINITY), 0.75, RING);
        }
    }
    canvas.picture(camera)
}

/// A surface, and which of `points` can be seen on it.
pub(super) fn draw_before<const D: usize>(
    surface: (&Boundary<D>, Colour),
    points: &[Vector<D>],
    camera: &Camera<D>,
) -> (RgbImage, Vec<bool>) {
    /// A point may be this far behind the surface, in pixels as shown, since that is steep in places.
    const SUNKEN: f64 = 8.0;
    let mut canvas = Canvas::new(camera);
    canvas.surface(surface, camera);
    let is_seen = |point| {
        let spot = camera.see(point) * canvas.samples;
        let depth = canvas.depths.get(spot.y as usize * canvas.size[0] + spot.x as usize);
        depth.is_none_or(|depth| spot.z < depth + SUNKEN * canvas.samples)
    };
    let are_seen = points.iter().map(is_seen).collect();
    (canvas.picture(camera), are_seen)
}

/// Pixels that keep whatever is nearest to the viewer. Positions are in samples.
struct Canvas {
    /// Those along a pixel as shown.
    samples: f64,
    size: [usize; 2],
    pixels: Vec<Colour>,
    depths: Vec<f64>,
}

impl Canvas {
    fn new<const D: usize>(camera: &Camera<D>) -> Self {
        let samples = if camera.is_for_print { PRINT_SAMPLES } else { SCREEN_SAMPLES };
        let size = camera.size.map(|length| (length * samples) as usize);
        let count = size[0] * size[1];
        Self {
            samples: samples.into(),
            size,
            pixels: [[255; 3]].repeat(count),
            depths: [f64::INFINITY].repeat(count),
        }
    }

    fn picture<const D: usize>(self, camera: &Camera<D>) -> RgbImage {
        let [width, height] = self.size.map(|length| length as u32);
        let all = RgbImage::from_raw(width, height, self.pixels.into_flattened())
            .expect("each sample has a colour");
        if camera.is_for_print { all } else { imageops::thumbnail(&all, width / 2, height / 2) }
    }

    /// Offers each sample in a box to `paint`, with the depth there. It answers if it has something nearer.
    fn fill(
        &mut self,
        low: Vector2<f64>,
        high: Vector2<f64>,
        paint: impl Fn(f64, f64, f64) -> Option<(f64, Colour)>,
    ) {
        let ([width, height], left, right) = (self.size, low.x.ceil() as usize, high.x as usize + 1);
        let (depths, pixels) = (&mut self.depths[..], &mut self.pixels[..]);
        for y in low.y.ceil() as usize..(high.y as usize + 1).min(height) {
            for x in left..right.min(width) {
                let at = y * width + x;
                if let Some(nearer) = paint(x as f64, y as f64, depths[at]) {
                    (depths[at], pixels[at]) = nearer;
                }
            }
        }
    }

    /// A disc, with its radius in pixels as shown.
    fn dot(&mut self, centre: Vector3<f64>, radius: f64, colour: Colour) {
        let (middle, radius, [across, down, depth]) = (centre.xy(), radius * self.samples, centre.into());
        let paint = |x: f64, y: f64, nearest: f64| {
            (depth <= nearest && (x - across).hypot(y - down) <= radius).then_some((depth, colour))
        };
        self.fill(middle.add_scalar(-radius), middle.add_scalar(radius), paint);
    }

    fn surface<const D: usize>(&mut self, (shape, colour): (&Boundary<D>, Colour), camera: &Camera<D>) {
        self.shade(shape, camera, |_, _, light| lit(colour, light));
    }

    /// A surface in the `colour` for a cell, the weights of its corners, and the light there.
    fn shade<const D: usize>(
        &mut self,
        shape: &Boundary<D>,
        camera: &Camera<D>,
        colour: impl Fn(&[u32; D], [f64; 3], f64) -> Colour,
    ) {
        let see = |(point, normal)| {
            let spot: [f64; 3] = (camera.see(point) * self.samples).into();
            (spot, camera.see_direction(normal).dot(&LIGHT))
        };
        let vertices = Vec::from_iter(shape.points.iter().zip(&shape.normals()).map(see));
        for cell in &shape.cells {
            let corners: [_; 3] = std::array::from_fn(|k| vertices[cell[k] as usize]);
            let [a, b, c] = corners.map(|corner| corner.0);
            let area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
            // An open surface shows its back too, which is lit as a front is.
            let lights = corners.map(|corner| (-area.signum() * corner.1).max(0.0));
            let end = |pick: fn(f64, f64) -> f64| {
                Vector2::new(pick(pick(a[0], b[0]), c[0]), pick(pick(a[1], b[1]), c[1]))
            };
            self.fill(end(f64::min), end(f64::max), |x, y, nearest| {
                let facing =
                    |p: [f64; 3], q: [f64; 3]| ((p[0] - x) * (q[1] - y) - (p[1] - y) * (q[0] - x)) / area;
                let [u, v, w] = [facing(b, c), facing(c, a), facing(a, b)];
                let depth = u * a[2] + v * b[2] + w * c[2];
                let is_seen = u >= 0.0 && v >= 0.0 && w >= 0.0 && depth <= nearest;
                is_seen
                    .then(|| (depth, colour(cell, [u, v, w], u * lights[0] + v * lights[1] + w * lights[2])))
            });
        }
    }

    /// The samples on the edge of what has been painted.
    fn rim(&self) -> Vec<Vector2<f64>> {
        let (width, depths) = (self.size[0], &self.depths[..]);
        let painted = |at: usize| depths[at] < f64::INFINITY;
        (0..depths.len() - width)
            .filter(|&at| painted(at) != painted(at + 1) || painted(at) != painted(at + width))
            .map(|at| Vector2::new(at % width, at / width).cast())
            .collect()
    }
}

/// A pale tint of `colour`, under light from 0 to 1.
fn lit([red, green, blue]: Colour, light: f64) -> Colour {
    let tint = |channel: u8| ((0.55 * channel as f64 + 0.45 * 255.0) * (0.45 + 0.6 * light)) as u8;
    [tint(red), tint(green), tint(blue)]
}
