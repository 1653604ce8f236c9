//! How much shapefit takes on. Each limit is well above real use, and is checked before the work.

use crate::{Error, Result};

pub(crate) struct Limit {
    most: u64,
    of: &'static str,
}

/// Four times a CT of 512 × 512 × 2,000.
pub(crate) const VOXELS: Limit = Limit { most: 1 << 31, of: "voxels" };
/// Colour takes some twenty bytes a pixel to read.
pub(crate) const COLOUR_PIXELS: Limit = Limit { most: 1 << 28, of: "colour pixels" };
/// Of a file, and of what it decompresses to.
pub(crate) const BYTES: Limit = Limit { most: 1 << 33, of: "bytes of data" };
/// Of a table or a file of points.
pub(crate) const TEXT: Limit = Limit { most: 1 << 28, of: "bytes of text" };
pub(crate) const VERTICES: Limit = Limit { most: 50_000_000, of: "vertices" };
pub(crate) const TRIANGLES: Limit = Limit { most: 100_000_000, of: "triangles" };
/// Also of the files that make up one image.
pub(crate) const CASES: Limit = Limit { most: 100_000, of: "cases or files" };

/// Of a structure set or a segmentation. A whole-body atlas has about 120.
pub(crate) const STRUCTURES: Limit = Limit { most: 4096, of: "structures" };

/// Deflate cannot shrink data by more than this factor, so a header that claims more is wrong.
pub(crate) const BEST_COMPRESSION: usize = 1032;

impl Limit {
    pub const fn most(&self) -> u64 {
        self.most
    }

    /// Gives `count` back, unless it is too many.
    #[inline]
    pub fn check(&self, count: usize) -> Result<usize> {
        if count as u64 <= self.most { Ok(count) } else { Err(self.refusal(count)) }
    }

    #[cold]
    fn refusal(&self, count: usize) -> Error {
        Error::invalid(format!("it has {count} {}, and the limit is {}", self.of, self.most))
    }
}

/// The product of lengths from a header, which stops at the largest number there is.
pub(crate) fn product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |all, &length| all.saturating_mul(length))
}
