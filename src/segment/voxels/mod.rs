//! The last step of a segmentation. A convolutional network decides the voxels near a shape's boundaries, from the image
//! and from the distance to each part.

mod decisions;
mod field;
mod intensity;
mod patch;
mod sampler;
mod scene;

use rand::Rng;

pub(super) use self::decisions::Decisions;
use self::field::DistanceField;
pub(crate) use self::intensity::FixedScale;
use self::patch::{Ball, Patch, PatchParameters};
pub(super) use self::sampler::{PatchSampler, VoxelExample};
use self::scene::{Scene, axes_near};
use crate::geometry::{Boundary, Matrix, Pose, Vector, side_of};
use crate::image::{Grid, Image, Sampler};
use crate::network::{Multiscale, MultiscaleSizes, MultiscaleTape, NearPart, SCALES};
use crate::parameters::parameters;

parameters! {
    struct ClassifierParameters<const D: usize> {
        /// The lattice is coarser than the images where one part's boundary would have more voxels than this. Several
        /// parts get more, with the root of their number.
        boundary_voxels: f64 = if D == 2 { 400.0 } else { 20_000.0 },
        /// Of the network's scales.
        widths: [usize; SCALES] = [16, 32, 32],
        /// The same where there are many parts.
        wide_widths: [usize; SCALES] = [32, 32, 32],
        /// The parts that count as many.
        many_parts: usize = 8,
        /// The convolutions at each scale.
        blocks: [usize; SCALES] = if D == 2 { [3, 3, 3] } else { [4, 3, 2] },
        /// The shape adds this to a part's logit for each voxel of depth, in training.
        prior_slope: f32 = 0.7,
        /// It does so up to this many voxels either way.
        prior_voxels: f32 = 2.0,
        /// It adds this much more in use, since a search errs less than the shapes in training do.
        prior_trust: f32 = 1.0,
        /// Added to every part's logit. Dice is best where the threshold is a little under a half.
        bias: f32 = if D == 2 { 0.15 } else { 0.5 },
        /// Where a change reaches the edge of the decided voxels, a ball of this radius is decided too.
        growth_radius: f64 = if D == 2 { 14.0 } else { 6.0 },
        /// That is done at most so often.
        growth_rounds: usize = 3,
        /// Fewer voxels at that edge than these are noise.
        fewest_to_grow: usize = if D == 2 { 2 } else { 6 },
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Classifier<const D: usize> {
    /// The usual spacing of the images along each of the model's axes.
    pub voxel: Vector<D>,
    /// The least spacing of the lattice, at the model's size.
    pub finest: f64,
    /// For each channel, the scale that the images share, if they do.
    pub scales: Vec<Option<FixedScale>>,
    /// Whether the shapes are too round to fix a rotation, so that a voxel's place on them says nothing.
    pub round: bool,
    pub network: Multiscale,
}

/// What a shape adds to the logit of a part at this depth, over the slope.
fn prior<const D: usize>(near: &NearPart, voxels: f32) -> f32 {
    (near.depth * field::range::<D>() as f32).clamp(-voxels, voxels)
}

impl<const D: usize> Classifier<D> {
    /// An untrained one for the `mean` shape. Some of the images' grids come each with the model's rotation in it.
    pub(super) fn new(
        mean: &Boundary<D>,
        grids: &[(Grid<D>, Matrix<D>)],
        channels: usize,
        round: bool,
        rng: &mut impl Rng,
    ) -> Self {
        let (p, parts) = (ClassifierParameters::<D>::default(), mean.part_labels().len().max(1));
        let spacing = |(grid, turn): &(Grid<D>, Matrix<D>)| {
            Vector::from_fn(|k, _| axes_near(grid, turn).column(k).norm().ln())
        };
        let sizes = MultiscaleSizes {
            features: patch::features::<D>(channels),
            widths: if parts < p.many_parts { p.widths } else { p.wide_widths },
            blocks: p.blocks,
            taps: patch::taps::<D>(),
            parts,
        };
        Self {
            voxel: (grids.iter().map(spacing).sum::<Vector<D>>() / grids.len() as f64).map(f64::exp),
            finest: side_of::<D>(mean.area() / (p.boundary_voxels * (parts as f64).sqrt())),
            scales: vec![None; channels],
            round,
            network: Multiscale::new(&sizes, rng),
        }
    }

    /// Whether it could have come from training on this `mean` shape, and not from a damaged file.
    pub fn fits(&self, mean: &Boundary<D>) -> bool {
        let parts = mean.part_labels().len().max(1);
        let most = 2.0 * ClassifierParameters::<D>::default().boundary_voxels * parts as f64;
        !self.scales.is_empty()
            && parts <= u8::MAX.into()
            && self.boundary_voxels(mean.area()) <= most
            && self.network.fits(patch::features::<D>(self.scales.len()), patch::taps::<D>(), parts)
    }

    /// The voxels of its lattice that a boundary of this `area` passes.
    pub(super) fn boundary_voxels(&self, area: f64) -> f64 {
        area / self.voxel.map(|own| own.max(self.finest)).product().powf(1.0 - 1.0 / D as f64)
    }

    /// About the most bytes that it takes for the `mean` shape at this `scale`: the network's activations on the voxels that
    /// are decided, and the features and labels of the box around them.
    pub(super) fn bytes(&self, mean: &Boundary<D>, scale: f64) -> usize {
        let ([low, high], p) = (mean.bounds(), ClassifierParameters::<D>::default());
        let spacing = self.voxel.map(|own| own.max(self.finest * scale));
        let boxed =
            ((high - low) * scale).component_div(&spacing).add_scalar(2.0 * patch::CONTEXT as f64).product();
        let band = 2.0
            * PatchParameters::<D>::default().band
            * mean.area()
            * (scale / spacing.product().powf(1.0 / D as f64)).powi(D as i32 - 1);
        let floats = band.min(boxed) * (p.wide_widths[0] * (p.blocks[0] + 2) + patch::taps::<D>()) as f64
            + boxed * (3 + 2 * self.scales.len()) as f64;
        floats as usize * size_of::<f32>()
    }

    fn position_features(&self, scene: &Scene<D>) -> Pose<D> {
        if self.round { Pose::scaling(0.0) } else { scene.to_model }
    }

    /// Decides the voxels around a `shape` on the points of the `mean`. With them come each part's
    /// [intensities](Scene::intensities). None if the shape lies outside the image.
    pub(super) fn classify(
        &self,
        mean: &Boundary<D>,
        channels: &[Image<f32, D>],
        shape: &Boundary<D>,
    ) -> Option<(Decisions<D>, Vec<Vec<f64>>)> {
        let p = ClassifierParameters::<D>::default();
        let mut scene = Scene::new(self, mean, channels, shape)?;
        scene
            .scales
            .iter_mut()
            .zip(&self.scales)
            .for_each(|(own, fixed)| *own = FixedScale::or_own(fixed.as_ref(), *own));
        let (indexed, lattice) = (scene.indexed(shape), scene.lattice);
        let fields = DistanceField::of_parts(&indexed);
        let (mut decisions, mut tape) = (Decisions::new(lattice, &fields), MultiscaleTape::default());
        let (samplers, strides) =
            (Vec::from_iter(scene.channels.iter().map(Sampler::new)), lattice.strides());
        let place_of = |voxel: usize| Vector::from(lattice.index(voxel).map(|at| at as f64));
        let is_inner =
            |place: &Vector<D>| (0..D).all(|k| place[k] >= 1.0 && place[k] < lattice.size[k] as f64 - 1.0);

        let (mut corners, mut reach) = (indexed.points, PatchParameters::<D>::default().band);
        let (mut balls, mut settled) = (Vec::<Ball<D>>::new(), 0);
        for round in 0..=p.growth_rounds {
            let [low, high] = Boundary::landmarks(corners).bounds();
            let shift = low.map(|end| (end - reach).ceil());
            let size = std::array::from_fn(|k| (high[k] + reach - shift[k]) as usize + 1);
            let bounds = [shift, high.add_scalar(reach)];
            let near = parts_near(&fields, &bounds, |_, place| *place);
            let patch = Patch::new(&scene, &samplers, size, Pose { shift, ..Pose::identity() });
            let places =
                patch.describe(&scene, &near, &balls, &self.position_features(&scene), &mut tape.voxels);
            self.network.forward(&mut tape, false);
            for (place, range) in places.iter().zip(tape.voxels[0].ranges()) {
                if is_inner(place) && (round == 0 || balls[settled..].iter().any(|ball| ball.holds(place))) {
                    let logit = |(near, logit): (&NearPart, &f32)| {
                        (
                            near.part,
                            logit
                                + p.bias
                                + (p.prior_slope + p.prior_trust) * prior::<D>(near, p.prior_voxels),
                        )
                    };
                    let voxel = (0..D).map(|k| place[k] as usize * strides[k]).sum();
                    decisions.decide(
                        voxel,
                        tape.voxels[0].parts[range.clone()].iter().zip(&tape.logits[range]).map(logit),
                    );
                }
            }
            let is_seen = scene.is_seen();
            let frontier =
                decisions.frontier(|voxel| is_inner(&place_of(voxel)) && is_seen(&place_of(voxel)));
            if frontier.len() < p.fewest_to_grow {
                break;
            }
            settled = balls.len();
            for (centre, part) in frontier.into_iter().map(|(voxel, part)| (place_of(voxel), part)) {
                let is_covered =
                    |ball: &Ball<D>| ball.part == part && (ball.centre - centre).norm() < 0.5 * ball.radius;
                if !balls[settled..].iter().any(is_covered) {
                    balls.push(Ball { centre, radius: p.growth_radius, part });
                }
            }
            (corners, reach) = (
                balls[settled..].iter().map(|ball| ball.centre).collect(),
                p.growth_radius + field::range::<D>(),
            );
        }
        decisions.drop_strays(fields.len());
        let intensities = scene.intensities(&decisions.labels, fields.len());
        Some((decisions, intensities))
    }
}

/// Lists the parts within range of a place inside these `bounds`. `moved` gives the place at which a part's field is read.
fn parts_near<const D: usize>(
    fields: &[DistanceField<D>],
    [low, high]: &[Vector<D>; 2],
    moved: impl Fn(u8, &Vector<D>) -> Vector<D>,
) -> impl Fn(&Vector<D>, &mut Vec<NearPart>) {
    let meets = |(field, _): &(&DistanceField<D>, u8)| {
        let [own_low, own_high] = field.bounds();
        (0..D)
            .all(|k| own_low[k] - field::range::<D>() < high[k] && low[k] < own_high[k] + field::range::<D>())
    };
    let near = Vec::from_iter(fields.iter().zip(1..=u8::MAX).filter(meets));
    move |place, parts| {
        for &(field, part) in &near {
            let depth = field.depth(&moved(part, place));
            if depth > -1.0 {
                parts.push(NearPart { part, depth });
            }
        }
    }
}
