//! An image's numbers in the file's own type. Blank stretches take no memory, so that a small organ
//! in a large mask costs little more than passing over the file.

use bytes::Bytes;

use super::cursor::Cursor;
use super::number::Number;
use crate::{Error, Result, memory};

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

    pub fn of_bytes(number: Number, bytes: &[u8], big_endian: bool) -> Result<Self> {
        let mut voxels = Self::new(number);
        voxels.push(bytes, big_endian).map(|()| voxels)
    }

    /// The next `count` numbers among some `words`.
    pub fn of_text(number: Number, mut words: Cursor, count: usize) -> Result<Self> {
        let mut voxels = Self::new(number);
        for start in (0..count).step_by(BLOCK) {
            voxels.push_values(words.array(number, BLOCK.min(count - start), |value| value)?.into_iter())?;
        }
        Ok(voxels)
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
    pub fn of_values<T: Copy + Into<f64>>(values: &[T]) -> Result<Self> {
        Self::of_mapped(values, Into::into)
    }

    /// The same for the `number` that each value stands for.
    pub fn of_mapped<T: Copy>(values: &[T], number: impl Fn(T) -> f64) -> Result<Self> {
        let is_blank = |chunk: &[T]| chunk.iter().fold(true, |all, &value| all & (number(value) == 0.0));
        let chunks = memory::collect(values.chunks(BLOCK / 8).map(|chunk| (chunk, is_blank(chunk))))?;
        let filled = chunks.iter().filter(|(_, is_blank)| !is_blank).flat_map(|(chunk, _)| *chunk);
        let mut voxels = Self::new(Number::holding(filled.map(|&value| number(value))));
        memory::reserve(&mut voxels.blocks, chunks.len())?;
        for (chunk, is_blank) in chunks {
            match is_blank {
                true => voxels.blocks.push(Block::Blank(chunk.len() * voxels.number.bytes())),
                false => voxels.push_values(chunk.iter().map(|&value| number(value)))?,
            }
        }
        Ok(voxels)
    }

    /// Appends whole numbers' worth of bytes.
    pub fn push(&mut self, bytes: &[u8], big_endian: bool) -> Result<()> {
        let width = self.number.bytes();
        let block = |chunk: &[u8]| {
            if chunk == &BLANK[..chunk.len()] {
                return Ok(Block::Blank(chunk.len()));
            }
            let mut stored = memory::claim(chunk.len()).map(|_claim| Box::<[u8]>::from(chunk))?;
            match (big_endian, width) {
                (false, _) | (_, 1) => {}
                (_, 2) => stored.as_chunks_mut::<2>().0.iter_mut().for_each(|number| number.reverse()),
                _ => stored.chunks_exact_mut(width).for_each(<[u8]>::reverse),
            }
            Ok::<_, Error>(Block::Stored(stored.into()))
        };
        bytes.chunks(BLOCK).try_for_each(|chunk| memory::push(&mut self.blocks, block(chunk)?))
    }

    /// Appends so many zero bytes.
    pub fn push_blank(&mut self, length: usize) -> Result<()> {
        memory::extend(
            &mut self.blocks,
            (0..length).step_by(BLOCK).map(|start| Block::Blank(BLOCK.min(length - start))),
        )
    }

    pub fn is_blank(&self) -> bool {
        self.bytes().all(|bytes| bytes == &BLANK[..bytes.len()])
    }

    /// Appends about a block's worth of numbers.
    pub fn push_values(&mut self, values: impl Iterator<Item = f64>) -> Result<()> {
        let mut bytes = Vec::new();
        self.number.encode(values, &mut bytes);
        self.push(&bytes, false)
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
    pub fn values<T: Clone>(&self, take: impl Fn(f64) -> T) -> Result<Vec<T>> {
        let width = self.number.bytes();
        let mut values = memory::filled(take(0.0), self.bytes().map(<[u8]>::len).sum::<usize>() / width)?;
        let mut start = 0;
        for (block, bytes) in self.blocks.iter().zip(self.bytes()) {
            if let Block::Stored(_) = block {
                self.number.decode(bytes, false, &mut values[start..], &take);
            }
            start += bytes.len() / width;
        }
        Ok(values)
    }

    /// Appends each number times a slope plus an intercept to `scaled`.
    pub fn scale_into(&self, [slope, intercept]: [f64; 2], scaled: &mut Self) -> Result<()> {
        let mut values = Vec::new();
        self.bytes().try_for_each(|bytes| {
            values.resize(bytes.len() / self.number.bytes(), 0.0);
            self.number.decode(bytes, false, &mut values, |number| number * slope + intercept);
            scaled.push_values(values.iter().copied())
        })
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

    /// Takes apart `count` volumes that follow each other.
    pub fn split(&self, count: usize) -> Result<Vec<Self>> {
        let each = self.bytes().map(<[u8]>::len).sum::<usize>() / count;
        let (mut volumes, mut done) = (memory::filled(Self::new(self.number), count)?, 0);
        for (block, bytes) in self.blocks.iter().zip(self.bytes()) {
            let mut start = 0;
            while start < bytes.len() {
                let length = (each - done % each).min(bytes.len() - start);
                let part = match block {
                    Block::Blank(_) => Block::Blank(length),
                    Block::Stored(bytes) => Block::Stored(bytes.slice(start..start + length)),
                };
                memory::push(&mut volumes[done / each].blocks, part)?;
                (start, done) = (start + length, done + length);
            }
        }
        Ok(volumes)
    }

    /// Takes apart `count` layers whose numbers alternate.
    pub fn layers(&self, count: usize) -> Result<Vec<Self>> {
        let (mut layers, width) = (memory::filled(Self::new(self.number), count)?, self.number.bytes());
        let (mut start, mut own) = (0, Vec::new());
        for (block, bytes) in self.blocks.iter().zip(self.bytes()) {
            let length = bytes.len() / width;
            for first in 0..count.min(length) {
                let layer = &mut layers[(start + first) % count];
                if let Block::Blank(_) = block {
                    memory::push(&mut layer.blocks, Block::Blank((length - first).div_ceil(count) * width))?;
                } else {
                    own.clear();
                    own.extend(bytes.chunks_exact(width).skip(first).step_by(count).flatten());
                    layer.push(&own, false)?;
                }
            }
            start += length;
        }
        Ok(layers)
    }
}
