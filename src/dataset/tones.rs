//! Telling labels from the greys that resizing or JPEG leave around a mask's edges.

use std::collections::HashMap;

use crate::io::Raster;
use crate::io::voxels::Voxels;
use crate::parameters::parameters;
use crate::{Error, Result, memory};

parameters! {
    /// What makes values the greys of an edge. Margins are shares of the contrast between the two tones.
    pub(super) struct ToneParameters {
        /// Whole numbers that span less than this are labels.
        contrast: f64 = 32.0,
        /// Halving a picture leaves three greys, and any other resizing more.
        fewest_greys: usize = 3,
        /// Labels are taken for blurred only beside this many greys, and three for each of them.
        fewest_blurred: usize = 12,
        /// A value within this of a tone is that tone's ringing.
        ringing: f64 = 0.06,
        /// A value beyond this from both tones is neither's.
        blur: f64 = 0.25,
        /// Each tone is exactly the value of this share of the voxels on its side, as in no noisy scan.
        plateau: f64 = 1.0 / 3.0,
        /// A straight edge is a row of one grey, but has less than this share of the rarer side's voxels.
        straight_edge: f64 = 0.1,
        /// Ringing is never flat for longer than one of JPEG's blocks.
        block: usize = 16,
        /// With more runs or values than these it is a scan, and is looked at no further.
        most_runs: usize = 1 << 23,
        most_values: usize = 1 << 17,
    }
}

/// What an image's values are.
pub(super) enum Tones {
    /// Two tones, with greys where they meet.
    Two(Threshold),
    /// Several labels, with greys where they meet, which cannot be given back to either.
    Blurred,
    /// Labels, or the greys of a scan.
    Other,
}

/// Takes two tones and their greys to 0 and a label.
pub(super) struct Threshold {
    /// The brightness of a picture in colour.
    greys: Option<Voxels>,
    level: f64,
    label: i64,
}

impl Threshold {
    /// Gives `visit` the start, the length and the label of each stretch of equal values.
    pub fn for_runs(
        &self,
        raster: &Raster,
        mut visit: impl FnMut(usize, usize, i64) -> Result<()>,
    ) -> Result<()> {
        for_greys(raster, &self.greys, |start, length, grey| {
            visit(start, length, if grey > self.level { self.label } else { 0 })
        })
    }
}

fn for_greys(
    raster: &Raster,
    greys: &Option<Voxels>,
    mut visit: impl FnMut(usize, usize, f64) -> Result<()>,
) -> Result<()> {
    let [slope, intercept] = if greys.is_some() { [1.0, 0.0] } else { raster.scale };
    greys.as_ref().unwrap_or(&raster.layers[0]).for_runs(|start, length, number| {
        visit(start, length, if number.is_finite() { number * slope + intercept } else { 0.0 })
    })
}

/// How one value lies along the first axis.
#[derive(Default)]
struct Tally {
    value: f64,
    voxels: usize,
    runs: usize,
    /// The runs of one voxel, and of up to two.
    short: [usize; 2],
    longest: usize,
}

impl Tally {
    /// Whether most of its runs are no longer than `length`, which is 1 or 2.
    fn is_within(&self, length: usize) -> bool {
        2 * self.short[length - 1] > self.runs
    }
}

/// A tally of each value, in their order.
fn tallies(raster: &Raster, greys: &Option<Voxels>) -> Result<Vec<Tally>> {
    let parameters = ToneParameters::default();
    let (mut all, mut runs) = (HashMap::<u64, Tally>::new(), 0);
    for_greys(raster, greys, |_, length, value| {
        let tally = all.entry(value.to_bits()).or_insert_with(|| Tally { value, ..Tally::default() });
        tally.voxels += length;
        tally.runs += 1;
        tally.short.iter_mut().skip(length - 1).for_each(|count| *count += 1);
        tally.longest = tally.longest.max(length);
        runs += 1;
        match runs > parameters.most_runs || all.len() > parameters.most_values {
            true => Err(Error::invalid("it is a scan")),
            false => Ok(()),
        }
    })?;
    let mut all = Vec::from_iter(all.into_values());
    all.sort_by(|a, b| a.value.total_cmp(&b.value));
    Ok(all)
}

/// A label fills a region, while a grey lies in a thin band and changes from one voxel to the next.
pub(super) fn tones(raster: &Raster) -> Result<Tones> {
    let parameters = ToneParameters::default();
    let greys = raster.greys.as_deref().map(Voxels::of_values).transpose()?;
    let Some(all) = memory::unless_exhausted(tallies(raster, &greys))? else { return Ok(Tones::Other) };
    let middle = 0.5 * (all[0].value + all[all.len() - 1].value);
    let sides = <[_; 2]>::from(all.split_at(all.partition_point(|tally| tally.value <= middle)));
    let [Some(low), Some(high)] = sides.map(|side| side.iter().max_by_key(|tally| tally.voxels)) else {
        return Ok(Tones::Other);
    };
    let [dark, light] = sides.map(|side| side.iter().map(|tally| tally.voxels).sum::<usize>());
    let (contrast, rarer) = (high.value - low.value, dark.min(light) as f64);
    let between = |margin: f64| {
        let range = low.value + margin * contrast..high.value - margin * contrast;
        all.iter().filter(move |tally| range.contains(&tally.value))
    };
    let within = |length| all.iter().filter(|tally| tally.is_within(length)).count();

    let are_two = if raster.is_lossy {
        let blurred: usize = between(parameters.blur).map(|tally| tally.voxels).sum();
        // Beside black, anything light is a mask. Beside grey, only a page under a silhouette is.
        contrast >= parameters.contrast
            && (low.value <= parameters.ringing * high.value || light > dark)
            && (blurred as f64) < parameters.blur * rarer
            && between(parameters.ringing).all(|tally| tally.longest <= parameters.block)
    } else {
        let is_third_tone =
            |tally: &Tally| !tally.is_within(2) && tally.voxels as f64 >= parameters.straight_edge * rarer;
        let is_plateau = |tone: &Tally, side: usize| tone.voxels as f64 >= parameters.plateau * side as f64;
        within(2) >= parameters.fewest_greys.max(all.len() / 2)
            && is_plateau(low, dark)
            && is_plateau(high, light)
            && !between(parameters.ringing).any(is_third_tone)
    };
    Ok(if are_two {
        let label = if raster.is_lossy { 255 } else { (high.value.round() as i64).max(1) };
        Tones::Two(Threshold { level: 0.5 * (low.value + high.value), label, greys })
    } else if within(1) >= parameters.fewest_blurred.max(3 * (all.len() - within(1))) && within(2) < all.len()
    {
        Tones::Blurred
    } else {
        Tones::Other
    })
}
