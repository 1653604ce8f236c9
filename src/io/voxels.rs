//! An image's numbers in the file's own type. Blank stretches take no memory, so that a small organ
//! in a large mask costs little more than passing over the file.

use bytes::Bytes;

use super::number::Number;
use crate::Result;

/// The bytes in a block, which are few enough that most blocks around an organ are blank.
const BLOCK: usize = 1 << 14;
static BLANK: [u8; BLOCK] = [0; BLOCK];

#[derive(Clone, Debug)]
enum Block {
    /// So many zero bytes.
    Blank(usize),
    /// Little-endian.
    Stored(Bytes),
}

#[derive(Clone, Debug)]
pub(crate) struct Voxels {
    pub number: Number,
    blocks: Vec<Block>,
}

impl Voxels {
    pub fn new(number: Number) -> Self {
        Self { number, blocks: Vec::new() }
    }

    pub fn of_bytes(number: Number, bytes: &[u8], big_endian: bool) -> Self {
        let mut voxels = Self::new(number);
        voxels.push(bytes, big_endian);
        voxels
    }

    /// Little-endian numbers, which stay where they are.
    pub fn shared(number: Number, bytes: &Bytes) -> Self {
        let block = |chunk: &[u8]| match chunk == &BLANK[..chunk.len()] {
            true => Block::Blank(chunk.len()),
            false => Block::Stored(bytes.slice_ref(chunk)),
        };
        Self { number, blocks: bytes.chunks(BLOCK).map(block).collect() }
    }

    /// `values` in the smallest type that holds them.
    pub fn of_values<T: Copy + Into<f64>>(values: &[T]) -> Self {
        let is_blank = |chunk: &[T]| chunk.iter().fold(true, |all, &value| all & (value.into() == 0.0));
        let chunks: Vec<_> = values.chunks(BLOCK / 8).map(|chunk| (chunk, is_blank(chunk))).collect();
        let filled = chunks.iter().filter(|(_, is_blank)| !is_blank).flat_map(|(chunk, _)| *chunk);
        let mut voxels = Self::new(Number::holding(filled.map(|&value| value.into())));
        for (chunk, is_blank) in chunks {
            match is_blank {
                true => voxels.blocks.push(Block::Blank(chunk.len() * voxels.number.bytes())),
                false => voxels.push_values(chunk.iter().map(|&value| value.into())),
            }
        }
        voxels
    }

    /// Appends whole numbers' worth of bytes.
    pub fn push(&mut self, bytes: &[u8], big_endian: bool) {
        let width = self.number.bytes();
        self.blocks.extend(bytes.chunks(BLOCK).map(|chunk| {
            if chunk == &BLANK[..chunk.len()] {
                return Block::Blank(chunk.len());
            }
            let mut stored = Box::<[u8]>::from(chunk);
            match (big_endian, width) {
                (false, _) | (_, 1) => {}
                (_, 2) => stored.as_chunks_mut::<2>().0.iter_mut().for_each(|number| number.reverse()),
                _ => stored.chunks_exact_mut(width).for_each(<[u8]>::reverse),
            }
            Block::Stored(stored.into())
        }));
    }

    pub fn push_values(&mut self, values: impl Iterator<Item = f64>) {
        let mut bytes = Vec::new();
        self.number.encode(values, &mut bytes);
        self.push(&bytes, false);
    }

    /// Appends others of the same type.
    pub fn append(&mut self, mut others: Self) {
        self.blocks.append(&mut others.blocks);
    }

    /// The little-endian bytes, piece by piece.
    pub fn bytes(&self) -> impl Iterator<Item = &[u8]> {
        self.blocks.iter().map(|block| match block {
            Block::Blank(length) => &BLANK[..*length],
            Block::Stored(bytes) => bytes,
        })
    }

    /// Every number, passed through `take`.
    #[inline(always)]
    pub fn values<T: Clone>(&self, take: impl Fn(f64) -> T) -> Vec<T> {
        let width = self.number.bytes();
        let mut values = vec![take(0.0); self.bytes().map(<[u8]>::len).sum::<usize>() / width];
        let mut start = 0;
        for (block, bytes) in self.blocks.iter().zip(self.bytes()) {
            if let Block::Stored(_) = block {
                self.number.decode(bytes, false, &mut values[start..], &take);
            }
            start += bytes.len() / width;
        }
        values
    }

    /// Gives `visit` the numbers, a block at a time.
    pub fn for_blocks(&self, mut visit: impl FnMut(&[f64])) {
        let mut values = Vec::new();
        for bytes in self.bytes() {
            values.resize(bytes.len() / self.number.bytes(), 0.0);
            self.number.decode(bytes, false, &mut values, |value| value);
            visit(&values);
        }
    }

    /// The sum of the numbers but NaN, and how many were added.
    pub fn sum(&self) -> (f64, usize) {
        // Several sums side by side are several times as fast as one.
        let (mut sums, mut count, mut values) = ([0.0; 8], 0, Vec::new());
        for (block, bytes) in self.blocks.iter().zip(self.bytes()) {
            let length = bytes.len() / self.number.bytes();
            count += length;
            if let Block::Stored(_) = block {
                values.resize(length.next_multiple_of(sums.len()), 0.0);
                values[length..].fill(0.0);
                self.number.decode(bytes, false, &mut values, |value| value);
                if matches!(self.number, Number::F32 | Number::F64) {
                    for value in values.iter_mut().filter(|value| value.is_nan()) {
                        (*value, count) = (0.0, count - 1);
                    }
                }
                for chunk in values.as_chunks::<8>().0 {
                    sums = std::array::from_fn(|k| sums[k] + chunk[k]);
                }
            }
        }
        (sums.iter().sum(), count)
    }

    /// Gives `visit` the start, the length and the value of each stretch of equal numbers.
    pub fn for_runs(&self, mut visit: impl FnMut(usize, usize, f64) -> Result<()>) -> Result<()> {
        fn run<const N: usize>(bytes: &[u8]) -> usize {
            let numbers = bytes.as_chunks::<N>().0;
            numbers.iter().take_while(|&number| *number == numbers[0]).count()
        }
        let (mut start, width) = (0, self.number.bytes());
        for (block, mut bytes) in self.blocks.iter().zip(self.bytes()) {
            while !bytes.is_empty() {
                let length = match (block, width) {
                    (Block::Blank(length), _) => length / width,
                    (_, 1) => run::<1>(bytes),
                    (_, 2) => run::<2>(bytes),
                    (_, 4) => run::<4>(bytes),
                    _ => run::<8>(bytes),
                };
                visit(start, length, self.number.first(bytes, false))?;
                (start, bytes) = (start + length, &bytes[length * width..]);
            }
        }
        Ok(())
    }

    /// Takes apart `count` layers whose numbers alternate.
    pub fn layers(&self, count: usize) -> Vec<Self> {
        let (mut layers, width) = (vec![Self::new(self.number); count], self.number.bytes());
        let (mut start, mut own) = (0, Vec::new());
        for (block, bytes) in self.blocks.iter().zip(self.bytes()) {
            let length = bytes.len() / width;
            for first in 0..count.min(length) {
                let layer = &mut layers[(start + first) % count];
                if let Block::Blank(_) = block {
                    layer.blocks.push(Block::Blank((length - first).div_ceil(count) * width));
                } else {
                    own.clear();
                    own.extend(bytes.chunks_exact(width).skip(first).step_by(count).flatten());
                    layer.push(&own, false);
                }
            }
            start += length;
        }
        layers
    }
}
