//! An image as its file stores it, and the mask in it.

use std::collections::BTreeSet;

use super::parts::lacks;
use crate::geometry::{Matrix, Pose, Vector, resize, resize_matrix};
use crate::image::{Grid, Image};
use crate::{Error, Result};

/// Labels that were scaled into another type come back within this of a whole number.
const LABEL_ROUNDING: f32 = 0.05;
/// Whole-body atlases have about 120 labels. More than this are the greys of a picture.
const MOST_LABELS: usize = 150;

/// The type of one stored number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

impl Number {
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Passes each number in `bytes` to `take`, with the next of `places`.
    #[inline(always)]
    pub(super) fn decode<T>(self, bytes: &[u8], big_endian: bool, places: &mut [T], take: impl Fn(f64) -> T) {
        macro_rules! each {
            ($type:ty) => {{
                let pairs = places.iter_mut().zip(bytes.as_chunks().0);
                match big_endian {
                    true => pairs.for_each(|(place, b)| *place = take(<$type>::from_be_bytes(*b) as f64)),
                    false => pairs.for_each(|(place, b)| *place = take(<$type>::from_le_bytes(*b) as f64)),
                }
            }};
        }
        match self {
            Self::U8 => each!(u8),
            Self::I8 => each!(i8),
            Self::U16 => each!(u16),
            Self::I16 => each!(i16),
            Self::U32 => each!(u32),
            Self::I32 => each!(i32),
            Self::U64 => each!(u64),
            Self::I64 => each!(i64),
            Self::F32 => each!(f32),
            Self::F64 => each!(f64),
        }
    }

    /// The smallest type that holds all of `values` exactly, or else single precision.
    pub(super) fn holding(values: impl Iterator<Item = f64>) -> Self {
        let (mut low, mut high) = (0, 0);
        for value in values {
            let whole = value as i32;
            if f64::from(whole) != value {
                return Self::F32;
            }
            (low, high) = (whole.min(low), whole.max(high));
        }
        match (low, high) {
            (0.., ..=0xff) => Self::U8,
            (0.., ..=0xffff) => Self::U16,
            (-0x8000.., ..=0x7fff) => Self::I16,
            _ => Self::I32,
        }
    }

    /// The number at the start of `bytes`.
    pub(super) fn first(self, bytes: &[u8], big_endian: bool) -> f64 {
        let mut value = [0.0];
        self.decode(bytes, big_endian, &mut value, |number| number);
        value[0]
    }
}

/// A 2D or 3D image. Its voxels stay in the file's own type, so that a large scan is not blown up
/// to floats for the sake of a small organ.
#[derive(Clone, Debug)]
pub struct Raster {
    /// A 2D image has one voxel along some axis.
    pub(super) grid: Grid<3>,
    /// Whether the format can state a voxel's size.
    pub(super) has_spacing: bool,
    /// Whether the file declares its unit, which was then converted to millimetres.
    pub(super) in_millimetres: bool,
    pub(super) bytes: Vec<u8>,
    pub(super) number: Number,
    pub(super) big_endian: bool,
    /// The slope and intercept that take a stored number to its value.
    pub(super) scale: [f64; 2],
    /// Each pixel's brightness, in a picture whose stored numbers stand for colours.
    pub(super) greys: Option<Vec<f32>>,
    /// What is odd about the file, though it could be read.
    pub warnings: Vec<String>,
}

/// Voxels of one label in a row along the first axis.
struct Run {
    /// Where it starts in memory.
    start: usize,
    length: usize,
    label: i64,
}

/// The object in a label image.
pub(super) struct Mask<const D: usize> {
    grid: Grid<D>,
    runs: Vec<Run>,
    /// The labels that make it up.
    pub labels: Vec<i64>,
    /// The image's other labels.
    pub others: Vec<i64>,
    /// Whether it has every corner of the image, but not every voxel.
    pub looks_inverted: bool,
}

impl Raster {
    /// 2 for a picture or a single slice, otherwise 3.
    pub fn dimension(&self) -> usize {
        if self.grid.size.contains(&1) { 2 } else { 3 }
    }

    /// Where the voxels are. `D` must be the [`dimension`](Self::dimension).
    ///
    /// A slice keeps its true lengths and angles, along the two world axes that lie nearest to it.
    pub fn grid<const D: usize>(&self) -> Grid<D> {
        assert_eq!(D, self.dimension(), "the image has another dimension");
        let Grid { size, to_world: Pose { linear, shift } } = self.grid;
        let (mut axes, mut view) = ([0, 1, 2], Matrix::<3>::identity());
        if let Some(thin) = size.iter().rposition(|&length| length == 1) {
            axes[thin..].rotate_left(1);
            let normal = linear.column(axes[0]).cross(&linear.column(axes[1])).normalize();
            let mut world = [Vector::<3>::x(), Vector::<3>::y(), Vector::<3>::z()];
            world[normal.iamax()..].rotate_left(1);
            let across = (world[0] - normal * normal.dot(&world[0])).normalize();
            let down = normal.cross(&across) * normal.cross(&across).dot(&world[1]).signum();
            view = Matrix::<3>::from_columns(&[across, down, normal]).transpose();
        }
        let linear = view * Matrix::<3>::from_fn(|i, j| linear[(i, axes[j])]);
        let to_world = Pose { linear: resize_matrix(&linear), shift: resize(&(view * shift)) };
        Grid { size: std::array::from_fn(|k| size[axes[k]]), to_world }
    }

    /// The sum of the voxels' values, NaN aside.
    pub fn sum(&self) -> f64 {
        let mut row = vec![0.0; self.grid.size[0]];
        let sum_row = |start| {
            self.decode(start, &mut row, |value| value);
            row.iter().filter(|value| !value.is_nan()).sum::<f64>()
        };
        (0..self.grid.count()).step_by(self.grid.size[0]).map(sum_row).sum()
    }

    /// The grey values. `D` must be the [`dimension`](Self::dimension).
    pub(super) fn image<const D: usize>(mut self) -> Image<f32, D> {
        let values = self.greys.take().unwrap_or_else(|| {
            let mut values = vec![0.0; self.grid.count()];
            self.decode(0, &mut values, |value| value as f32);
            values
        });
        Image { grid: self.grid(), values }
    }

    /// Fills `row` from the values at `start` and after.
    #[inline(always)]
    fn decode<T>(&self, start: usize, row: &mut [T], take: impl Fn(f64) -> T) {
        let (bytes, [slope, intercept]) = (&self.bytes[start * self.number.bytes()..], self.scale);
        self.number.decode(bytes, self.big_endian, row, |number| take(number * slope + intercept));
    }

    /// The voxels with one of the `wanted` labels, or with any but zero if none is named.
    pub(super) fn mask<const D: usize>(&self, wanted: &[i64]) -> Result<Mask<D>> {
        let grid = self.grid::<D>();
        let is_object = |label: i64| if wanted.is_empty() { label != 0 } else { wanted.contains(&label) };
        let blank_is_background = self.scale[1] == 0.0 && !is_object(0);
        let width = grid.size[0];
        let mut row = vec![0f32; width];
        let mut present = BTreeSet::new();
        let mut runs = Vec::new();
        for (line, bytes) in self.bytes.chunks_exact(width * self.number.bytes()).enumerate() {
            if blank_is_background && bytes.iter().fold(0, |any, byte| any | byte) == 0 {
                continue;
            }
            let mut start = line * width;
            self.decode(start, &mut row, |value| if value.is_nan() { 0.0 } else { value as f32 });
            for run in row.chunk_by(|a, b| a == b) {
                let label = if run[0] == 0.0 { 0 } else { whole(run[0])? };
                if label != 0 {
                    present.insert(label);
                }
                if is_object(label) {
                    runs.push(Run { start, length: run.len(), label });
                }
                start += run.len();
            }
            if wanted.is_empty() && present.len() > MOST_LABELS {
                return Err(Error::invalid(format!(
                    "it has over {MOST_LABELS} different values, so it looks like an image and not a mask; \
                     threshold it, or pick labels with --label"
                )));
            }
        }
        if runs.is_empty() {
            return Err(match present.is_empty() {
                true => Error::invalid("the mask is empty: its only label is 0"),
                false => lacks(wanted, present),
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
}

fn whole(value: f32) -> Result<i64> {
    match (value - value.round()).abs() <= LABEL_ROUNDING {
        true => Ok(value.round() as i64),
        false => Err(Error::invalid(format!(
            "it holds values such as {value}, but a mask's labels are whole numbers; threshold it first"
        ))),
    }
}

impl<const D: usize> Mask<D> {
    /// The voxels of one of its labels, or of all, on the smallest part of the grid that holds them.
    pub fn image(&self, label: Option<i64>) -> Image<u8, D> {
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
        let (mut values, strides) = (vec![0; part.count()], part.strides());
        for run in runs() {
            let index = grid.index(run.start);
            let at: usize = (0..D).map(|k| (index[k] - low[k]) * strides[k]).sum();
            values[at..at + run.length].fill(1);
        }
        Image { grid: part, values }
    }
}
