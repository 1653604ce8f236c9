//! Corresponding landmarks on a kidney, placed slice by slice.

use std::f64::consts::TAU;

use shapefit::geometry::{Boundary, Vector};

use super::Kidney;

const SLICES: u32 = 16;
const PER_SLICE: u32 = 14;
/// How far towards the poles the end slices lie. At a pole, a slice would be a point.
const END: f64 = 0.97;
/// The rays that trace a slice's outline.
const RAYS: u32 = 180;
/// Beyond the surface, from anywhere on the long axis.
const OUTSIDE: f64 = 128.0;

impl Kidney {
    /// 224 landmarks, joined into a closed mesh whose triangles are the same for every kidney.
    ///
    /// There are 16 evenly spaced slices across the long axis. Each has 14 points at equal steps along its
    /// outline, from the side opposite the hilum.
    pub fn landmarks(&self) -> Boundary<3> {
        let along = |slice| END * (2.0 * f64::from(slice) / f64::from(SLICES - 1) - 1.0);
        let across = [0, 1].map(|k| self.pose.linear.column(k).into_owned());
        let points =
            (0..SLICES).flat_map(|slice| equal_steps(&self.section(&self.axis(along(slice)), across)));
        Boundary::new(points.collect(), triangles())
    }

    /// The outline round `centre` in the plane of `x` and `y`, from -x to -y. The last point repeats the first.
    pub(super) fn section(&self, centre: &Vector<3>, [x, y]: [Vector<3>; 2]) -> Vec<Vector<3>> {
        let hit = |ray| {
            let (sin, cos) = (TAU * f64::from(ray) / f64::from(RAYS)).sin_cos();
            self.exit(centre, &-(x * cos + y * sin))
        };
        (0..=RAYS).map(hit).collect()
    }

    /// Where a ray from `inside` meets the surface.
    pub(super) fn exit(&self, inside: &Vector<3>, direction: &Vector<3>) -> Vector<3> {
        let field = self.field();
        inside + direction * last_where(OUTSIDE, |distance| field(&(inside + direction * distance)) < 0.0)
    }
}

fn equal_steps(outline: &[Vector<3>]) -> Vec<Vector<3>> {
    let mut walked = vec![0.0];
    for pair in outline.windows(2) {
        walked.push(walked[walked.len() - 1] + (pair[1] - pair[0]).norm());
    }
    let point = |step| {
        let length = walked[walked.len() - 1] * f64::from(step) / f64::from(PER_SLICE);
        let next = walked.partition_point(|&so_far| so_far <= length);
        let share = (length - walked[next - 1]) / (walked[next] - walked[next - 1]);
        outline[next - 1].lerp(&outline[next], share)
    };
    (0..PER_SLICE).map(point).collect()
}

fn triangles() -> Vec<[u32; 3]> {
    let at = |slice: u32, step: u32| slice * PER_SLICE + step % PER_SLICE;
    let mut triangles = Vec::new();
    for slice in 0..SLICES - 1 {
        for step in 0..PER_SLICE {
            let (low, high) = (at(slice, step), at(slice + 1, step + 1));
            triangles.extend([[low, at(slice, step + 1), high], [low, high, at(slice + 1, step)]]);
        }
    }
    // A strip closes each end, since a fan would need a point that is no landmark.
    for step in 0..PER_SLICE / 2 - 1 {
        let across = PER_SLICE - 1 - step;
        for [a, b, c] in [[step, step + 1, across], [step + 1, across - 1, across]] {
            triangles.extend([[b, a, c], [a, b, c].map(|step| at(SLICES - 1, step))]);
        }
    }
    triangles
}

/// Where a test that holds at zero stops holding, before `end`.
pub(super) fn last_where(end: f64, holds: impl Fn(f64) -> bool) -> f64 {
    (1..24).fold(0.0, |known, halvings| {
        let further = known + end * 0.5f64.powi(halvings);
        if holds(further) { further } else { known }
    })
}
