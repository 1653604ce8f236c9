//! Concave faces, which a fan would cover wrongly.

use crate::geometry::Vector;
use crate::{Error, Result};

/// Cutting off ears takes time as the square of the corners, or worse.
const MOST_CORNERS: usize = 2000;

/// The triangles of a face, or `None` if a fan from its first corner covers it or it crosses itself.
pub fn ears(corners: &[u32], points: &[Vector<3>]) -> Result<Option<Vec<[u32; 3]>>> {
    // A vertex that the mesh lacks is reported once all are read.
    if corners.iter().any(|&corner| corner as usize >= points.len()) {
        return Ok(None);
    }
    let at = |corner: u32| points[corner as usize];
    let area = |[a, b, c]: [u32; 3]| (at(b) - at(a)).cross(&(at(c) - at(a)));
    let fan = || corners.array_windows().skip(1).map(|&[b, c]| [corners[0], b, c]);
    let normal: Vector<3> = fan().map(area).sum();
    let turn = |triangle| area(triangle).dot(&normal);
    if !fan().any(|triangle| turn(triangle) < 0.0) {
        return Ok(None);
    }
    if corners.len() > MOST_CORNERS {
        return Err(Error::invalid(format!(
            "a concave face has over {MOST_CORNERS} corners; export the mesh as triangles"
        )));
    }

    let (mut ring, mut triangles, mut start) = (corners.to_vec(), Vec::new(), 0);
    while ring.len() > 2 {
        let triangle = |k: usize| [0, 1, 2].map(|step| ring[(k + step) % ring.len()]);
        let is_ear = |&k: &usize| {
            let own @ [a, b, c] = triangle(k);
            let is_inside = |&other: &u32| {
                [[a, b, other], [b, c, other], [c, a, other]].into_iter().all(|side| turn(side) >= 0.0)
                    && own.iter().all(|&corner| at(corner) != at(other))
            };
            ring.len() == 3 || (turn(own) > 0.0 && !ring.iter().any(is_inside))
        };
        let Some(ear) = (start..start + ring.len()).find(is_ear) else { return Ok(None) };
        triangles.push(triangle(ear));
        start = (ear + 1) % ring.len();
        ring.remove(start);
    }
    Ok(Some(triangles))
}
