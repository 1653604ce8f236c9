//! The grey image that detection and search follow, where there are several channels.

use std::borrow::Cow;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::training_set::evenly;
use crate::geometry::{Boundary, Vector};
use crate::image::Image;
use crate::median::mean_and_deviation;
use crate::parameters::parameters;
use crate::training::{Cases, Subset, for_each};
use crate::words::counted;
use crate::{Error, Result, Silent, memory};

parameters! {
    struct MixParameters {
        /// The cases that the weights are learned from.
        cases: usize = 20,
        /// The vertices of each.
        vertices: usize = 500,
        /// The voxels that a channel's spread is measured on.
        voxels: usize = 20_000,
        /// Contrast is read this far on either side of the boundary, in voxels.
        reach: f64 = 1.5,
        /// Added to the variance of each channel's noise, as a share of the mean contrast. Channels may be nearly alike.
        ridge: f64 = 0.01,
    }
}

/// The channels that a segmenter has learned from, and their weights in the grey image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChannelMix {
    /// None if the files gave none.
    pub names: Vec<String>,
    /// None for a single channel.
    weights: Vec<f64>,
    /// Whether the channels are red, green and blue. Those share one scale, and others each have their own.
    is_colour: bool,
}

impl ChannelMix {
    /// Each direction in the space of the channels counts by its contrast across the boundary over that beside it.
    pub(super) fn learn<const D: usize>(all: &dyn Cases<D>) -> Result<Self> {
        let (names, p) = (all.channel_names(), MixParameters::default());
        let mut mix = Self { is_colour: names == crate::image::COLOURS, names, weights: Vec::new() };
        let count = all.channels(0).map_err(|error| error.within(all.id(0)))?.len();
        if count == 1 {
            return Ok(mix);
        }
        let some = Subset { all, indices: &evenly(all.count(), p.cases) };
        let scatters =
            for_each(&some, "", &Silent, |case, shape| Ok(mix.scatters(&some.channels(case)?, shape)))?;
        let [across, beside] = [0, 1].map(|k| scatters.iter().map(|own| &own[k]).sum::<DMatrix<f64>>());
        let ridge =
            DMatrix::identity(count, count) * (p.ridge * across.trace() / count as f64 + f64::MIN_POSITIVE);
        let mut noise = (beside + ridge).symmetric_eigen();
        noise.eigenvalues.apply(|variance| *variance = variance.sqrt().recip());
        let whitening = noise.recompose();
        let contrasts = (&whitening * across * &whitening).symmetric_eigen();
        let strongest = contrasts.eigenvalues.imax();
        let weighted = |k: usize| {
            let (direction, excess) = (
                contrasts.eigenvectors.column(k),
                (contrasts.eigenvalues[k] - 1.0).max(f64::from(k == strongest)),
            );
            direction * excess.sqrt().copysign(direction[direction.iamax()])
        };
        let weights = whitening * (0..count).map(weighted).sum::<DVector<f64>>();
        mix.weights = weights.normalize().iter().copied().collect();
        Ok(mix)
    }

    /// The scatter matrices of the channels' differences across a shape's boundary, and on either side of it.
    fn scatters<const D: usize>(&self, channels: &[Image<f32, D>], shape: &Boundary<D>) -> [DMatrix<f64>; 2] {
        let (p, grid, scales) = (MixParameters::default(), channels[0].grid, self.scales(channels));
        let (to_index, normals) = (grid.to_world.inverse(), shape.normals());
        let mut sums = [0, 1].map(|_| DMatrix::zeros(channels.len(), channels.len()));
        for v in evenly(shape.points.len(), p.vertices) {
            let (place, way): (Vector<D>, _) =
                (to_index.apply(&shape.points[v]), (to_index.linear * normals[v]).normalize());
            let [deep, inner, outer, far] = [-3.0, -1.0, 1.0, 3.0].map(|steps| {
                let at = place + way * (steps * p.reach);
                DVector::from_fn(channels.len(), |k, _| channels[k].interpolate(&at).0 * scales[k])
            });
            for (sum, weight, step) in
                [(0, 1.0, &inner - &outer), (1, 0.5, deep - &inner), (1, 0.5, far - &outer)]
            {
                if step.sum().is_finite() {
                    sums[sum].ger(weight, &step, &step, 1.0);
                }
            }
        }
        sums
    }

    /// The factors that give the channels a standard deviation of one. Those of a colour picture share a factor.
    fn scales<const D: usize>(&self, channels: &[Image<f32, D>]) -> Vec<f64> {
        // An odd stride does not alias with the rows.
        let stride = (channels[0].values.len() / MixParameters::default().voxels) | 1;
        let deviation = |channel: &Image<f32, D>| {
            let some = channel.values.iter().step_by(stride).filter(|value| value.is_finite());
            mean_and_deviation(some.map(|&value| f64::from(value))).1
        };
        let mut deviations = Vec::from_iter(channels.iter().map(deviation));
        if self.is_colour {
            deviations = vec![deviations.iter().sum(); channels.len()];
        }
        deviations.into_iter().map(|own| if own > 0.0 { own.recip() } else { 0.0 }).collect()
    }

    /// How many channels there are.
    pub fn count(&self) -> usize {
        self.weights.len().max(1)
    }

    /// The `channels` as this reads them. A grey picture is a colour picture with three alike.
    pub(super) fn accept<'a, const D: usize>(
        &self,
        channels: &'a [Image<f32, D>],
    ) -> Result<Cow<'a, [Image<f32, D>]>> {
        match channels {
            [grey] if self.is_colour => Ok(vec![grey.clone(); self.count()].into()),
            _ if channels.len() != self.count() => Err(Error::invalid(format!(
                "the image has {}, but the model's images have {}",
                counted(channels.len(), "channel", "channels"),
                self.count()
            ))),
            _ if channels.iter().any(|own| own.grid != channels[0].grid) => {
                Err(Error::invalid("the image's channels lie on different grids"))
            }
            _ => Ok(channels.into()),
        }
    }

    /// The grey image of the `channels`.
    pub(super) fn grey<'a, const D: usize>(
        &self,
        channels: &'a [Image<f32, D>],
    ) -> Result<Cow<'a, Image<f32, D>>> {
        if self.weights.is_empty() {
            return Ok(Cow::Borrowed(&channels[0]));
        }
        let mut values = memory::collect(std::iter::repeat_n(0.0, channels[0].values.len()))?;
        for ((channel, scale), weight) in channels.iter().zip(self.scales(channels)).zip(&self.weights) {
            let factor = (scale * weight) as f32;
            values.iter_mut().zip(&channel.values).for_each(|(sum, value)| *sum += factor * value);
        }
        Ok(Cow::Owned(Image { grid: channels[0].grid, values }))
    }
}

/// Cases whose images are the grey mix of their channels.
pub(super) struct Mixed<'a, const D: usize> {
    pub all: &'a dyn Cases<D>,
    pub mix: &'a ChannelMix,
}

impl<const D: usize> Cases<D> for Mixed<'_, D> {
    fn count(&self) -> usize {
        self.all.count()
    }

    fn id(&self, index: usize) -> &str {
        self.all.id(index)
    }

    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<D>>> {
        self.all.shape(index)
    }

    fn absent_parts(&self, index: usize) -> &[i64] {
        self.all.absent_parts(index)
    }

    fn subject(&self, index: usize) -> Option<&str> {
        self.all.subject(index)
    }

    fn has_images(&self) -> bool {
        self.all.has_images()
    }

    fn image(&self, index: usize) -> Result<Cow<'_, Image<f32, D>>> {
        match self.mix.count() {
            1 => self.all.image(index),
            _ => Ok(Cow::Owned(self.mix.grey(&self.all.channels(index)?)?.into_owned())),
        }
    }

    fn channels(&self, index: usize) -> Result<Vec<Image<f32, D>>> {
        self.all.channels(index)
    }
}
