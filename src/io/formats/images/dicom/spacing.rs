//! How far apart the slices of a series lie, and how uneven ones become even.

use super::slices::Slice;
use crate::geometry::Vector;
use crate::io::number::Number;
use crate::io::voxels::Voxels;
use crate::median::median;
use crate::words::rounded;
use crate::{Error, Result};

/// A slice may lie this share of a step from its place: scanners round positions to a tenth of a millimetre.
const UNEVEN: f64 = 0.2;
/// Resampling makes at most so many slices of each one.
const MOST_REFINEMENT: f64 = 8.0;

pub struct Spacing {
    /// From one slice of the volume to the next. From a tilted gantry, that is not along the normal.
    pub step: Vector<3>,
    pub count: usize,
    /// If the series is uneven, where its slices lie, in steps.
    places: Option<Vec<f64>>,
}

impl Spacing {
    /// That of `slices`, which are in order. Fails if one is missing.
    pub fn of(slices: &[Slice]) -> Result<Self> {
        let (count, plane, first) = (slices.len(), slices[0].plane, slices[0].place());
        if count == 1 {
            return Ok(Self { step: plane.normal() * plane.between.unwrap_or(1.0), count, places: None });
        }
        let (whole, normal) = (slices[count - 1].place() - first, plane.normal());
        let heights = Vec::from_iter(slices.iter().map(|slice| (slice.place() - first).dot(&normal)));
        let (extent, step) = (heights[count - 1], whole / (count - 1) as f64);
        let is_near =
            |slice: &Slice, due: Vector<3>| (slice.place() - first - due).norm() <= UNEVEN * step.norm();
        if slices.iter().enumerate().all(|(at, slice)| is_near(slice, step * at as f64)) {
            return Ok(Self { step, count, places: None });
        }
        let gaps = Vec::from_iter(heights.array_windows().map(|[below, above]| above - below));
        if let Some(at) = missing_slice(slices, &gaps) {
            return Err(Error::invalid(format!(
                "a slice is missing: its {count} slices are mostly {} mm apart, but {} and {} are {} mm",
                rounded(median(gaps.iter().copied().filter(|&gap| gap < gaps[at]))),
                slices[at].instance.file,
                slices[at + 1].instance.file,
                rounded(gaps[at])
            )));
        }
        if let Some((odd, _)) =
            slices.iter().zip(&heights).find(|(slice, height)| !is_near(slice, whole * (**height / extent)))
        {
            return Err(Error::invalid(format!(
                "its slices are shifted sideways against each other, as {} is; keep one stack of them",
                odd.instance.file
            )));
        }
        let finest = gaps.iter().copied().fold(extent, f64::min);
        let steps = (extent / finest).round().min(MOST_REFINEMENT * count as f64).max(1.0);
        let places = Some(heights.iter().map(|height| height / extent * steps).collect());
        Ok(Self { step: whole / steps, count: steps as usize + 1, places })
    }

    pub fn warning(&self) -> Option<String> {
        let (own, even) = (self.places.as_ref()?.len(), self.count);
        Some(format!(
            "its {own} slices are unevenly spaced, and were resampled to {even} that are {} mm apart",
            rounded(self.step.norm())
        ))
    }

    /// The voxels of the volume. Bytes are labels or colours, so they are taken from the nearest slice, and other
    /// numbers are interpolated linearly.
    pub fn join(&self, slices: Vec<Slice>) -> Result<Voxels> {
        let number = slices[0].voxels.number;
        let mut voxels = Voxels::new(number);
        let Some(places) = &self.places else {
            slices.into_iter().for_each(|slice| voxels.append(slice.voxels));
            return Ok(voxels);
        };
        for at in (0..self.count).map(|at| at as f64) {
            let above = places.partition_point(|&place| place <= at).clamp(1, places.len() - 1);
            let share = (at - places[above - 1]) / (places[above] - places[above - 1]);
            if number == Number::U8 || share.min(1.0 - share) < 1e-3 {
                voxels.append(slices[above - usize::from(share < 0.5)].voxels.clone());
                continue;
            }
            let [below, above] = [above - 1, above].map(|at| slices[at].voxels.values(|value| value));
            let mixed = below?.into_iter().zip(above?).map(|(below, above)| below + share * (above - below));
            let is_whole = !matches!(number, Number::F32 | Number::F64);
            voxels.push_values(mixed.map(|value| if is_whole { value.round() } else { value }))?;
        }
        Ok(voxels)
    }
}

/// The gap in which a slice is missing, as against one in a stretch of thicker slices.
fn missing_slice(slices: &[Slice], gaps: &[f64]) -> Option<usize> {
    let is_wider = |gap: f64, other: f64| gap > (1.0 + 2.0 * UNEVEN) * other;
    let are_alike = |a: f64, b: f64| !is_wider(a, b) && !is_wider(b, a);
    let skips: Option<Vec<f64>> =
        slices.array_windows().map(|[a, b]| Some((b.number? - a.number?).abs())).collect();
    let skips = skips.unwrap_or_else(|| vec![0.0; gaps.len()]);
    let usual_skip = skips.iter().copied().fold(f64::INFINITY, f64::min);
    let stretches = Vec::from_iter(gaps.array_windows().filter(|[a, b]| are_alike(*a, *b)).map(|[a, _]| *a));
    let thickness_varies = slices.iter().any(|slice| slice.plane.thickness != slices[0].plane.thickness);
    (0..gaps.len()).find(|&at| {
        let beside = || [at.wrapping_sub(1), at + 1].into_iter().filter_map(|other| gaps.get(other));
        let is_wide = |&other: &f64| is_wider(gaps[at], other);
        let is_thick = thickness_varies
            && slices[at..at + 2]
                .iter()
                .any(|slice| slice.plane.thickness.is_some_and(|own| are_alike(own, gaps[at])));
        // The numbers skip as the positions do, or else nothing accounts for a gap that is wider than those beside it.
        let is_skipped = skips[at] > usual_skip && beside().any(is_wide) && !is_thick;
        is_skipped
            || (beside().all(is_wide) && !is_thick && !stretches.iter().any(|&own| are_alike(own, gaps[at])))
    })
}
