//! The rearrangements of a design that are as likely as the given one if the trait has no effect.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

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
        most: usize,
        seed: u64,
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

    pub fn get(&self, index: usize) -> Permutation {
        let mut permutation = identity(self.blocks.last().map_or(0, |block| block.units.end));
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
