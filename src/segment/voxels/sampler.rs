//! The voxel classifier's training examples and its loss. An example is a patch of a case's image, and a shape that is
//! at least as wrong as a search's would be.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::decisions::Decisions;
use super::field::{self, DistanceField};
use super::intensity::FixedScale;
use super::patch::{Ball, Patch, PatchParameters};
use super::scene::Scene;
use super::{Classifier, ClassifierParameters, parts_near, prior};
use crate::align::procrustes_pose;
use crate::appearance::{Augmentation, Learned, gaussian, noise_image, random_rotation, uniform};
use crate::geometry::{Alignment, Boundary, Matrix, Moments, Pose, Vector};
use crate::image::{Image, Sampler, rasterise};
use crate::network::{Multiscale, MultiscaleTape, NearPart, Random};
use crate::parameters::parameters;
use crate::segment::symmetry::Symmetry;
use crate::segment::training_set::evenly;

parameters! {
    /// Lengths are in voxels.
    struct VoxelExampleParameters<const D: usize> {
        /// Each of a case's shapes follows it only in what is wider than one of these, and has the mean's finer detail.
        details: [f64; 2] = if D == 2 { [5.0, 12.0] } else { [1.8, 4.0] },
        /// A bound on the rounds of smoothing for that, and so on the time.
        most_rounds: usize = 60,
        /// The most places of each kind that patches are centred on.
        centres: usize = 4000,
        /// The points that stand for the object when the image is cropped.
        outline: usize = 64,
    }
}

parameters! {
    /// Lengths are in voxels, and intensities are standardised.
    struct PatchSamplerParameters<const D: usize> {
        /// Of the voxels that a patch decides.
        side: usize = if D == 2 { 40 } else { 20 },
        /// The share of the patches whose image is stretched and sheared, and so lies between the voxels.
        strained: f64 = if D == 2 { 0.85 } else { 0.5 },
        /// The range of the logarithm of a shape's error.
        log_errors: [f64; 2] = if D == 2 { [-0.7, 0.8] } else { [-1.2, 0.2] },
        /// The length over which each wave of that error turns by a radian, and its share of the error.
        waves: [[f64; 2]; 3] = if D == 2 { [[20.0, 0.9], [10.0, 0.8], [5.0, 0.5]] } else { [[9.0, 0.9], [5.0, 0.8], [2.5, 0.5]] },
        /// Each part's own shift along each axis, and its own dilation, as shares of the error.
        part_errors: [f64; 2] = [0.35, 0.3],
        /// The share of the patches whose shape is off its object, by about the range of the distances.
        displaced: f64 = 0.03,
        /// The share that have a ball in which every voxel is decided.
        balls: f64 = 0.15,
        /// The share of those that lie where the shape misses the truth, if it does anywhere.
        missed: f64 = 0.5,
        /// The share in which some of a part is replaced by other tissue, as after surgery.
        resected: f64 = 0.11,
        /// The share of those in which all of it is.
        wholly: f64 = 0.3,
        /// That tissue differs from the part by at least this.
        least_contrast: f32 = 0.7,
        /// The most that it has of the places which set the intensity scale, where the object is one part.
        most_of_scale: f64 = 0.35,
        /// The most noise that it has.
        most_texture: f64 = 0.3,
        /// The standard deviations of a change in contrast and in brightness, and of added noise.
        intensity: [f64; 3] = if D == 2 { [0.2, 0.2, 0.1] } else { [0.1, 0.1, 0.04] },
        /// The factor on those for a channel with a fixed scale.
        on_fixed_scale: f64 = 0.15,
    }
}

/// A training case, cut down to what the classifier reads.
pub(in crate::segment) struct VoxelExample<const D: usize> {
    scene: Scene<D>,
    /// On the lattice.
    truth: Vec<u8>,
    /// The fields of each of its shapes.
    shapes: Vec<Vec<DistanceField<D>>>,
    /// Places in the lattice, each with a part: on the shape's boundary, and where that misses the truth.
    centres: [Vec<(Vector<D>, u8)>; 2],
    /// In the world.
    outline: Vec<Vector<D>>,
}

impl<const D: usize> VoxelExample<D> {
    /// `floor` is the true `shape` on the model's points. None if it lies outside the image.
    pub fn new(
        classifier: &Classifier<D>,
        Learned { mean, neighbours, .. }: &Learned<D>,
        channels: &[Image<f32, D>],
        shape: &Boundary<D>,
        floor: &Boundary<D>,
    ) -> Option<Self> {
        let (p, scene) =
            (VoxelExampleParameters::<D>::default(), Scene::new(classifier, mean, channels, floor)?);
        let (labels, lattice) = (mean.part_labels(), scene.lattice);
        let number = |label: Option<i64>| {
            label.map_or(1, |label| labels.partition_point(|&other| other <= label) as u8)
        };
        let mut truth = vec![0; lattice.count()];
        for part in shape.parts() {
            let (inside, number) = (rasterise(&part, &lattice).values, number(part.label(0)));
            truth.iter_mut().zip(inside).for_each(|(label, inside)| *label = (*label).max(inside * number));
        }

        let (floor_points, outline) = (&floor.points, evenly(floor.points.len(), p.outline));
        let rest = procrustes_pose(&mean.points, floor_points, Alignment::Similarity).apply_all(&mean.points);
        let moves = Vec::from_iter(floor_points.iter().zip(&rest).map(|(own, rest)| own - rest));
        let edge = crate::geometry::side_of::<D>(scene.indexed(floor).area() / rest.len() as f64);
        let shapes = p.details.map(|detail| {
            // A round of smoothing spreads a value by about this variance, in edges.
            let rounds = (2.0 * (D - 1) as f64 * (detail / edge).powi(2)).round() as usize;
            let moves = neighbours.smooth(moves.clone(), rounds.min(p.most_rounds));
            scene.indexed(&mean.with_points(rest.iter().zip(moves).map(|(rest, own)| rest + own).collect()))
        });
        let on_boundary =
            evenly(rest.len(), p.centres).into_iter().map(|v| (shapes[0].points[v], number(mean.label(v))));
        let fields = Vec::from_iter(shapes.iter().map(DistanceField::of_parts));
        let (prior, band) = (
            Decisions::new(lattice, &fields[0]).prior,
            PatchParameters::<D>::default().band / field::range::<D>(),
        );
        let wrong = (0..lattice.count()).filter(|&voxel| truth[voxel] != prior[voxel]).filter_map(|voxel| {
            let (place, part) = (
                lattice.index(voxel).map(|at| at as f64).into(),
                if truth[voxel] == 0 { prior[voxel] } else { truth[voxel] },
            );
            (f64::from(fields[0][usize::from(part) - 1].depth(&place).abs()) > band).then_some((place, part))
        });
        let wrong = Vec::from_iter(wrong);
        let centres =
            [on_boundary.collect(), evenly(wrong.len(), p.centres).into_iter().map(|at| wrong[at]).collect()];
        Some(Self {
            scene,
            truth,
            shapes: fields,
            centres,
            outline: outline.into_iter().map(|v| floor_points[v]).collect(),
        })
    }

    /// Finds the channels whose scale the `examples` share, and puts them on it.
    pub fn fix_scales(examples: &mut [Self], classifier: &mut Classifier<D>) {
        for (channel, fixed) in classifier.scales.iter_mut().enumerate() {
            *fixed =
                FixedScale::of(&Vec::from_iter(examples.iter().map(|example| example.scene.scales[channel])));
            for own in examples.iter_mut().map(|example| &mut example.scene.scales[channel]) {
                *own = FixedScale::or_own(fixed.as_ref(), *own);
            }
        }
    }

    /// The true parts' [intensities](Scene::intensities).
    pub fn intensities(&self) -> Vec<Vec<f64>> {
        self.scene.intensities(&self.truth, self.shapes[0].len())
    }

    pub fn bytes(&self) -> usize {
        let images: usize = self.scene.channels.iter().map(|image| size_of_val(&image.values[..])).sum();
        images + self.truth.len() + self.shapes.iter().flatten().map(DistanceField::bytes).sum::<usize>()
    }
}

/// Some of a part, which is painted over and then counts as background.
struct Resection<const D: usize> {
    part: u8,
    /// It is what lies beyond this place in this direction. With no direction, it is all of the part.
    place: Vector<D>,
    direction: Vector<D>,
}

impl<const D: usize> Resection<D> {
    fn takes(&self, label: u8, place: &Vector<D>) -> bool {
        label == self.part && (place - self.place).dot(&self.direction) >= 0.0
    }
}

/// Draws the classifier's training examples.
pub(in crate::segment) struct PatchSampler<'a, const D: usize> {
    classifier: &'a Classifier<D>,
    /// The mean shape's mirror symmetries, each with the lattice's axis that it reverses, and itself on the principal axes.
    mirrors: Vec<(usize, Pose<D>, &'a Symmetry<D>)>,
    augmentation: bool,
    noise: Vec<f32>,
}

impl<'a, const D: usize> PatchSampler<'a, D> {
    pub fn new(
        classifier: &'a Classifier<D>,
        mean: &Boundary<D>,
        symmetries: &'a [Symmetry<D>],
        augmentation: bool,
        rng: &mut Random,
    ) -> Self {
        let frame = Moments::of(mean).frame();
        let mirror = |symmetry: &'a Symmetry<D>| {
            (
                symmetry.flip.linear.diagonal().imin(),
                frame.then(&symmetry.flip).then(&frame.inverse()),
                symmetry,
            )
        };
        let mirrors = symmetries.iter().filter(|own| augmentation && own.is_mirror()).map(mirror).collect();
        Self { classifier, mirrors, augmentation, noise: noise_image::<D>(rng).values }
    }

    /// Paints over a random share of a `part` around `centre`, in tissue that is unlike it in some channel.
    fn resect(
        &self,
        example: &VoxelExample<D>,
        patch: &mut Patch<D>,
        (centre, part): (Vector<D>, u8),
        rng: &mut Random,
    ) -> Option<Resection<D>> {
        let (p, lattice) = (PatchSamplerParameters::<D>::default(), &example.scene.lattice);
        let direction = random_rotation::<D>(rng).column(0) * f64::from(!rng.random_bool(p.wholly));
        let resection = Resection {
            part,
            place: centre - direction * uniform([-0.2, 0.5], rng) * p.side as f64,
            direction,
        };
        let is_taken = |&voxel: &usize| {
            let place = patch.grid.position(voxel);
            lattice
                .corners(&place.map(f64::round))
                .next()
                .is_some_and(|(at, _)| resection.takes(example.truth[at], &place))
        };
        let taken = Vec::from_iter((0..patch.grid.count()).filter(is_taken));
        let tissues = Vec::from_iter(example.scene.scales.iter().map(|scale| {
            let knots = scale.standardised();
            // Fluid or air may be darker or brighter than anything else nearby.
            *[knots[0], knots[knots.len() - 1], *knots.choose(rng).expect("there are knots")]
                .choose(rng)
                .expect("there are three")
        }));
        let contrast = |(values, tissue): (&Vec<f32>, &f32)| {
            (taken.iter().map(|&voxel| values[voxel]).sum::<f32>() / taken.len() as f32 - tissue).abs()
        };
        patch.channels.iter().zip(&tissues).map(contrast).any(|contrast| contrast > p.least_contrast).then(
            || {
                let share = rng.random_range(0.0..p.most_of_scale) / example.shapes[0].len() as f64;
                for (channel, (values, tissue)) in patch.channels.iter_mut().zip(tissues).enumerate() {
                    let (texture, noise) = (rng.random_range(0.0..p.most_texture) as f32, self.noise(rng));
                    taken
                        .iter()
                        .zip(noise)
                        .for_each(|(&voxel, noise)| values[voxel] = tissue + texture * noise);
                    // In a real image, so much new tissue would change the scale.
                    if self.classifier.scales[channel].is_none() {
                        patch.scales[channel] = patch.scales[channel].with_share(tissue, share);
                        patch.scales[channel].standardise(values);
                    }
                }
                resection
            },
        )
    }

    fn noise(&self, rng: &mut Random) -> impl Iterator<Item = &f32> + use<'_, 'a, D> {
        self.noise[rng.random_range(0..self.noise.len())..].iter().chain(self.noise.iter().cycle())
    }

    /// Runs `network` on a new patch of `example`, and leaves the gradient of the loss on the tape.
    pub fn training_step(
        &self,
        example: &VoxelExample<D>,
        network: &Multiscale,
        tape: &mut MultiscaleTape,
        rng: &mut Random,
    ) {
        let (p, VoxelExample { scene, truth, shapes, centres, outline }) =
            (PatchSamplerParameters::<D>::default(), example);
        let ClassifierParameters::<D> { prior_slope, prior_voxels, growth_radius, .. } = Default::default();
        let is_resected = self.augmentation && rng.random_bool(p.resected);
        let has_ball = rng.random_bool(if is_resected { 0.5 } else { p.balls });
        let missed = centres[1].choose(rng).filter(|_| has_ball && !is_resected && rng.random_bool(p.missed));
        let (centre, part) = *missed.or(centres[0].choose(rng)).expect("a shape has points");
        let random = |size: f64, rng: &mut Random| Vector::<D>::from_fn(|_, _| size * gaussian(rng));
        let centre = centre + random(0.25 * growth_radius, rng);

        let augmentation =
            if self.augmentation { Augmentation::new(outline, rng) } else { Augmentation::none() };
        let (mut linear, mut to_model) = (Matrix::<D>::identity(), self.classifier.position_features(scene));
        let mirror = self.mirrors.get(rng.random_range(0..=self.mirrors.len()));
        if let Some((axis, flip, _)) = mirror {
            linear.column_mut(*axis).neg_mut();
            to_model = if self.classifier.round { to_model } else { to_model.then(flip) };
        }
        let mut to_lattice =
            Pose::through(linear, &Vector::repeat((p.side / 2) as f64), &centre.map(f64::round));
        if self.augmentation && rng.random_bool(p.strained) {
            let spin = if self.classifier.round { random_rotation(rng) } else { Matrix::identity() };
            to_lattice = to_lattice.then(&Pose::through(spin * augmentation.axes[1], &centre, &centre));
        }
        let samplers =
            Vec::from_iter(scene.channels.iter().map(|image| augmentation.crop_and_pad(Sampler::new(image))));
        let mut patch = Patch::new(scene, &samplers, [p.side; D], to_lattice);
        let resection = is_resected.then(|| self.resect(example, &mut patch, (centre, part), rng)).flatten();
        for (values, fixed) in
            patch.channels.iter_mut().zip(&self.classifier.scales).filter(|_| self.augmentation)
        {
            let strength = if fixed.is_some() { p.on_fixed_scale } else { 1.0 };
            let [gain, offset, level] = p.intensity.map(|size| (strength * size * gaussian(rng)) as f32);
            for values in values.chunks_mut(self.noise.len() / 2) {
                let noise = &self.noise[rng.random_range(0..self.noise.len() / 2)..];
                values
                    .iter_mut()
                    .zip(noise)
                    .for_each(|(value, noise)| *value += gain * *value + offset + level * noise);
            }
        }

        let (fields, error) =
            (shapes.choose(rng).expect("there are shapes"), uniform(p.log_errors, rng).exp());
        let waves = p.waves.map(|[length, share]| {
            (
                random_rotation::<D>(rng).column(0) / length,
                random(share * error, rng),
                rng.random_range(0.0..std::f64::consts::TAU),
            )
        });
        let far = random(field::range::<D>() * f64::from(rng.random_bool(p.displaced)), rng);
        let own = Vec::from_iter(fields.iter().map(|_| {
            (
                far + random(p.part_errors[0] * error, rng),
                (p.part_errors[1] * error * gaussian(rng) / field::range::<D>()) as f32,
            )
        }));
        let reach = Vector::repeat(0.7 * p.side as f64) + far.abs();
        let bounds = [centre - reach, centre + reach];
        let near = parts_near(fields, &bounds, |part, place| place + own[usize::from(part) - 1].0);
        let seen_as = |part: u8| {
            mirror.map_or(part, |(_, _, symmetry)| symmetry.partners[usize::from(part) - 1] as u8 + 1)
        };
        let near = |place: &Vector<D>, parts: &mut Vec<NearPart>| {
            let waved = waves
                .iter()
                .map(|(wave, push, phase)| push * f64::from(((wave.dot(place) + phase) as f32).sin()));
            let first = parts.len();
            near(&(place + waved.sum::<Vector<D>>()), parts);
            for NearPart { part, depth } in &mut parts[first..] {
                // The ends of the range stay where they are.
                *depth += own[usize::from(*part) - 1].1 * (1.0 - depth.powi(2));
                *part = seen_as(*part);
            }
        };
        let ball = has_ball.then(|| Ball {
            centre,
            radius: growth_radius * uniform([1.0, 2.0], rng),
            part: seen_as(part),
        });
        let places = patch.describe(scene, &near, ball.as_slice(), &to_model, &mut tape.voxels);
        network.forward(tape, true);

        for (place, range) in places.iter().zip(tape.voxels[0].ranges()) {
            let (parts, logits) = (&tape.voxels[0].parts[range.clone()], &mut tape.logits[range]);
            logits
                .iter_mut()
                .zip(parts)
                .for_each(|(logit, near)| *logit += prior_slope * prior::<D>(near, prior_voxels));
            let most = logits.iter().copied().fold(0.0, f32::max);
            logits.iter_mut().for_each(|logit| *logit = (*logit - most).exp());
            let total = logits.iter().sum::<f32>() + (-most).exp();
            logits.iter_mut().for_each(|logit| *logit /= total);
            // The gradient of the cross-entropy is the probability less the truth.
            for (voxel, weight) in
                scene.lattice.corners(place).filter(|corner| corner.1 > 0.0 && truth[corner.0] != 0)
            {
                let is_kept = !resection.as_ref().is_some_and(|own| own.takes(truth[voxel], place));
                let at = parts.iter().position(|near| is_kept && near.part == seen_as(truth[voxel]));
                at.inspect(|&at| logits[at] -= weight);
            }
        }
    }
}
