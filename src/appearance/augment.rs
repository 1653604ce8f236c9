//! Random changes that make a few training images stand for many.

use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::align::radius;
use crate::geometry::{Matrix, Pose, Vector, centroid, resize_matrix, rotation, rotation_axes};
use crate::image::{Grid, Image, Padding, Sampler};
use crate::network::Rows;

pub(crate) fn gaussian(rng: &mut impl Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// A rotation and a scaling, with these standard deviations of the angles and of the scale's logarithm.
pub(crate) fn jolt<const D: usize>(angle: f64, scale: f64, rng: &mut impl Rng) -> Matrix<D> {
    let mut turn = Vector3::zeros();
    rotation_axes::<D>().for_each(|k| turn[k] = angle * gaussian(rng));
    rotation(turn) * (scale * gaussian(rng)).exp()
}

/// Any rotation, each as likely.
pub(crate) fn random_turn<const D: usize>(rng: &mut impl Rng) -> Matrix<D> {
    let [w, x, y, z] = [1.0, (D - 2) as f64, (D - 2) as f64, 1.0].map(|free| free * gaussian(rng));
    resize_matrix(UnitQuaternion::new_normalize(Quaternion::new(w, x, y, z)).to_rotation_matrix().matrix())
}

/// White noise on a grid of unit voxels.
pub(crate) fn noise_image<const D: usize>(rng: &mut impl Rng) -> Image<f32, D> {
    let grid = Grid { size: [if D == 2 { 256 } else { 40 }; D], to_world: Pose::identity() };
    Image { grid, values: (0..grid.count()).map(|_| gaussian(rng) as f32).collect() }
}

/// The image in blocks of about `side`, shuffled and flipped: its tissue, with no whole object in it.
pub(crate) fn jigsaw<const D: usize>(image: &Image<f32, D>, side: f64, rng: &mut impl Rng) -> Image<f32, D> {
    let (grid, strides) = (image.grid, image.grid.strides());
    let block: [usize; D] =
        std::array::from_fn(|k| ((side / grid.spacing()[k]) as usize).clamp(1, grid.size[k]));
    let blocks = Grid { size: std::array::from_fn(|k| grid.size[k].div_ceil(block[k])), ..grid };
    let sources: Vec<[(usize, bool); D]> = (0..blocks.count())
        .map(|_| std::array::from_fn(|k| (rng.random_range(0..=grid.size[k] - block[k]), rng.random())))
        .collect();
    let value = |offset| {
        let index = grid.index(offset);
        let source = sources[(0..D).map(|k| index[k] / block[k] * blocks.strides()[k]).sum::<usize>()];
        let along = |k: usize| {
            let ((first, flipped), within) = (source[k], index[k] % block[k]);
            first + if flipped { block[k] - 1 - within } else { within }
        };
        image.values[(0..D).map(|k| along(k) * strides[k]).sum::<usize>()]
    };
    Image { grid, values: (0..grid.count()).map(value).collect() }
}

/// A picture holds far less boundary than a volume, and so must be varied more.
const fn strength<const D: usize>() -> f64 {
    if D == 2 { 1.4 } else { 0.75 }
}

/// Makes one image look like that of another patient, scanner and field of view.
pub(crate) struct Disguise<'a, const D: usize> {
    /// Distorts the stencils: those in a site's frame, which keep their normal, and those in the model's.
    pub axes: [Matrix<D>; 2],
    /// The object's points; none for no disguise.
    object: &'a [Vector<D>],
    radius: f64,
    margins: [Vector<D>; 2],
    padding: Padding,
}

impl<'a, const D: usize> Disguise<'a, D> {
    pub fn none() -> Self {
        Self {
            axes: [Matrix::identity(); 2],
            object: &[],
            radius: 0.0,
            margins: [Vector::zeros(); 2],
            padding: Padding::Edge,
        }
    }

    pub fn new(object: &'a [Vector<D>], rng: &mut impl Rng) -> Self {
        let (strain, radius) = (0.1 * strength::<D>(), radius(object));
        let zoom = (strain * gaussian(rng)).exp();
        let twist = if D == 2 { 0.0 } else { 1.5 * strain * gaussian(rng) };
        let mut local = rotation::<D>(Vector3::x() * twist) * zoom;
        local.column_iter_mut().for_each(|mut axis| axis *= (0.7 * strain * gaussian(rng)).exp());
        let global = (Matrix::identity() + Matrix::from_fn(|_, _| 0.7 * strain * gaussian(rng))) * zoom;
        // Scans that are cropped to their object give its place away, which must not be learned.
        let cut = if rng.random_bool(0.4) { 0.5 } else { 0.0 };
        let mut margin =
            |_, _| if rng.random_bool(cut) { radius * rng.random_range(0.0..0.6) } else { f64::INFINITY };
        let margins = [Vector::from_fn(&mut margin), Vector::from_fn(&mut margin)];
        let padding = match rng.random_range(0..7) {
            0 => Padding::Zero,
            1..4 => Padding::Edge,
            _ => Padding::Mirrored(radius * rng.random_range(-1.0..2.0f64).max(0.0)),
        };
        Self { axes: [local, global], object, radius, margins, padding }
    }

    /// Changes where the image ends, and what lies beyond.
    pub fn surround<'b>(&self, sampler: Sampler<'b, D>) -> Sampler<'b, D> {
        if self.object.is_empty() {
            sampler
        } else {
            sampler.cropped(self.object, &self.margins, self.padding)
        }
    }

    /// Changes the contrast of the first `samples` in each row, shades them by the row's place, and adds noise.
    pub fn relight(
        &self,

        features: &mut Rows,
        samples: usize,
        places: &[Vector<D>],
        noise: &[f32],
        rng: &mut impl Rng,
    ) {
        if self.object.is_empty() {
            return;
        }

        let strength = strength::<D>();
        let [gain, lift, bend, grain] =
            [0.1, 0.12, 0.04, 0.08].map(|size| (strength * size * gaussian(rng)) as f32);
        let shade = Vector::<D>::from_fn(|_, _| 0.08 * strength * gaussian(rng) / self.radius);
        let centre = centroid(self.object);
        for (row, place) in features.rows_mut().zip(places) {
            let lift = lift + shade.dot(&(place - centre)).clamp(-0.5, 0.5) as f32;
            let noise = &noise[rng.random_range(0..noise.len() - samples)..][..samples];
            for (value, noise) in row.iter_mut().zip(noise) {
                *value += *value * (gain + bend * *value) + lift + grain * noise;
            }
        }
    }
}
