use std::f64::consts::TAU;

use image::{Rgb, RgbImage, imageops};
use nalgebra::{Vector2, Vector3};
use shapefit::geometry::{Boundary, Vector};

use super::{Camera, Colour, DARK, GREY, RING, RING_RADIUS, Scene, coloured_parts};

/// Samples along a pixel as shown. They are averaged in pairs, which leaves two for sharp screens.
const SAMPLES: u32 = 4;
/// The way to the light: up, to the left, and on the viewer's side.
const LIGHT: Vector3<f64> = Vector3::new(-0.36, -0.48, -0.8);

/// The scene as a lit surface. As a picture, a mesh takes the same room however fine it is.
pub(super) fn draw<const D: usize>(scene: &Scene<D>, camera: &Camera<D>) -> RgbImage {
    let [width, height] = camera.size.map(|length| length * SAMPLES);
    let mut canvas = Canvas::new(width, height);
    match &scene.paint[..] {
        [] => coloured_parts(scene.solid).for_each(|(part, colour)| canvas.surface((&part, colour), camera)),
        paint => canvas.shade(scene.solid.0, camera, |cell, weights, light| {
            let mixed = |channel: usize| {
                (0..D).map(|k| weights[k] * f64::from(paint[cell[k] as usize][channel])).sum::<f64>()
            };
            // The shading is slight, since the colours are read against a scale.
            [0, 1, 2].map(|channel| (mixed(channel) * (0.62 + 0.38 * light)) as u8)
        }),
    }
    for ends in &scene.lines {
        let [from, to] = ends.map(|end| camera.see(&end) * f64::from(SAMPLES));
        let steps = (to - from).xy().norm().ceil().max(1.0);
        (0..=steps as u32).for_each(|k| canvas.dot(from.lerp(&to, f64::from(k) / steps), 0.3, DARK));
    }
    // An outline lies over everything, so it shows a part that another one hides.
    for (shape, colour) in scene.outlines.iter().copied().flat_map(coloured_parts) {
        let mut cover = Canvas::new(width, height);
        cover.surface((&shape, colour), camera);
        cover.rim().for_each(|spot| canvas.dot(spot.push(f64::NEG_INFINITY), 0.5, colour));
    }
    if let Some(centre) = scene.ring.map(|place| camera.see(&place).xy()) {
        for angle in (0..360).map(|degree| TAU * f64::from(degree) / 360.0) {
            let spot = (centre + Vector2::new(angle.cos(), angle.sin()) * RING_RADIUS) * f64::from(SAMPLES);
            canvas.dot(spot.push(f64::NEG_INFINITY), 0.75, RING);
        }
    }
    imageops::thumbnail(&canvas.pixels, width / 2, height / 2)
}

/// A surface in grey, and which of `points` can be seen on it.
pub(super) fn draw_before<const D: usize>(
    shape: &Boundary<D>,
    points: &[Vector<D>],
    camera: &Camera<D>,
) -> (RgbImage, Vec<bool>) {
    /// A point may be this far behind the surface, in pixels as shown, since that is steep in places.
    const SUNKEN: f64 = 8.0;
    let [width, height] = camera.size.map(|length| length * SAMPLES);
    let mut canvas = Canvas::new(width, height);
    canvas.surface((shape, GREY), camera);
    let is_seen = |point| {
        let spot = camera.see(point) * f64::from(SAMPLES);
        let depth = canvas.depths.get(spot.y as usize * width as usize + spot.x as usize);
        depth.is_none_or(|depth| spot.z < depth + SUNKEN * f64::from(SAMPLES))
    };
    (imageops::thumbnail(&canvas.pixels, width / 2, height / 2), points.iter().map(is_seen).collect())
}

/// Pixels that keep whatever is nearest to the viewer. Positions are in samples.
struct Canvas {
    pixels: RgbImage,
    depths: Vec<f64>,
}

impl Canvas {
    fn new(width: u32, height: u32) -> Self {
        let depths = vec![f64::INFINITY; (width * height) as usize];
        Self { pixels: RgbImage::from_pixel(width, height, Rgb([255; 3])), depths }
    }

    /// Offers each sample in a box to `paint`, which answers with a depth and a colour.
    fn fill(
        &mut self,
        low: Vector2<f64>,
        high: Vector2<f64>,
        paint: impl Fn(Vector2<f64>) -> Option<(f64, Colour)>,
    ) {
        let (width, height) = self.pixels.dimensions();
        for y in low.y.ceil() as u32..=(high.y as u32).min(height - 1) {
            for x in low.x.ceil() as u32..=(high.x as u32).min(width - 1) {
                let nearest = &mut self.depths[(y * width + x) as usize];
                if let Some((depth, colour)) = paint(Vector2::new(x, y).cast()).filter(|p| p.0 <= *nearest) {
                    (*nearest, self.pixels[(x, y)]) = (depth, Rgb(colour));
                }
            }
        }
    }

    /// A disc, with its radius in pixels as shown.
    fn dot(&mut self, centre: Vector3<f64>, radius: f64, colour: Colour) {
        let (middle, radius) = (centre.xy(), radius * f64::from(SAMPLES));
        let paint = |spot: Vector2<f64>| ((spot - middle).norm() <= radius).then_some((centre.z, colour));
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
        colour: impl Fn(&[u32; D], &Vector3<f64>, f64) -> Colour,
    ) {
        let spots: Vec<_> = shape.points.iter().map(|point| camera.see(point) * f64::from(SAMPLES)).collect();
        let light = |normal| camera.see_direction(normal).dot(&LIGHT);
        let normals = shape.normals();
        for cell in &shape.cells {
            let [a, b, c] = std::array::from_fn(|k| spots[cell[k] as usize].xy());
            let depths = Vector3::from_fn(|k, _| spots[cell[k] as usize].z);
            let area = (b - a).perp(&(c - a));
            // An open surface shows its back too, which is lit as a front is.
            let lights =
                Vector3::from_fn(|k, _| (-area.signum() * light(&normals[cell[k] as usize])).max(0.0));
            self.fill(a.inf(&b).inf(&c), a.sup(&b).sup(&c), |spot| {
                let [a, b, c] = [a - spot, b - spot, c - spot];
                let weights = Vector3::new(b.perp(&c), c.perp(&a), a.perp(&b)) / area;
                let inside = weights.iter().all(|weight| *weight >= 0.0);
                inside.then(|| (weights.dot(&depths), colour(cell, &weights, weights.dot(&lights))))
            });
        }
    }

    /// The samples on the edge of what has been painted.
    fn rim(&self) -> impl Iterator<Item = Vector2<f64>> {
        let width = self.pixels.width() as usize;
        let painted = |at: usize| self.depths[at].is_finite();
        (0..self.depths.len() - width)
            .filter(move |&at| painted(at) != painted(at + 1) || painted(at) != painted(at + width))
            .map(move |at| Vector2::new(at % width, at / width).cast())
    }
}

/// A pale tint of `colour`, under light from 0 to 1.
fn lit(colour: Colour, light: f64) -> Colour {
    colour.map(|channel| ((0.55 * f64::from(channel) + 0.45 * 255.0) * (0.45 + 0.6 * light)) as u8)
}
