//! The training images, cut down to fit in memory, and with mirror images where the shape is symmetric.

use super::finder::{Finder, Scene};
use super::modes;
use crate::align::centroid_size;
use crate::appearance::{Example, Learned};
use crate::geometry::{Boundary, Bvh, Filter, Hint, Matrix, Moments, Pose, Vector};
use crate::image::{Grid, Image};
use crate::model::State;
use crate::training::{Built, Cases, Encoding, Model, Representation, Subset, for_each_image};
use crate::{Progress, Result, Silent};

/// More would add little, since training does not grow with them for ever.
pub(super) const MOST_EXAMPLES: usize = 300;
const MOST_BYTES: usize = 600 << 20;

/// A case's examples follow each other, its own first.
pub(super) struct Pool<const D: usize> {
    /// The cases that were read, each with its image's grid.
    pub cases: Vec<(usize, Grid<D>)>,
    /// The examples to a case.
    pub each: usize,
    pub examples: Vec<Example<D>>,
    pub scenes: Vec<Scene<D>>,
}

/// At most `most` of `count` indices, evenly spread.
pub(super) fn evenly(count: usize, most: usize) -> Vec<usize> {
    let most = most.min(count);
    (0..most).map(|k| (2 * k + 1) * count / (2 * most)).collect()
}

/// The finder's window that holds a shape. `radius` is the mean shape's.
pub(super) fn window<const D: usize, R: Representation<D>>(
    model: &Model<D, R>,
    radius: f64,
    encoding: &Encoding<D>,
) -> Pose<D> {
    let floor = model.floor(encoding);
    let radius = radius * centroid_size(&floor.points) / centroid_size(&model.shape.mean().points);
    Pose { linear: encoding.pose.rotation() * radius, shift: Moments::of(&floor).centre }
}

impl<const D: usize> Pool<D> {
    pub fn read<R: Representation<D>>(
        Built { model, encodings }: &Built<D, R>,
        all: &dyn Cases<D>,
        (learned, finder): (&Learned<D>, &Finder<D>),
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
            let mut prepared = vec![(example, Scene::new(finder, image, window(model, radius, encoding)))];
            for flip in flips {
                let flip = encoding.pose.inverse().then(flip).then(&encoding.pose);
                let (encoding, (example, scene)) = (model.encode(&shape.transformed(&flip))?, &prepared[0]);
                let example = example.flipped(learned, &flip, &model.floor(&encoding), state(&encoding));
                prepared.push((example, scene.flipped(&flip, window(model, radius, &encoding))));
            }
            Ok((prepared, (case, image.grid)))
        };
        let read = |indices: &[usize], flips: &[Pose<D>], progress| {
            for_each_image(&Subset { all, indices }, "Reading the images", progress, |k, image| {
                prepare(indices[k], image, flips)
            })
        };
        // One case shows how many fit. If it is a bad one, it is named with the others below.
        let sample =
            read(&[all.count() / 2], &[], &Silent).into_iter().flatten().flat_map(|sample| sample.0).next();
        let room =
            sample.map_or(MOST_EXAMPLES, |(example, scene)| MOST_BYTES / (example.bytes() + scene.bytes()));
        let (room, shape) = (room.clamp(20, MOST_EXAMPLES), all.shape(0)?);
        let indices = evenly(all.count(), room);
        // In a mirror, given landmarks would swap sides, and so could not be encoded.
        let has_landmarks = !shape.anchors.is_empty() || shape.points.len() == mean.points.len();
        let mut flips = if mirror && !has_landmarks { symmetries(mean) } else { Vec::new() };
        flips.truncate(room / indices.len() - 1);
        let (prepared, cases): (Vec<_>, Vec<_>) = read(&indices, &flips, progress)?.into_iter().unzip();
        let (examples, scenes) = prepared.into_iter().flatten().unzip();
        Ok(Self { cases, each: 1 + flips.len(), examples, scenes })
    }

    /// The examples of the cases at these places in the pool.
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
        gaps.sum::<f64>() < 0.015 * radius * shape.points.len() as f64
    };
    (1..1 << D).map(flip).filter(holds).collect()
}
