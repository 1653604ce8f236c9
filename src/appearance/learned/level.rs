//! One level of the learned appearance: the features of each site, and what the network predicts from them.

use super::sites::{CODE, Placed, Sites};
use super::stencils::StencilParameters;
use crate::align::radius;
use crate::geometry::{Boundary, Matrix, Vector, centroid};
use crate::image::{Image, Sampler, Stencil, standardise};
use crate::network::{Network, Rows, Tape};
use crate::parameters::parameters;

/// The outputs after a site's offset: the logarithms of its expected error across and along the boundary,
/// and the logit that the shape lies on its object at all.
pub(super) const ACROSS: usize = 3;
pub(super) const ALONG: usize = 4;
pub(super) const PRESENCE: usize = 5;
pub(crate) const OUTPUTS: usize = 6;

parameters! {
    struct FeatureParameters {
        /// Multiplies the difference between a normal in the image's axes and in the model's, as a feature.
        tilt_scale: f64 = 4.5,
        /// Multiplies a site's displacement from the mean shape, in steps, as a feature.
        displacement_scale: f64 = 0.45,
        /// The range of the samples along each normal whose mean and deviation standardise all samples.
        reference_samples: [usize; 2] = [2, 14],
        /// The logarithm of an expected error, in steps, is clipped to plus or minus this.
        largest_log_error: f32 = 4.0,
    }
}

/// A network, and how it reads an image at one level of detail.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Level<const D: usize> {
    /// The unit of the stencils and of the network's offsets, in the model's frame.
    pub step: f64,
    pub sites: Sites<D>,
    /// The cones in each site's frame, and the ball in the model's.
    pub stencils: [Stencil<D>; 2],
    /// Whether the shapes are too round to fix a rotation. A site's place then says little about what it
    /// will see, so all sites read alike: in their own frames, and with no code.
    pub round: bool,
    pub network: Network,
}

/// What a network predicts at one site. Lengths are in world units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prediction<const D: usize> {
    pub vertex: usize,
    pub normal: Vector<D>,
    /// The displacement to where the vertex belongs.
    pub offset: Vector<D>,
    /// The expected absolute error of that, across the boundary and along it.
    pub errors: [f64; 2],
    /// The logit that the shape lies on its object.
    pub presence: f64,
}

impl<const D: usize> Level<D> {
    pub fn features(stencils: &[Stencil<D>; 2]) -> usize {
        stencils[0].len() + stencils[1].len() + CODE + 3 * D
    }

    /// The features that are read from the image. They come first.
    pub(super) fn samples(&self) -> usize {
        self.stencils[0].len() + self.stencils[1].len()
    }

    /// The image for each stencil, cropped to what `shape` can read after moving by `slack` radii.
    pub(super) fn volumes(
        &self,
        image: &Image<f32, D>,
        shape: &Boundary<D>,
        scale: f64,
        slack: f64,
    ) -> Option<[Image<f32, D>; 2]> {
        let StencilParameters::<D> { reach, ball_step, .. } = Default::default();
        let margin = reach * self.step * scale + slack * radius(&shape.points);
        let near = image
            .near_for(self.step * scale, &shape.points, margin)?
            .filled()
            .winsorised()
            .into_reduced(self.step * scale);
        let wide = near.reduced(ball_step * self.step * scale);
        Some([near, wide])
    }

    /// Puts each site's features on the tape. The matrices distort the cones and the ball.
    pub(super) fn describe<'a>(
        &self,
        placed: &Placed<D>,
        samplers: &[Sampler<D>; 2],
        [local, global]: [Matrix<D>; 2],
        tape: &'a mut Tape,
    ) -> &'a mut Rows {
        let (p, width) = (FeatureParameters::default(), Self::features(&self.stencils));
        let (features, [cones, ball]) = (tape.features(placed.points.len(), width), &self.stencils);
        let (step, centre) = (self.step * placed.scale, centroid(&placed.points));
        let (local, global) = (local * step, placed.turn * global * step);
        // Labels are drawn slice by slice, so their flat ends follow the image's axes and not the model's.
        let slices = samplers[0].axes_near(&placed.turn);
        for (site, row) in features.rows_mut().enumerate() {
            let (point, frame) = (&placed.points[site], &placed.frames[site]);
            let (near, row) = row.split_at_mut(cones.len());
            let (wide, row) = row.split_at_mut(ball.len());
            samplers[0].sample(point, &(frame * local), cones, near);
            samplers[1].sample(point, &if self.round { frame * local } else { global }, ball, wide);
            if self.round {
                row.fill(0.0);
                continue;
            }
            let (normal, away) =
                (frame.column(0), slices.tr_mul(&(point - centre)) - placed.scale * placed.rest[site]);
            let geometry = [
                placed.turn.tr_mul(&normal),
                p.tilt_scale * (slices - placed.turn).tr_mul(&normal),
                p.displacement_scale * away / step,
            ];
            row[..CODE].copy_from_slice(&self.sites.codes[site * CODE..][..CODE]);
            row[CODE..]
                .iter_mut()
                .zip(geometry.iter().flatten())
                .for_each(|(feature, &x)| *feature = x as f32);
        }
        // Only samples along the normals set the scale, so neither the scanner nor the field of view matters.
        standardise(
            &mut features.values,
            width,
            p.reference_samples[0]..p.reference_samples[1],
            self.samples(),
        );
        features
    }

    pub(super) fn read(
        &self,
        placed: &Placed<D>,
        volumes: &[Image<f32, D>; 2],
        tape: &mut Tape,
    ) -> Vec<Prediction<D>> {
        self.describe(placed, &volumes.each_ref().map(Sampler::new), [Matrix::identity(); 2], tape);
        let (step, limit) = (self.step * placed.scale, FeatureParameters::default().largest_log_error);
        let prediction = |((row, frame), &vertex): ((&[f32], &Matrix<D>), &u32)| Prediction {
            vertex: vertex as usize,
            normal: frame.column(0).into(),
            offset: frame * Vector::from_fn(|k, _| f64::from(row[k]) * step),
            errors: [ACROSS, ALONG].map(|k| f64::from(row[k].clamp(-limit, limit).exp()) * step),
            presence: row[PRESENCE].into(),
        };
        self.network
            .predict(tape)
            .rows()
            .zip(&placed.frames)
            .zip(&self.sites.vertices)
            .map(prediction)
            .collect()
    }
}
