//! The training images, cut down to fit in memory, and with mirror images where the shape is symmetric.

use super::detector::{Detector, DetectorExample};
use super::modes;
use super::symmetry::Symmetry;
use super::voxels::{Classifier, VoxelExample};
use crate::align::centroid_size;
use crate::appearance::{Example, Learned};
use crate::geometry::{Boundary, Moments, Pose};
use crate::image::{Grid, Image};
use crate::model::State;
use crate::parameters::parameters;
use crate::training::{Built, Cases, Encoding, Model, Representation, Subset, for_each_image};
use crate::{Error, Progress, Result, Silent};

parameters! {
    pub(super) struct TrainingSetParameters {
        /// More would add little, since the length of training stops growing with them.
        most_examples: usize = 300,
        /// So many are kept, whatever memory they take.
        fewest_examples: usize = 20,
        /// Otherwise the examples take no more than this.
        most_bytes: usize = 600 << 20,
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
    /// One for each case. They are mirrored as they are drawn.
    pub voxel_examples: Vec<VoxelExample<D>>,
    /// For each case, the size of each part that it has.
    pub sizes: Vec<Vec<Option<f64>>>,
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
        (learned, detector, classifier): (&Learned<D>, &Detector<D>, &Classifier<D>),
        symmetries: &[Symmetry<D>],
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (mean, radius) = (model.shape.mean(), Moments::of(model.shape.mean()).radius);
        let labels = mean.part_labels();
        let state = |encoding: &Encoding<D>| State {
            pose: encoding.pose,
            weights: model.shape.project(&encoding.features, modes(model)),
        };
        let prepare = |case: usize, image: &Image<f32, D>, flips: &[&Symmetry<D>]| {
            let (encoding, shape) = (&encodings[case], all.drawn_shape(case)?);
            let example = Example::new(learned, image, &shape, &model.floor(encoding), state(encoding))?;
            let mut prepared =
                vec![(example, DetectorExample::new(detector, image, window(model, radius, encoding)))];
            for symmetry in flips {
                let flip = encoding.pose.inverse().then(&symmetry.flip).then(&encoding.pose);
                let flipped = |shape: &_| symmetry.relabelled(Boundary::transformed(shape, &flip), &labels);
                let (encoding, (example, windows)) =
                    (model.encode(&flipped(&*all.shape(case)?))?, &prepared[0]);
                let truth = flipped(example.truth.boundary());
                let example =
                    example.flipped(learned, &flip, truth, &model.floor(&encoding), state(&encoding));
                prepared.push((example, windows.flipped(&flip, window(model, radius, &encoding))));
            }
            let channels =
                if classifier.scales.len() > 1 { all.channels(case)? } else { vec![image.clone()] };
            let voxels = VoxelExample::new(classifier, learned, &channels, &shape, &model.floor(encoding));
            let voxels = voxels.ok_or_else(|| Error::invalid("the shape lies outside the image"))?;
            let mut sizes = vec![None; labels.len().max(1)];
            for part in shape.parts() {
                sizes[labels.partition_point(|&own| Some(own) < part.label(0))] = Some(part.size());
            }
            Ok(((prepared, voxels), ((case, image.grid), sizes)))
        };
        let read = |indices: &[usize], flips: &[&Symmetry<D>], progress| {
            for_each_image(&Subset { all, indices }, "Reading the images", progress, |k, image| {
                prepare(indices[k], image, flips)
            })
        };
        let p = TrainingSetParameters::default();
        // One case shows how many fit in memory. If it cannot be read, that is reported when all are read below.
        let sample = read(&[all.count() / 2], &[], &Silent).into_iter().flatten().next();
        let bytes =
            sample.map_or(1, |((own, voxels), _)| own[0].0.bytes() + own[0].1.bytes() + voxels.bytes());
        let room = p.most_bytes / bytes;
        let (room, shape) = (room.clamp(p.fewest_examples, p.most_examples), all.shape(0)?);
        let indices = evenly(all.count(), room);
        // In a mirror, given landmarks would swap sides, and so could not be encoded.
        let has_landmarks = !shape.anchors.is_empty() || shape.points.len() == mean.points.len();
        let mut flips = Vec::from_iter(symmetries.iter().filter(|_| !has_landmarks));
        flips.truncate(room / indices.len() - 1);
        let ((prepared, voxel_examples), (cases, sizes)): ((Vec<_>, _), _) =
            read(&indices, &flips, progress)?.into_iter().unzip();
        let (examples, detector_examples) = prepared.into_iter().flatten().unzip();
        Ok(Self { cases, each: 1 + flips.len(), examples, detector_examples, voxel_examples, sizes })
    }

    /// For each part, its [measures](super::networks::PartEvidence::measures) in every case that has it.
    pub fn measures(&self) -> Vec<Vec<Vec<f64>>> {
        let intensities = Vec::from_iter(self.voxel_examples.iter().map(VoxelExample::intensities));
        let of_part = |part: usize| {
            let of_case = |(sizes, own): (&Vec<Option<f64>>, &Vec<Vec<f64>>)| {
                Some([&[sizes[part]?.ln()], &own[part][..]].concat())
            };
            let all = self.sizes.iter().zip(&intensities).filter_map(of_case);
            all.filter(|own| own.iter().all(|value| value.is_finite())).collect()
        };
        (0..self.sizes[0].len()).map(of_part).collect()
    }

    /// The examples of the cases at these indices into `cases`.
    pub fn examples_of(&self, places: &[usize]) -> Vec<usize> {
        places.iter().flat_map(|place| place * self.each..(place + 1) * self.each).collect()
    }
}
