//! The smooth closed curve through an outline's points.

use super::Outline;
use crate::geometry::{Vector, unit};
use crate::median::median;
use crate::{Error, Result};

/// The straight pieces that stand for the curve between two points.
const PIECES: usize = 12;
/// A step under this share of the usual one is a double click, whose direction means nothing.
const DOUBLE_CLICK: f64 = 0.1;

/// A place on it is an arc length from the first point, and wraps round.
pub(super) struct Spline {
    /// The last repeats the first.
    trace: Vec<Vector<2>>,
    places: Vec<f64>,
    /// The key points' places, in order.
    pub keys: Vec<f64>,
}

impl Spline {
    /// Cubic pieces whose tangents bisect the corners. Each depends on four points only, so a slip stays
    /// local, and points evenly spaced on a circle give that circle.
    pub fn through(outline: &Outline) -> Result<Self> {
        outline.check()?;
        let (points, is_key): (Vec<_>, Vec<_>) = distinct(outline).into_iter().unzip();
        let count = points.len();
        if count < 3 {
            return Err(Error::invalid("an outline needs at least three points"));
        }
        let chord = |i: usize| points[(i + 1) % count] - points[i % count];
        let tangent = |i: usize| unit(unit(chord(i + count - 1)) + unit(chord(i)));
        let mut trace = Vec::with_capacity(count * PIECES + 1);
        for (i, point) in points.iter().enumerate() {
            let (out, into) = (tangent(i), tangent(i + 1));
            let handle =
                chord(i).norm() / 3.0 / (0.25 * out.dot(&into).clamp(-1.0, 1.0).acos()).cos().powi(2);
            let controls = [out * handle, chord(i) - into * handle, chord(i)];
            trace.extend((0..PIECES).map(|piece| {
                let t = piece as f64 / PIECES as f64;
                point
                    + (controls[0] * (1.0 - t) + controls[1] * t) * (3.0 * t * (1.0 - t))
                    + controls[2] * t.powi(3)
            }));
        }
        trace.push(points[0]);
        let mut places = vec![0.0];
        trace.windows(2).for_each(|pair| places.push(places[places.len() - 1] + (pair[1] - pair[0]).norm()));
        let keys = (0..count).filter(|&i| is_key[i]).map(|i| places[i * PIECES]).collect();
        Ok(Self { trace, places, keys })
    }

    pub fn length(&self) -> f64 {
        self.places[self.places.len() - 1]
    }

    pub fn trace(&self) -> &[Vector<2>] {
        &self.trace[..self.trace.len() - 1]
    }

    pub fn at(&self, place: f64) -> Vector<2> {
        let place = place.rem_euclid(self.length());
        let next = self.places.partition_point(|&so_far| so_far <= place).clamp(1, self.places.len() - 1);
        let piece = (self.places[next] - self.places[next - 1]).max(f64::MIN_POSITIVE);
        self.trace[next - 1].lerp(&self.trace[next], (place - self.places[next - 1]) / piece)
    }

    /// The place of least x that is level with the curve's centre.
    pub fn seam(&self) -> f64 {
        let pieces = || self.trace.windows(2).zip(self.places.windows(2));
        let level =
            pieces().map(|(p, s)| 0.5 * (p[0].y + p[1].y) * (s[1] - s[0])).sum::<f64>() / self.length();
        let crossings = pieces().filter(|(p, _)| (p[0].y < level) != (p[1].y < level));
        let places = crossings.map(|(p, s)| s[0] + (s[1] - s[0]) * (level - p[0].y) / (p[1].y - p[0].y));
        places.min_by(|&a, &b| self.at(a).x.total_cmp(&self.at(b).x)).unwrap_or(0.0)
    }

    /// The length from each of some places, in their order round the curve, to the next.
    pub fn spans(&self, places: &[f64]) -> Vec<f64> {
        let span = |k: usize| (places[(k + 1) % places.len()] - places[k]).rem_euclid(self.length());
        if places.len() == 1 { vec![self.length()] } else { (0..places.len()).map(span).collect() }
    }

    /// `count` points, evenly spaced between those of the rising `indices`, which lie at `places`.
    pub fn spread(&self, count: usize, indices: &[usize], places: &[f64]) -> Vec<[f64; 2]> {
        let mut points = vec![[0.0; 2]; count];
        for (k, span) in self.spans(places).into_iter().enumerate() {
            let steps = indices.get(k + 1).copied().unwrap_or(indices[0] + count) - indices[k];
            for step in 0..steps {
                points[(indices[k] + step) % count] =
                    self.at(places[k] + span * step as f64 / steps as f64).into();
            }
        }
        points
    }
}

/// The points, each with whether it is a key, without those that only repeat a neighbour.
fn distinct(outline: &Outline) -> Vec<(Vector<2>, bool)> {
    let points = outline.vectors();
    let mut all: Vec<_> = points.iter().enumerate().map(|(i, &p)| (p, outline.keys.contains(&i))).collect();
    if points.len() < 3 {
        return all;
    }
    let least = DOUBLE_CLICK * median(points.windows(2).map(|pair| (pair[1] - pair[0]).norm()));
    let absorb = |other: &mut (Vector<2>, bool), kept: &mut (Vector<2>, bool)| {
        let repeats = (other.0 - kept.0).norm() <= if other.1 && kept.1 { 0.0 } else { least };
        if repeats && other.1 {
            *kept = *other;
        }
        repeats
    };
    all.dedup_by(absorb);
    if let [first, .., last] = &mut all[..]
        && absorb(last, first)
    {
        all.pop();
    }
    all
}
