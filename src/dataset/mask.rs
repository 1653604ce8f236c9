//! The object in a label image.

use std::collections::{BTreeMap, BTreeSet};

use super::background::{background, corner_labels};
use super::frame::Frame;
use super::tones::{Threshold, ToneParameters, Tones, tones};
use crate::geometry::Pose;
use crate::image::{Grid, Image};
use crate::io::Raster;
use crate::io::limits::VERTICES;
use crate::{Error, Finding, Result, Setting, memory, message};

/// Labels that were scaled into another type come back within this of a whole number.
const LABEL_ROUNDING: f64 = 0.05;
/// The most parts of a model. Whole-body atlases have about 120 labels, and more than this are the greys of a picture.
const MOST_LABELS: usize = 200;
/// A label with less than this share of the surface is stray voxels, or lies within the others.
const ON_SURFACE: f64 = 0.02;

/// The bytes for a vertex of a contour with its cells, in lists that grow by doubling.
const VERTEX_BYTES: usize = 128;

/// Voxels of one label in a row along the first axis.
pub(crate) struct Run {
    /// Where it starts in memory.
    pub start: usize,
    pub length: usize,
    pub label: i64,
}

impl Run {
    pub fn end(&self) -> usize {
        self.start + self.length
    }

    /// The label at an `offset` in memory, among `runs` that are in order, or else 0.
    pub fn label_at(runs: &[Self], offset: usize) -> i64 {
        let last = runs[..runs.partition_point(|run| run.start <= offset)].last();
        last.filter(|run| offset < run.end()).map_or(0, |run| run.label)
    }
}

pub(crate) struct Mask<const D: usize> {
    grid: Grid<D>,
    /// In the order of memory.
    pub runs: Vec<Run>,
    /// The voxels that nobody has labelled.
    ignored: Vec<Run>,
    /// The labels that make it up.
    pub labels: Vec<i64>,
    /// The image's other labels.
    pub others: Vec<i64>,
    /// What was decided about its values.
    pub findings: Vec<Finding>,
}

/// The voxels with one of the `wanted` labels, or with any but the background's and the `ignored` one if none is
/// named. There may be none.
pub(crate) fn mask_of<const D: usize>(
    raster: &Raster,
    wanted: &[i64],
    ignored: Option<i64>,
) -> Result<Mask<D>> {
    let plain = || Mask::<D>::read(raster, None, wanted, ignored);
    let first = (!raster.is_lossy).then(plain);
    let may_have_greys = raster.segments.is_empty()
        && first.as_ref().is_none_or(|first| match first {
            Ok(mask) => mask.may_have_greys(),
            Err(error) => !error.is_out_of_memory(),
        });
    let (threshold, mut mask) = match (if may_have_greys { tones(raster)? } else { Tones::Other }, first) {
        (Tones::Two(threshold), _) => {
            let mut mask = Mask::read(raster, Some(&threshold), wanted, ignored)?;
            mask.findings.extend((!raster.is_lossy).then_some(Finding::GreyEdges));
            (Some(threshold), mask)
        }
        (_, None) => {
            return Err(Error::invalid(
                "it is a JPEG of more than black and white, so it is an image, or a mask whose labels were \
                 blurred; save masks as PNG",
            ));
        }
        (Tones::Blurred, Some(Ok(_))) if wanted.is_empty() => {
            return Err(Error::Invalid(message!(
                "its values change from voxel to voxel, so it looks like an image, or a mask whose labels were \
                 blurred; resize masks by the nearest voxel, or pick labels with ",
                Setting::Labels
            )));
        }
        (_, Some(first)) => (None, first?),
    };
    if !raster.segments.is_empty() {
        return Ok(mask);
    }
    let frame = Frame::of(&mask.runs, &mask.grid).filter(|frame| wanted.is_empty() || frame.ground == 0);
    if let Some(frame) = &frame {
        mask.leave_out(frame);
        mask.findings.push(Finding::Frame);
    }
    if !wanted.is_empty() {
        return Ok(mask);
    }

    let has_zero =
        mask.runs.iter().chain(&mask.ignored).map(|run| run.length).sum::<usize>() < mask.grid.count();
    let ground = match &frame {
        Some(frame) => Some(frame.ground).filter(|&ground| ground != 0),
        None => background(&mask.runs, &mask.labels, has_zero, &mask.grid),
    };
    let Some(ground) = ground else {
        let fills_corners = has_zero && !corner_labels(&mask.runs, &mask.grid).contains(&0);
        mask.findings.extend(fills_corners.then_some(Finding::FillsCorners));
        return Ok(mask);
    };
    match (mask.labels.len(), has_zero) {
        (1, true) => {
            let mut dark = Mask::read(raster, threshold.as_ref(), &[0], ignored)?;
            frame.iter().for_each(|frame| dark.leave_out(frame));
            mask = Mask { others: Vec::new(), findings: mask.findings, ..dark };
        }
        (_, true) if ground > 0 => {
            return Err(Error::Invalid(message!(
                "label {ground} surrounds both 0 and other labels, so either may be the background; pick the \
                 object with ",
                Setting::Labels
            )));
        }
        _ => {
            mask.runs.retain(|run| run.label != ground);
            mask.labels.retain(|&label| label != ground);
        }
    }
    mask.findings.push(Finding::Background(ground));
    Ok(mask)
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
    /// The voxels with one of the `wanted` labels, or with any but 0 and the `ignored` one if none is named.
    fn read(
        raster: &Raster,
        threshold: Option<&Threshold>,
        wanted: &[i64],
        ignored: Option<i64>,
    ) -> Result<Self> {
        let (grid, [slope, intercept]) = (raster.grid::<D>(), raster.scale);
        let ignored = ignored.filter(|label| !wanted.contains(label));
        let is_object = |label: i64| if wanted.is_empty() { label != 0 } else { wanted.contains(&label) };
        let (mut present, mut runs, mut unlabelled) = (BTreeSet::new(), Vec::<Run>::new(), Vec::new());
        let mut add = |mut start: usize, length: usize, label: i64| {
            let (end, width, is_ignored) = (start + length, grid.size[0], Some(label) == ignored);
            if !is_ignored && (is_object(label) || (label != 0 && present.len() <= MOST_LABELS)) {
                present.insert(label);
            }
            if wanted.is_empty() && present.len() > MOST_LABELS.max(raster.segments.len()) {
                return Err(Error::Invalid(message!(
                    "it has over {MOST_LABELS} different values, so it looks like an image and not a mask; \
                     threshold it, or pick labels with ",
                    Setting::Labels
                )));
            }
            while (is_ignored || is_object(label)) && start < end {
                let length = (width - start % width).min(end - start);
                memory::push(
                    if is_ignored { &mut unlabelled } else { &mut runs },
                    Run { start, length, label },
                )?;
                start += length;
            }
            // The boundary has a vertex at either end of a run.
            VERTICES.check(2 * runs.len()).map(drop)
        };
        match threshold {
            Some(threshold) => threshold.for_runs(raster, add)?,
            None => raster.layers.iter().enumerate().try_for_each(|(layer, voxels)| {
                voxels.for_runs(|start, length, number| {
                    let value = whole(number * slope + intercept)?;
                    let segment = raster.segments.iter().find(|s| (s.layer, s.value) == (layer, value));
                    add(start, length, segment.map_or(value, |segment| segment.label))
                })
            })?,
        }
        if raster.layers.len() > 1 {
            runs.sort_by_key(|run| run.start);
        }
        let (labels, others) = present.into_iter().partition(|&label| is_object(label));
        let findings = Vec::from_iter(unlabelled.first().map(|run| Finding::Ignored(run.label)));
        Ok(Self { grid, runs, ignored: unlabelled, labels, others, findings })
    }

    /// Takes a `frame` for pixels that nobody has labelled, so that its inner side is the picture's edge.
    fn leave_out(&mut self, frame: &Frame) {
        let size = [self.grid.size[0], self.grid.size[1]];
        [self.runs, self.ignored] = [&self.runs, &self.ignored].map(|runs| frame.clip(runs, size[0]));
        self.ignored.extend(frame.runs(size));
        self.labels.retain(|&label| self.runs.iter().any(|run| run.label == label));
    }

    /// Whether its values are many enough, and far enough apart, to be two tones and the greys between.
    fn may_have_greys(&self) -> bool {
        let (parameters, values) = (ToneParameters::default(), self.labels.iter().chain(&self.others));
        let [least, most] =
            values.clone().fold([0, 0], |[least, most], &value| [value.min(least), value.max(most)]);
        values.count() > parameters.fewest_greys && most.abs_diff(least) as f64 >= parameters.contrast
    }

    /// The labels that its surface is made of, as seen along the first axis.
    pub fn outer_labels(&self) -> Vec<i64> {
        if self.labels.len() == 1 {
            return self.labels.clone();
        }
        let (mut faces, mut reached) = (BTreeMap::<i64, usize>::new(), None);
        for (at, run) in self.runs.iter().enumerate() {
            let is_first = reached.is_none_or(|end| end < run.start);
            let is_last = reached.is_none_or(|end| end < run.end())
                && self.runs.get(at + 1).is_none_or(|next| run.end() < next.start);
            if is_first || is_last {
                *faces.entry(run.label).or_default() += usize::from(is_first) + usize::from(is_last);
            }
            reached = reached.max(Some(run.end()));
        }
        let least = ON_SURFACE * faces.values().sum::<usize>() as f64;
        faces.into_iter().filter(|&(_, count)| count as f64 >= least).map(|(label, _)| label).collect()
    }

    /// The grid less the slices at its ends that are wholly ignored, and on how many sides the mask reaches that.
    pub fn field_of_view(&self) -> (Grid<D>, usize) {
        let grid = &self.grid;
        let mut ignored = grid.size.map(|length| vec![0; length]);
        for run in &self.ignored {
            let index = grid.index(run.start);
            ignored[0][index[0]..][..run.length].iter_mut().for_each(|count| *count += 1);
            (1..D).for_each(|k| ignored[k][index[k]] += run.length);
        }
        let is_seen = |k: usize| move |&count: &usize| count < grid.count() / grid.size[k];
        let low = std::array::from_fn(|k| ignored[k].iter().position(is_seen(k)).unwrap_or(0));
        let end = std::array::from_fn(|k| ignored[k].iter().rposition(is_seen(k)).map_or(0, |last| last + 1));
        let [first, last] = self.bounds(None);
        let touched = (0..D).map(|k| usize::from(first[k] <= low[k]) + usize::from(last[k] >= end[k])).sum();
        (self.part_of_grid([low, end]), touched)
    }

    fn runs_of(&self, label: Option<i64>) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| label.is_none_or(|label| label == run.label))
    }

    /// The first index of the box around one of its labels, or around all, and the one beyond its last.
    fn bounds(&self, label: Option<i64>) -> [[usize; D]; 2] {
        let (mut low, mut end) = (self.grid.size, [0; D]);
        for run in self.runs_of(label) {
            for (k, at) in self.grid.index(run.start).into_iter().enumerate() {
                low[k] = low[k].min(at);
                end[k] = end[k].max(at + if k == 0 { run.length } else { 1 });
            }
        }
        [low, end]
    }

    fn part_of_grid(&self, [low, end]: [[usize; D]; 2]) -> Grid<D> {
        let shift = self.grid.to_world.apply(&low.map(|at| at as f64).into());
        Grid {
            size: std::array::from_fn(|k| end[k] - low[k]),
            to_world: Pose { shift, ..self.grid.to_world },
        }
    }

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
        let (grid, [low, end]) = (&self.grid, self.bounds(label));
        let part = self.part_of_grid([low, end]);
        let (mut values, strides) = (memory::filled(0, part.count())?, part.strides());
        for run in self.runs_of(label) {
            let index = grid.index(run.start);
            let at: usize = (0..D).map(|k| (index[k] - low[k]) * strides[k]).sum();
            values[at..at + run.length].fill(1);
        }
        Ok(Image { grid: part, values })
    }
}
