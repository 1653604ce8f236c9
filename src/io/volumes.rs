//! Images with several values a voxel: the channels of a scan, or the frames of a film.

use super::Raster;
use super::canvas::Canvas;
use super::limits::{CASES, VOXELS, product};
use super::voxels::Voxels;
use crate::words::by;
use crate::{Error, Result, Setting, message};

/// The volumes of a 4D file, which share its grid and its scale.
#[derive(Clone, Debug)]
pub(crate) struct Volumes {
    pub all: Vec<Voxels>,
    /// The lengths of all its axes, as the file lists them.
    lengths: Vec<usize>,
}

/// The axis of a file that is not in space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FourthAxis {
    pub length: usize,
    /// Whether a voxel's values lie side by side, rather than one volume after another.
    pub is_fastest: bool,
}

impl FourthAxis {
    /// That of a file whose axes have these `lengths`: so many values side by side, or else an axis past the third.
    pub fn of(side_by_side: usize, lengths: &[usize]) -> Result<Self> {
        let beyond = lengths.iter().skip(3).copied().filter(|&length| length > 1);
        let long = Vec::from_iter(beyond.chain((side_by_side != 1).then_some(side_by_side)));
        let axis = Self { length: product(&long), is_fastest: side_by_side != 1 };
        if long.len() > 1 || axis.length == 0 {
            return Err(several_volumes(&axis.before(side_by_side, lengths)));
        }
        CASES.check(axis.length)?;
        if axis.length > 1 {
            VOXELS.check(product(&lengths[..lengths.len().min(3)]).saturating_mul(axis.length))?;
        }
        Ok(axis)
    }

    fn before(self, side_by_side: usize, lengths: &[usize]) -> Vec<usize> {
        self.is_fastest.then_some(side_by_side).into_iter().chain(lengths.iter().copied()).collect()
    }

    /// The image that `voxels` make.
    pub fn raster(self, canvas: Canvas, voxels: Voxels) -> Result<Raster> {
        if self.length == 1 {
            return Ok(Raster::new(canvas, voxels));
        }
        let all = if self.is_fastest { voxels.layers(self.length)? } else { voxels.split(self.length)? };
        let mut raster = Raster::of_volumes(canvas, all);
        if let Some(volumes) = raster.volumes.as_mut().filter(|_| self.is_fastest) {
            volumes.lengths.rotate_right(1);
        }
        Ok(raster)
    }
}

pub(crate) fn several_volumes(lengths: &[usize]) -> Error {
    Error::invalid(format!("it is a {}D image ({}); save one volume of it", lengths.len(), by(lengths)))
}

impl Raster {
    /// An image of one volume or more.
    pub(crate) fn of_volumes(canvas: Canvas, all: Vec<Voxels>) -> Self {
        let (first, lengths) = (all[0].clone(), [&canvas.grid.size[..], &[all.len()]].concat());
        Self { volumes: (all.len() > 1).then_some(Volumes { all, lengths }), ..Self::new(canvas, first) }
    }

    /// How many values a voxel has: 3 in colour, or as many as a 4D file has volumes.
    pub fn channels(&self) -> usize {
        self.volumes.as_ref().map_or(self.colours.len().max(1), |volumes| volumes.all.len())
    }

    /// The values of each channel.
    pub(crate) fn channel_values(&self) -> Result<Vec<Vec<f32>>> {
        let [slope, intercept] = self.scale;
        let all = self.volumes.as_ref().map_or(&self.colours, |volumes| &volumes.all);
        all.iter().map(|voxels| voxels.values(|number| (number * slope + intercept) as f32)).collect()
    }

    /// One of its volumes, counted from 1, if it has several.
    pub(crate) fn into_frame(mut self, frame: usize) -> Result<Self> {
        let Some(Volumes { mut all, .. }) = self.volumes.take() else { return Ok(self) };
        if !(1..=all.len()).contains(&frame) {
            return Err(Error::invalid(format!(
                "it has no frame {frame}; its frames are 1 to {}",
                all.len()
            )));
        }
        let series = Vec::from_iter(self.series.get(frame - 1).cloned());
        Ok(Self { layers: vec![all.swap_remove(frame - 1)], series, ..self })
    }

    /// Refuses a 4D image.
    pub(crate) fn require_one_volume(&self) -> Result<()> {
        let Some(Volumes { all, lengths }) = &self.volumes else { return Ok(()) };
        let found = format!("it is a 4D image ({}), with {} values a voxel", by(lengths), all.len());
        Err(Error::Invalid(message!("{found}; save one volume of it, or choose one with ", Setting::Frame)))
    }
}
