//! The object in a label image.

use std::collections::BTreeSet;

use crate::geometry::Pose;
use crate::image::{Grid, Image};
use crate::io::Raster;
use crate::io::limits::VERTICES;
use crate::{Error, Result, Setting, memory, message};

/// Labels that were scaled into another type come back within this of a whole number.
const LABEL_ROUNDING: f64 = 0.05;
/// Whole-body atlases have about 120 labels. More than this are the greys of a picture.
const MOST_LABELS: usize = 150;

/// The bytes for a vertex of a contour with its cells, in lists that grow by doubling.
const VERTEX_BYTES: usize = 128;

/// Voxels of one label in a row along the first axis.
pub(crate) struct Run {
    /// Where it starts in memory.
    pub start: usize,
    pub length: usize,
    pub label: i64,
}

pub(crate) struct Mask<const D: usize> {
    grid: Grid<D>,
    pub runs: Vec<Run>,
    /// The labels that make it up.
    pub labels: Vec<i64>,
    /// The image's other labels.
    pub others: Vec<i64>,
    /// Whether it has every corner of the image, but not every voxel.
    pub looks_inverted: bool,
}

/// The voxels with one of the `wanted` labels, or with any but zero if none is named.
pub(crate) fn mask_of<const D: usize>(raster: &Raster, wanted: &[i64]) -> Result<Mask<D>> {
    let (grid, [slope, intercept]) = (raster.grid::<D>(), raster.scale);
    let is_object = |label: i64| if wanted.is_empty() { label != 0 } else { wanted.contains(&label) };
    let threshold = raster.is_lossy.then(|| threshold(raster)).transpose()?;
    let (mut present, mut runs, width) = (BTreeSet::new(), Vec::new(), grid.size[0]);
    for (layer, voxels) in raster.layers.iter().enumerate() {
        voxels.for_runs(|mut start, length, number| {
            let value = match threshold {
                Some(threshold) => 255 * i64::from(number > threshold),
                None => whole(number * slope + intercept)?,
            };
            let segment = raster.segments.iter().find(|s| (s.layer, s.value) == (layer, value));
            let (label, end) = (segment.map_or(value, |segment| segment.label), start + length);
            if label != 0 && (present.len() <= MOST_LABELS || is_object(label)) {
                present.insert(label);
            }
            if wanted.is_empty() && present.len() > MOST_LABELS.max(raster.segments.len()) {
                return Err(Error::Invalid(message!(
                    "it has over {MOST_LABELS} different values, so it looks like an image and not a mask; \
                     threshold it, or pick labels with ",
                    Setting::Labels
                )));
            }
            while is_object(label) && start < end {
                let length = (width - start % width).min(end - start);
                memory::push(&mut runs, Run { start, length, label })?;
                start += length;
            }
            // The boundary has a vertex at either end of a run.
            VERTICES.check(2 * runs.len()).map(drop)
        })?;
    }
    if runs.is_empty() {
        return Err(match present.is_empty() {
            true => Error::invalid("the mask is empty: its only label is 0"),
            false => lacks(raster, wanted, present),
        });
    }
    let holds = |offset| runs.iter().any(|run| (run.start..run.start + run.length).contains(&offset));
    let corner = |c: usize| (0..D).map(|k| (c >> k & 1) * (grid.size[k] - 1) * grid.strides()[k]).sum();
    let looks_inverted = wanted.is_empty()
        && (0..1 << D).all(|c| holds(corner(c)))
        && runs.iter().map(|run| run.length).sum::<usize>() < grid.count();
    let (labels, others) = present.into_iter().partition(|&label| is_object(label));
    Ok(Mask { grid, runs, labels, others, looks_inverted })
}

/// The error for labels that it does not have, with the names of those that it has.
pub(crate) fn lacks(raster: &Raster, wanted: &[i64], present: BTreeSet<i64>) -> Error {
    let named = |label: i64| match raster.segments.iter().find(|segment| segment.label == label) {
        Some(segment) => format!("{label} ({})", segment.name),
        None => label.to_string(),
    };
    Error::MissingLabel { wanted: wanted.to_vec(), present: present.into_iter().map(named).collect() }
}

/// The level between the two tones of a mask that was saved as JPEG, which rings around every edge.
fn threshold(raster: &Raster) -> Result<f64> {
    let greys = raster.values()?;
    let top = greys.iter().copied().fold(0.0, f32::max);
    let is_between = |grey: f32, margin: f32| (margin * top..(1.0 - margin) * top).contains(&grey);
    let blurred = greys.iter().filter(|&&grey| is_between(grey, 0.25)).count();
    let bright = greys.iter().filter(|&&grey| grey > 0.5 * top).count();
    // Ringing is never flat for longer than one of JPEG's blocks.
    let has_third_tone = greys.chunk_by(f32::eq).any(|run| run.len() > 16 && is_between(run[0], 0.06));
    match raster.greys.is_none() && top >= 32.0 && 4 * blurred < bright && !has_third_tone {
        true => Ok(0.5 * f64::from(top)),
        false => Err(Error::invalid(
            "it is a JPEG of more than black and white, so it is an image, or a mask whose labels were \
             blurred; save masks as PNG",
        )),
    }
}

/// The label that a value stands for. NaN is background.
fn whole(value: f64) -> Result<i64> {
    let label = (value + 0.5f64.copysign(value)) as i64;
    match value.is_nan() || (value - label as f64).abs() <= LABEL_ROUNDING {
        true => Ok(label),
        false => Err(Error::invalid(format!(
            "it holds values such as {}, but a mask's labels are whole numbers; threshold it first",
            value as f32
        ))),
    }
}

impl<const D: usize> Mask<D> {
    /// Claims the memory for its contour, within the `part` of the grid that holds it.
    pub fn claim_contour(&self, part: &Grid<D>) -> Result<memory::Claim> {
        // There is a vertex on each face that two voxels of the object do not share.
        let shared_along = |stride: usize| {
            let (mut next, mut shared) = (0, 0);
            for run in &self.runs {
                let (start, end) = (run.start + stride, run.start + stride + run.length);
                next +=
                    self.runs[next..].iter().take_while(|other| other.start + other.length <= start).count();
                let beside = self.runs[next..].iter().take_while(|other| other.start < end);
                let overlap = |other: &Run| {
                    (other.start + other.length).min(end).saturating_sub(other.start.max(start))
                };
                shared += beside.filter(|other| other.label == run.label).map(overlap).sum::<usize>();
            }
            shared
        };
        let voxels: usize = self.runs.iter().map(|run| run.length).sum();
        let across =
            self.grid.strides().into_iter().skip(1).map(|stride| voxels.saturating_sub(shared_along(stride)));
        let vertices = 2 * (self.runs.len() + across.sum::<usize>());
        // Marching keeps a bit for each voxel, in padded rows.
        let bits =
            (part.size[0] / 8 + 24) * part.size[1..].iter().map(|length| length + 2).product::<usize>();
        memory::claim(bits + vertices * VERTEX_BYTES)
    }

    /// The voxels of one of its labels, or of all, on the smallest part of the grid that holds them.
    pub fn image(&self, label: Option<i64>) -> Result<Image<u8, D>> {
        let grid = &self.grid;
        let runs = || self.runs.iter().filter(|run| label.is_none_or(|label| label == run.label));
        let (mut low, mut end) = (grid.size, [0; D]);
        for run in runs() {
            for (k, at) in grid.index(run.start).into_iter().enumerate() {
                low[k] = low[k].min(at);
                end[k] = end[k].max(at + if k == 0 { run.length } else { 1 });
            }
        }
        let shift = grid.to_world.apply(&low.map(|at| at as f64).into());
        let part = Grid {
            size: std::array::from_fn(|k| end[k] - low[k]),
            to_world: Pose { shift, ..grid.to_world },
        };
        let (mut values, strides) = (memory::filled(0, part.count())?, part.strides());
        for run in runs() {
            let index = grid.index(run.start);
            let at: usize = (0..D).map(|k| (index[k] - low[k]) * strides[k]).sum();
            values[at..at + run.length].fill(1);
        }
        Ok(Image { grid: part, values })
    }
}
