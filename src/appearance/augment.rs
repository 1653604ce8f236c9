//! Data augmentation: random changes that make a few training images stand for many.

use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::align::radius;
use crate::geometry::{Matrix, Pose, Vector, centroid, resize_matrix, rotation, rotation_axes};
use crate::image::{Grid, Image, Padding, Sampler};
use crate::network::Rows;
use crate::parameters::parameters;

parameters! {
    /// Unless a field says otherwise, it is a standard deviation, and is multiplied by `strength`.
    struct AugmentationParameters<const D: usize> {
        /// A picture holds far less boundary than a volume, and so is varied more.
        strength: f64 = if D == 2 { 1.4 } else { 0.75 },
        /// Of the logarithm of the zoom.
        strain: f64 = 0.1,
        /// Of the rotation about a site's normal in 3D, as a multiple of the strain.
        twist: f64 = 1.5,
        /// Of the stretch and shear along each axis, as a multiple of the strain.
        anisotropy: f64 = 0.7,
        /// The probability that an image is cropped.
        cropped_images: f64 = 0.4,
        /// The probability that each side of such an image is.
        cropped_sides: f64 = 0.5,
        /// The most that a crop leaves beyond the object, in radii.
        widest_margin: f64 = 0.6,
        /// The odds of padding with zeros, with the edge's values, and with the mirrored image.
        padding_odds: [i32; 3] = [1, 3, 3],
        /// The range of the mirrored padding's offset, in radii. A negative draw is no offset.
        mirror_offsets: [f64; 2] = [-1.0, 2.0],
        /// Of the contrast, the brightness, a quadratic term and the noise, in standardised intensities.
        intensity: [f64; 4] = [0.1, 0.12, 0.04, 0.08],
        /// Of the change in brightness over one radius, along each axis.
        bias_field: f64 = 0.08,
        /// The bias field is clipped to this.
        largest_bias: f64 = 0.5,
        /// The voxels along each axis of the image of white noise.
        noise_side: usize = if D == 2 { 256 } else { 40 },
    }
}

pub(crate) fn gaussian(rng: &mut impl Rng) -> f64 {
    rng.sample(StandardNormal)
}

pub(crate) fn uniform([least, most]: [f64; 2], rng: &mut impl Rng) -> f64 {
    rng.random_range(least..most)
}

/// A rotation and a scaling, with these standard deviations of the angles and of the scale's logarithm.
pub(crate) fn random_similarity<const D: usize>(angle: f64, scale: f64, rng: &mut impl Rng) -> Matrix<D> {
    let mut turn = Vector3::zeros();
    rotation_axes::<D>().for_each(|k| turn[k] = angle * gaussian(rng));
    rotation(turn) * (scale * gaussian(rng)).exp()
}

/// A rotation from the uniform distribution.
pub(crate) fn random_rotation<const D: usize>(rng: &mut impl Rng) -> Matrix<D> {
    let [w, x, y, z] = [1.0, (D - 2) as f64, (D - 2) as f64, 1.0].map(|free| free * gaussian(rng));
    resize_matrix(UnitQuaternion::new_normalize(Quaternion::new(w, x, y, z)).to_rotation_matrix().matrix())
}

/// White noise on a grid of unit voxels.
pub(crate) fn noise_image<const D: usize>(rng: &mut impl Rng) -> Image<f32, D> {
    let grid =
        Grid { size: [AugmentationParameters::<D>::default().noise_side; D], to_world: Pose::identity() };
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

/// Makes one image look like that of another patient, scanner and field of view.
pub(crate) struct Augmentation<'a, const D: usize> {
    /// The distortion of the stencils that lie in a site's frame, which keeps the normal, and of those
    /// in the model's.
    pub axes: [Matrix<D>; 2],
    /// The object's points; none if there is no augmentation.
    object: &'a [Vector<D>],
    radius: f64,
    margins: [Vector<D>; 2],
    padding: Padding,
}

impl<'a, const D: usize> Augmentation<'a, D> {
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
        let p = AugmentationParameters::<D>::default();
        let (strain, radius) = (p.strain * p.strength, radius(object));
        let zoom = (strain * gaussian(rng)).exp();
        let twist = if D == 2 { 0.0 } else { p.twist * strain * gaussian(rng) };
        let mut local = rotation::<D>(Vector3::x() * twist) * zoom;
        local.column_iter_mut().for_each(|mut axis| axis *= (p.anisotropy * strain * gaussian(rng)).exp());
        let global =
            (Matrix::identity() + Matrix::from_fn(|_, _| p.anisotropy * strain * gaussian(rng))) * zoom;
        // Scans that are cropped to their object give its place away, which must not be learned.
        let cut = if rng.random_bool(p.cropped_images) { p.cropped_sides } else { 0.0 };
        let mut margin = |_, _| {
            if rng.random_bool(cut) { radius * rng.random_range(0.0..p.widest_margin) } else { f64::INFINITY }
        };
        let margins = [Vector::from_fn(&mut margin), Vector::from_fn(&mut margin)];
        let [zero, edge, mirrored] = p.padding_odds;
        let padding = match rng.random_range(0..zero + edge + mirrored) {
            draw if draw < zero => Padding::Zero,
            draw if draw < zero + edge => Padding::Edge,
            _ => Padding::Mirrored(radius * uniform(p.mirror_offsets, rng).max(0.0)),
        };
        Self { axes: [local, global], object, radius, margins, padding }
    }

    /// Changes where the image ends, and what lies beyond.
    pub fn crop_and_pad<'b>(&self, sampler: Sampler<'b, D>) -> Sampler<'b, D> {
        if self.object.is_empty() {
            sampler
        } else {
            sampler.cropped(self.object, &self.margins, self.padding)
        }
    }

    /// Changes the contrast and brightness of the first `samples` in each row, and adds a bias field and noise.
    pub fn perturb_intensities(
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

        let p @ AugmentationParameters::<D> { strength, .. } = Default::default();
        let [gain, offset, quadratic, noise_level] =
            p.intensity.map(|size| (strength * size * gaussian(rng)) as f32);
        let bias = Vector::<D>::from_fn(|_, _| p.bias_field * strength * gaussian(rng) / self.radius);
        let centre = centroid(self.object);
        for (row, place) in features.rows_mut().zip(places) {
            let offset = offset + bias.dot(&(place - centre)).clamp(-p.largest_bias, p.largest_bias) as f32;
            let noise = &noise[rng.random_range(0..noise.len() - samples)..][..samples];
            for (value, noise) in row.iter_mut().zip(noise) {
                *value += *value * (gain + quadratic * *value) + offset + noise_level * noise;
            }
        }
    }
}
