//! The rearrangements of a design that are as likely as the given one if the trait has no effect.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::scorer::TIE;
use crate::{Error, Progress, Result};

/// From the fewest that can show p = 0.05.
const PERMUTATIONS: std::ops::RangeInclusive<usize> = 19..=1_000_000;
/// The permutations in one step of progress.
const STEP: usize = 64;

/// How many random permutations a test draws, and the seed that fixes them.
#[derive(Clone, Copy)]
pub(super) struct Draws {
    pub count: usize,
    pub seed: u64,
}

impl Draws {
    pub fn new(count: usize, seed: u64) -> Result<Self> {
        let (least, most) = PERMUTATIONS.into_inner();
        match PERMUTATIONS.contains(&count) {
            true => Ok(Self { count, seed }),
            false => Err(Error::invalid(format!("there can be {least} to {most} permutations"))),
        }
    }
}

/// For each unit, the row of the design that it gets, and that row's sign.
pub(super) type Permutation = Vec<(usize, f64)>;

pub(super) fn identity(units: usize) -> Permutation {
    (0..units).map(|row| (row, 1.0)).collect()
}

/// Units that are exchanged only with each other.
struct Block {
    units: Range<usize>,
    /// One of each set of equal rows, and how many the set has.
    kinds: Vec<(usize, usize)>,
    /// The number of its distinct arrangements, which stops at the largest there is.
    ways: u64,
}

/// A numbered list of permutations, with the given arrangement among them.
pub(super) struct Permutations {
    blocks: Vec<Block>,
    /// Whether each block keeps its order, and changes its sign instead.
    flips: bool,
    seed: u64,
    pub count: usize,
    /// Whether these are all that there are, each once.
    pub exact: bool,
}

impl Permutations {
    /// Every distinct permutation, or if there are more than `most`, the given one and that many at random.
    pub fn new(
        blocks: &[Range<usize>],
        flips: bool,
        row: impl Fn(usize) -> Vec<f64>,
        Draws { count: most, seed }: Draws,
    ) -> Self {
        let block = |units: &Range<usize>| {
            let mut kinds = BTreeMap::<Vec<u64>, (usize, usize)>::new();
            let mut ways = 1u64;
            for (unit, placed) in units.clone().zip(1..) {
                let kind = kinds.entry(row(unit).iter().map(|x| x.to_bits()).collect()).or_insert((unit, 0));
                kind.1 += 1;
                ways = ways.checked_mul(placed).map_or(u64::MAX, |more| more / kind.1 as u64);
            }
            Block {
                units: units.clone(),
                kinds: kinds.into_values().collect(),
                ways: if flips { 2 } else { ways },
            }
        };
        let blocks: Vec<Block> = blocks.iter().map(block).collect();
        let all = blocks.iter().fold(1u64, |all, block| all.saturating_mul(block.ways));
        Self { blocks, flips, seed, count: all.min(most as u64 + 1) as usize, exact: all <= most as u64 + 1 }
    }

    /// The share of them whose `statistic`, which is at most about one, reaches that of the given arrangement.
    pub fn p(
        &self,
        statistic: &(dyn Fn(&Permutation) -> f64 + Sync),
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<f64> {
        let observed = statistic(&identity(self.units())) - TIE;
        progress.stage(stage, self.count.div_ceil(STEP));
        let step = |start: usize| {
            let indices = start..self.count.min(start + STEP);
            let reached = indices.filter(|&index| statistic(&self.get(index)) >= observed).count();
            progress.step().map(|()| reached)
        };
        let reached = (0..self.count).into_par_iter().step_by(STEP).map(step).sum::<Result<usize>>()?;
        Ok(reached.max(1) as f64 / self.count as f64)
    }

    fn units(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.units.end)
    }

    pub fn get(&self, index: usize) -> Permutation {
        let mut permutation = identity(self.units());
        if index == 0 && !self.exact {
            return permutation;
        }
        // A stream for each, so that it does not matter which thread draws it.
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(index as u64);
        let mut digits = index as u64;
        for block in &self.blocks {
            let (own, digit) = (&mut permutation[block.units.clone()], digits % block.ways);
            digits /= block.ways;
            match (self.flips, self.exact) {
                (true, exact) => {
                    let flipped = if exact { digit == 1 } else { random.random() };
                    own.iter_mut().filter(|_| flipped).for_each(|unit| unit.1 = -1.0);
                }
                (false, true) => block.arrange(digit, own),
                (false, false) => own.shuffle(&mut random),
            }
        }
        permutation
    }
}

impl Block {
    /// The arrangement that has this `rank` in the lexical order of them all.
    fn arrange(&self, mut rank: u64, permutation: &mut [(usize, f64)]) {
        let (mut kinds, mut ways) = (self.kinds.clone(), self.ways);
        for (unit, left) in permutation.iter_mut().zip((1..=self.units.len() as u64).rev()) {
            for (row, count) in &mut kinds {
                let starting_with_it = ways * *count as u64 / left;
                if rank < starting_with_it {
                    (unit.0, ways, *count) = (*row, starting_with_it, *count - 1);
                    break;
                }
                rank -= starting_with_it;
            }
        }
    }
}

/// The ranges of runs with these `lengths`, one after another.
pub(super) fn runs(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    lengths.scan(0, |start, length| Some(std::mem::replace(start, *start + length)..*start)).collect()
}
