//! The training images, cut down to fit in memory, and with mirror images where the shape is symmetric.

use super::detector::{Detector, DetectorExample};
use super::modes;
use crate::align::centroid_size;
use crate::appearance::{Example, Learned};
use crate::geometry::{Boundary, Bvh, Filter, Hint, Matrix, Moments, Pose, Vector};
use crate::image::{Grid, Image};
use crate::model::State;
use crate::parameters::parameters;
use crate::training::{Built, Cases, Encoding, Model, Representation, Subset, for_each_image};
use crate::{Progress, Result, Silent};

parameters! {
    pub(super) struct TrainingSetParameters {
        /// More would add little, since the length of training stops growing with them.
        most_examples: usize = 300,
        /// So many are kept, whatever memory they take.
        fewest_examples: usize = 20,
        /// Otherwise the examples take no more than this.
        most_bytes: usize = 600 << 20,
        /// A flip is a symmetry if it moves the mean shape off itself by less than this on average, in radii.
        symmetry_tolerance: f64 = 0.015,
    }
}

/// The examples of a case follow each other: the case itself, and then its mirror images.
pub(super) struct TrainingSet<const D: usize> {
    /// The cases that were read, each with its image's grid.
    pub cases: Vec<(usize, Grid<D>)>,
    /// The number of examples for each case.
    pub each: usize,
    pub examples: Vec<Example<D>>,
    pub detector_examples: Vec<DetectorExample<D>>,
}

/// At most `most` of `count` indices, evenly spread.
pub(super) fn evenly(count: usize, most: usize) -> Vec<usize> {
    let most = most.min(count);
    (0..most).map(|k| (2 * k + 1) * count / (2 * most)).collect()
}

/// The detector's window that holds a shape. `radius` is the mean shape's.
pub(super) fn window<const D: usize, R: Representation<D>>(
    model: &Model<D, R>,
    radius: f64,
    encoding: &Encoding<D>,
) -> Pose<D> {
    let floor = model.floor(encoding);
    let radius = radius * centroid_size(&floor.points) / centroid_size(&model.shape.mean().points);
    Pose { linear: encoding.pose.rotation() * radius, shift: Moments::of(&floor).centre }
}

impl<const D: usize> TrainingSet<D> {
    pub fn read<R: Representation<D>>(
        Built { model, encodings }: &Built<D, R>,
        all: &dyn Cases<D>,
        (learned, detector): (&Learned<D>, &Detector<D>),
        mirror: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (mean, radius) = (model.shape.mean(), Moments::of(model.shape.mean()).radius);
        let state = |encoding: &Encoding<D>| State {
            pose: encoding.pose,
            weights: model.shape.project(&encoding.features, modes(model)),
        };
        let prepare = |case: usize, image: &Image<f32, D>, flips: &[Pose<D>]| {
            let (encoding, shape) = (&encodings[case], all.shape(case)?);
            let example = Example::new(learned, image, &shape, &model.floor(encoding), state(encoding))?;
            let mut prepared =
                vec![(example, DetectorExample::new(detector, image, window(model, radius, encoding)))];
            for flip in flips {
                let flip = encoding.pose.inverse().then(flip).then(&encoding.pose);
                let (encoding, (example, windows)) = (model.encode(&shape.transformed(&flip))?, &prepared[0]);
                let example = example.flipped(learned, &flip, &model.floor(&encoding), state(&encoding));
                prepared.push((example, windows.flipped(&flip, window(model, radius, &encoding))));
            }
            Ok((prepared, (case, image.grid)))
        };
        let read = |indices: &[usize], flips: &[Pose<D>], progress| {
            for_each_image(&Subset { all, indices }, "Reading the images", progress, |k, image| {
                prepare(indices[k], image, flips)
            })
        };
        let p = TrainingSetParameters::default();
        // One case shows how many fit in memory. If it cannot be read, that is reported when all are read below.
        let sample =
            read(&[all.count() / 2], &[], &Silent).into_iter().flatten().flat_map(|sample| sample.0).next();
        let room = sample
            .map_or(p.most_examples, |(example, windows)| p.most_bytes / (example.bytes() + windows.bytes()));
        let (room, shape) = (room.clamp(p.fewest_examples, p.most_examples), all.shape(0)?);
        let indices = evenly(all.count(), room);
        // In a mirror, given landmarks would swap sides, and so could not be encoded.
        let has_landmarks = !shape.anchors.is_empty() || shape.points.len() == mean.points.len();
        let mut flips = if mirror && !has_landmarks { symmetries(mean) } else { Vec::new() };
        flips.truncate(room / indices.len() - 1);
        let (prepared, cases): (Vec<_>, Vec<_>) = read(&indices, &flips, progress)?.into_iter().unzip();
        let (examples, detector_examples) = prepared.into_iter().flatten().unzip();
        Ok(Self { cases, each: 1 + flips.len(), examples, detector_examples })
    }

    /// The examples of the cases at these indices into `cases`.
    pub fn examples_of(&self, places: &[usize]) -> Vec<usize> {
        places.iter().flat_map(|place| place * self.each..(place + 1) * self.each).collect()
    }
}

/// The flips along its principal axes that leave a shape as it is, part for part. Under one of them, an image
/// of such an organ could be another patient's.
fn symmetries<const D: usize>(shape: &Boundary<D>) -> Vec<Pose<D>> {
    let (Moments { centre, radius, axes, .. }, surface) = (Moments::of(shape), Bvh::new(shape.clone()));
    let flip = |bits: usize| {
        let signs = Vector::from_fn(|k, _| [1.0, -1.0][bits >> k & 1]);
        Pose::through(axes * Matrix::from_diagonal(&signs) * axes.transpose(), &centre, &centre)
    };
    let holds = |flip: &Pose<D>| {
        let gap = |(v, point): (usize, Vector<D>)| {
            (surface.nearest_where(&point, &Filter::part(shape.label(v)), Hint::default()).point - point)
                .norm()
        };
        let gaps = flip.apply_all(&shape.points).into_iter().enumerate().map(gap);
        gaps.sum::<f64>()
            < TrainingSetParameters::default().symmetry_tolerance * radius * shape.points.len() as f64
    };
    (1..1 << D).map(flip).filter(holds).collect()
}
