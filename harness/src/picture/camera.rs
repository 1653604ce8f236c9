use std::f64::consts::TAU;

use nalgebra::{Matrix3, Rotation3, Vector2, Vector3};
use shapefit::geometry::{Boundary, Vector};

use super::view::Angle;

/// The most room that the shapes get, in pixels as shown.
const ROOM: Vector2<f64> = Vector2::new(270.0, 220.0);
/// Enough for a ring or a number on the shape's edge, and for a dot alone.
const MARGIN: f64 = 14.0;
const SLIM_MARGIN: f64 = 5.0;
/// A little off the principal axes, depth is easier to read. In radians.
const TILT: f64 = -0.35;

/// A parallel projection onto a picture: x to the right, y down, z away from the viewer.
pub(crate) struct Camera<const D: usize> {
    linear: Matrix3<f64>,
    shift: Vector3<f64>,
    /// The picture's width and height, in pixels as shown.
    pub size: [u32; 2],
    /// Where the viewer is, in words.
    pub caption: String,
    /// Whether surfaces are rendered for print, and not for a screen.
    pub(super) is_for_print: bool,
}

impl<const D: usize> Camera<D> {
    /// A view that holds all of `shapes`.
    ///
    /// 2D shapes lie as in their image. In 3D the first shape lies lengthwise, and is turned so that
    /// the segment `reveal`, if given, is in front and is seen from the side.
    pub fn framing(shapes: &[&Boundary<D>], reveal: Option<[Vector<D>; 2]>) -> Self {
        let turn = if D == 2 { Matrix3::identity() } else { side_view(shapes[0], reveal) };
        Self::turned(turn, shapes)
    }

    /// Views from this many `sides`, evenly around the first shape's length. A 2D shape has only one.
    pub fn around(shapes: &[&Boundary<D>], sides: u32) -> Vec<Self> {
        if D == 2 {
            return vec![Self::framing(shapes, None)];
        }
        let first = side_view(shapes[0], None);
        let roll = |side: u32| Rotation3::new(Vector3::x() * TAU * f64::from(side) / f64::from(sides));
        (0..sides).map(|side| Self::turned(roll(side) * first, shapes)).collect()
    }

    /// A view for print from each of some `angles`, all at one scale, at which `points` fit in a `room`.
    pub fn for_print(angles: &[Angle], points: &[Vector<D>], room: [f64; 2], has_numbers: bool) -> Vec<Self> {
        let margin = if has_numbers { MARGIN } else { SLIM_MARGIN };
        let room = Vector2::from(room).add_scalar(-2.0 * margin);
        let bounds = Vec::from_iter(angles.iter().map(|angle| seen_bounds(&angle.turn, points.iter())));
        let scale = bounds.iter().map(|own| scale_to_fit(own, room)).fold(f64::INFINITY, f64::min);
        let camera = |(angle, bounds): (&Angle, &Bounds)| Self {
            caption: angle.caption.clone(),
            is_for_print: true,
            ..Self::scaled(angle.turn, bounds, scale, room.x, margin)
        };
        angles.iter().zip(&bounds).map(camera).collect()
    }

    fn turned(turn: Matrix3<f64>, shapes: &[&Boundary<D>]) -> Self {
        let bounds = seen_bounds(&turn, shapes.iter().flat_map(|shape| &shape.points));
        Self::scaled(turn, &bounds, scale_to_fit(&bounds, ROOM), ROOM.x, MARGIN)
    }

    fn scaled(turn: Matrix3<f64>, [low, high]: &Bounds, scale: f64, width: f64, margin: f64) -> Self {
        let size = [width, (high.y - low.y) * scale].map(|length| (length + 2.0 * margin).ceil() as u32);
        let (middle, away) =
            (Vector3::new(size[0].into(), size[1].into(), 0.0) / 2.0, turn.row(2).transpose());
        let (sign, axis) = (if away[away.iamax()] < 0.0 { '+' } else { '−' }, ['x', 'y', 'z'][away.iamax()]);
        Self {
            linear: turn * scale,
            shift: middle - (low + high) * scale / 2.0,
            size,
            caption: if D == 2 { String::new() } else { format!("from {sign}{axis}") },
            is_for_print: false,
        }
    }

    /// The pixels as shown for one unit of length.
    pub fn scale(&self) -> f64 {
        self.linear.row(0).norm()
    }

    /// The area of the box around some `points`, in pixels as shown.
    pub fn area_of(&self, points: &[Vector<D>]) -> f64 {
        let [low, high] = seen_bounds(&self.linear, points.iter());
        (high - low).xy().product()
    }

    pub(super) fn see(&self, point: &Vector<D>) -> Vector3<f64> {
        self.linear * in_space(point) + self.shift
    }

    pub(super) fn see_direction(&self, direction: &Vector<D>) -> Vector3<f64> {
        (self.linear * in_space(direction)).try_normalize(0.0).unwrap_or_default()
    }
}

/// The least and the greatest coordinates.
type Bounds = [Vector3<f64>; 2];

fn seen_bounds<'a, const D: usize>(
    turn: &Matrix3<f64>,
    points: impl Iterator<Item = &'a Vector<D>>,
) -> Bounds {
    Boundary::landmarks(points.map(|point| turn * in_space(point)).collect()).bounds()
}

fn scale_to_fit([low, high]: &Bounds, room: Vector2<f64>) -> f64 {
    Some((high - low).xy().component_div(&room).max().recip())
        .filter(|scale| scale.is_finite())
        .unwrap_or(1.0)
}

pub(super) fn in_space<const D: usize>(v: &Vector<D>) -> Vector3<f64> {
    Vector3::from_fn(|k, _| if k < D { v[k] } else { 0.0 })
}

fn side_view<const D: usize>(shape: &Boundary<D>, reveal: Option<[Vector<D>; 2]>) -> Matrix3<f64> {
    let points = || shape.points.iter().map(in_space);
    let centre = points().sum::<Vector3<f64>>() / shape.points.len() as f64;
    let spread = points().map(|p| (p - centre) * (p - centre).transpose()).sum::<Matrix3<f64>>();
    let eigen = spread.symmetric_eigen();
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    // Signs come from the skew of the points, so that every model shows its shape the same way round.
    let [right, middle] = [order[0], order[1]].map(|k| {
        let axis = eigen.eigenvectors.column(k).into_owned();
        axis * points().map(|p| (p - centre).dot(&axis).powi(3)).sum::<f64>().signum()
    });
    let revealing = reveal.map(|ends| ends.map(|end| in_space(&end))).and_then(|[from, to]| {
        let across = right.cross(&(to - from)).try_normalize(0.0)?;
        Some(across * across.dot(&(centre - from)).signum())
    });
    let away = revealing.unwrap_or_else(|| Rotation3::new(right * TILT) * right.cross(&middle));
    Matrix3::from_columns(&[right, away.cross(&right), away]).transpose()
}
