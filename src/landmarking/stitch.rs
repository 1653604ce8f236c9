//! From rings of points to a closed surface.

use crate::geometry::{Boundary, Vector};
use crate::{Error, Result};

/// Joins rings of points into a closed surface, with a fan to each of two poles.
///
/// The rings run from the first pole to the second, start on one seam, and go anticlockwise when seen from
/// beyond the second pole. The surface then faces outwards. Its points are the first pole, the rings' and the
/// second pole, and its triangles depend on the rings' counts alone.
///
/// # Errors
/// If there is no ring, or one has fewer than three points.
pub fn stitch(rings: &[Vec<Vector<3>>], poles: [Vector<3>; 2]) -> Result<Boundary<3>> {
    if rings.is_empty() || rings.iter().any(|ring| ring.len() < 3) {
        return Err(Error::invalid("a surface needs an outline of at least three points on every slice"));
    }
    let all = [&poles[..1]].into_iter().chain(rings.iter().map(Vec::as_slice)).chain([&poles[1..]]);
    let all: Vec<&[Vector<3>]> = all.collect();
    let (mut cells, mut first) = (Vec::new(), 0);
    for pair in all.windows(2) {
        let (below, above) = (pair[0].len(), pair[1].len());
        let low = |i: usize| (first + i % below) as u32;
        let high = |j: usize| (first + below + j % above) as u32;
        // A pole has no edge to step along.
        let (mut i, mut j) = (usize::from(below == 1), usize::from(above == 1));
        while i < below || j < above {
            // Of the two next edges, take the one whose middle is less far round.
            if j == above || (i < below && (2 * i + 1) * above <= (2 * j + 1) * below) {
                cells.push([low(i), low(i + 1), high(j)]);
                i += 1;
            } else {
                cells.push([low(i), high(j + 1), high(j)]);
                j += 1;
            }
        }
        first += below;
    }
    Ok(Boundary::new(all.concat(), cells))
}
