// A small made-up study, so that the examples need no files of yours.

use std::f64::consts::TAU;
use std::path::Path;

use shapefit::Result;
use shapefit::geometry::{Boundary, Vector};
use shapefit::image::{Grid, Image};
use shapefit::io::{image_bytes, shape_bytes, write_atomic};

const CASES: usize = 12;

/// How far an organ's edge is from its centre, in pixels. Odd cases are the patients, who have a bulge.
fn reach(case: usize, angle: f64) -> f64 {
    let (own, bulge) = (case as f64, if case % 2 == 1 { 6.0 } else { 0.0 });
    15.0 + (4.0 + (1.7 * own).sin()) * (2.0 * angle).cos()
        + (2.0 + 0.5 * (2.6 * own).sin()) * (3.0 * angle).cos()
        + bulge * (-4.0 * (angle - 1.5).powi(2)).exp()
}

/// Writes a case's `mask`, and its noisy `image`.
fn write_case(case: usize, mask: &Path, image: &Path) -> Result<()> {
    let grid = Grid::around([-30.0, 30.0].map(Vector::<2>::repeat), 1.0, 0);
    let inside = |at: &Vector<2>| u8::from(at.norm() < reach(case, at.y.atan2(at.x)));
    let noise = |at: &Vector<2>| (30.0 + 30.0 * (at.x * at.y * 12.9 + at.x * 7.3 + case as f64).sin()) as u8;
    write_atomic(mask, image_bytes(&Image::from_fn(grid, inside))?)?;
    write_atomic(image, image_bytes(&Image::from_fn(grid, |at| 150 * inside(at) + noise(at)))?)
}

/// Makes a temporary folder the current one, and fills it:
///
/// - `cases/` has `labels/` and `images/`, and `groups.csv` gives each case's `diagnosis`.
/// - `scan.png` is the image of a further case, and `truth.png` its mask.
/// - `fragment.csv` is three quarters of that case's outline.
pub fn enter() -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir().map_err(shapefit::Error::Unwritable)?;
    std::env::set_current_dir(&folder).map_err(shapefit::Error::Unreadable)?;
    let mut groups = "id,diagnosis\n".to_owned();
    for case in 0..CASES {
        let [mask, image] = ["labels", "images"].map(|kind| format!("cases/{kind}/{case}.png"));
        write_case(case, mask.as_ref(), image.as_ref())?;
        groups += &format!("{case},{}\n", ["control", "patient"][case % 2]);
    }
    write_atomic("groups.csv", groups)?;
    write_case(CASES, "truth.png".as_ref(), "scan.png".as_ref())?;
    let point = |step: i32| {
        let angle = TAU * f64::from(step) / 80.0;
        Vector::from([angle.cos(), angle.sin()]) * reach(CASES, angle) + Vector::repeat(30.0)
    };
    write_atomic("fragment.csv", shape_bytes(&Boundary::landmarks((-30..30).map(point).collect())))?;
    Ok(folder)
}
