//! The sides that a figure shows a shape from.

use std::str::FromStr;

use nalgebra::{Matrix3, Vector3};
use shapefit::geometry::Boundary;
use shapefit::training::YAxis;
use shapefit::{Analysis, Error, Message, Result, Setting};

use super::camera::in_space;

/// The negative and the positive end of each axis of the LPS frame.
const ANATOMICAL: [[&str; 2]; 3] = [["right", "left"], ["anterior", "posterior"], ["inferior", "superior"]];
const AXES: [&str; 3] = ["x", "y", "z"];
/// The widths that a figure may have, in millimetres. In a narrower one, text of 8 points has no room.
const WIDTHS: std::ops::RangeInclusive<f64> = 80.0..=400.0;
const MOST_VIEWS: usize = 6;

/// A side to see shapes from: `anterior`, `posterior`, `left`, `right`, `superior`, `inferior`, or `+x`, `-x` and so
/// on. It may be given a caption of its own, as in `dorsal=+z`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    side: Side,
    caption: Option<String>,
}

impl FromStr for View {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (caption, side) =
            text.rsplit_once('=').map_or((None, text), |own| (Some(own.0.trim().into()), own.1));
        Ok(Self { side: side.parse()?, caption })
    }
}

/// One end of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Side {
    axis: usize,
    is_positive: bool,
    /// Whether it was named by anatomy, which says that the cases lie in the LPS frame.
    is_anatomical: bool,
}

impl FromStr for Side {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase().replace('−', "-");
        let ends = (0..3).flat_map(|axis| [false, true].map(|is_positive| Self::new(axis, is_positive)));
        let mut all = ends.flat_map(|own| [own, Self { is_anatomical: true, ..own }]);
        all.find(|own| own.name().replace('−', "-").trim_start_matches('+') == name.trim_start_matches('+'))
            .ok_or_else(|| {
                let names = ANATOMICAL.as_flattened().join(", ");
                Error::invalid(format!(
                    "\"{text}\" is no side; there are {names}, and +x, -x, +y, -y, +z and -z"
                ))
            })
    }
}

impl Side {
    fn new(axis: usize, is_positive: bool) -> Self {
        Self { axis, is_positive, is_anatomical: false }
    }

    fn name(self) -> String {
        match self.is_anatomical {
            true => ANATOMICAL[self.axis][usize::from(self.is_positive)].into(),
            false => format!("{}{}", if self.is_positive { '+' } else { '−' }, AXES[self.axis]),
        }
    }

    fn direction(self) -> Vector3<f64> {
        Vector3::ith(self.axis, if self.is_positive { 1.0 } else { -1.0 })
    }
}

/// How a report's figures look.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FigureOptions {
    /// The sides to see shapes from. With none, those that show most.
    pub views: Vec<View>,
    /// The side that is at the top.
    pub up: Option<View>,
    /// The width of every figure in print, in millimetres. With `None`, that of a page, and less for plain plots.
    pub width: Option<f64>,
}

impl FigureOptions {
    /// Refuses what cannot be done with shapes of this `dimension`.
    pub(crate) fn check(&self, dimension: usize) -> Result<()> {
        let refuse = |setting: Setting, cause: &str| {
            Err(Error::Invalid(Message::from(setting) + Message::from(cause)))
        };
        if self.width.is_some_and(|width| !WIDTHS.contains(&width)) {
            Err(Error::invalid(format!("a figure can be {} to {} mm wide", WIDTHS.start(), WIDTHS.end())))
        } else if self.views.len() > MOST_VIEWS {
            refuse(Setting::View, " takes at most six sides")
        } else if dimension == 2
            && (self.views.len() > 1 || self.views.iter().any(|view| view.side.axis != 2))
        {
            refuse(Setting::View, " of a 2D shape is +z, where y runs up, or -z, where it runs down")
        } else if dimension == 2 && self.up.as_ref().is_some_and(|up| up.side.axis == 2) {
            refuse(Setting::Up, " of a 2D shape is +x, -x, +y or -y")
        } else {
            Ok(())
        }
    }
}

/// One way to look at a shape.
pub(crate) struct Angle {
    /// From the model's frame to a picture's: x to the right, y down, z away.
    pub(super) turn: Matrix3<f64>,
    pub(super) caption: String,
}

/// The angles that a study's figures are seen from.
pub(crate) struct Viewpoints {
    /// Those that the user named or else, in 3D, four of which the first two are at right angles.
    angles: Vec<Angle>,
    are_named: bool,
}

impl Viewpoints {
    pub fn new<const D: usize>(study: &Analysis<D>, y_axis: Option<YAxis>, options: &FigureOptions) -> Self {
        let (mean, pairs) = (study.cohort.shapes.mean(), &study.scheme.pairs);
        let points = Vec::from_iter(mean.points.iter().map(in_space));
        let (named, up) = (Vec::from_iter(options.views.iter().map(|own| own.side)), options.up.as_ref());
        let (up, share_orientation) = (up.map(|own| own.side), study.cohort.shapes.share_orientation());
        let is_anatomical = D == 3
            && ((study.is_placed && share_orientation)
                || named.iter().chain(&up).any(|own| own.is_anatomical));
        let across =
            pairs.iter().filter(|_| mean.is_bare()).map(|&[left, right]| points[left] - points[right]);
        // A table may list either side first.
        let across = across
            .reduce(|sum, own| sum + own * own.dot(&sum).signum())
            .and_then(|sum| sum.try_normalize(0.0));
        let is_askew = across.is_some() || !share_orientation || (D == 3 && mean.is_bare());
        let is_straightened = is_askew && !is_anatomical;
        let frame = if is_straightened { straightening::<D>(&points, across) } else { Matrix3::identity() };
        let [low, high] = Boundary::landmarks(points.iter().map(|point| frame * point).collect()).bounds();
        let mut axes = [0, 1, 2];
        axes.sort_by(|&a, &b| (high - low)[a].total_cmp(&(high - low)[b]));
        let lateral = across.map(|across| (frame * across).iamax());

        let side = |axis: usize, is_first: bool| Side::new(axis, is_first != (is_anatomical && axis == 1));
        let views = match (&named[..], D) {
            ([], 2) => {
                let is_up = y_axis.map_or(mean.is_bare(), |own| own == YAxis::Up);
                vec![Side::new(2, up.filter(|up| up.axis == 1).map_or(is_up, |up| up.is_positive))]
            }
            ([], _) => [true, false]
                .iter()
                .flat_map(|&is_first| [0, 1].map(|rank| side(axes[rank], is_first)))
                .collect(),
            (named, _) => named.to_vec(),
        };
        let usual_up = |view: Side| match view.axis {
            _ if D == 2 => Side::new(1, view.is_positive),
            _ if is_straightened => lengthwise(view, axes, lateral, up),
            2 => Side::new(1, !is_anatomical),
            _ => Side::new(2, true),
        };
        let angle = |(at, view): (usize, Side)| {
            let up = up.filter(|up| up.axis != view.axis).unwrap_or_else(|| usual_up(view));
            let [from, top] = [view, up].map(|own| Side { is_anatomical, ..own }.name());
            let given = options.views.get(at).and_then(|own| own.caption.clone());
            let caption = given.unwrap_or_else(|| match (is_anatomical, lateral == Some(view.axis)) {
                _ if D == 2 => String::new(),
                (true, _) if top == "superior" => from,
                (true, _) => format!("{from}, {top} up"),
                (false, true) => format!("lateral ({from}), {top} up"),
                (false, false) => format!("from {from}, {top} up"),
            });
            let (down, away) = (-up.direction(), -view.direction());
            Angle {
                turn: Matrix3::from_columns(&[down.cross(&away), down, away]).transpose() * frame,
                caption,
            }
        };
        Self {
            angles: views.into_iter().enumerate().map(angle).collect(),
            are_named: !options.views.is_empty(),
        }
    }

    /// Those that the user named, or else the first few.
    pub fn usually(&self, count: usize) -> &[Angle] {
        if self.are_named { &self.angles } else { &self.angles[..count.min(self.angles.len())] }
    }
}

/// The side that is at the top in a `view` of a shape whose `axes` are in order of length. From above and from below it
/// points the same way as from its first side, so that the views can be read against each other.
fn lengthwise(view: Side, axes: [usize; 3], lateral: Option<usize>, up: Option<Side>) -> Side {
    let across = |axis: usize| if axis == axes[0] { axes[1] } else { axes[0] };
    let usual = lateral.filter(|&axis| axis != axes[2]).map_or(axes[0].max(axes[1]), across);
    let top = up.filter(|up| up.axis != axes[2]).unwrap_or(Side::new(usual, true));
    match view.axis == top.axis {
        true => Side::new(across(top.axis), view.is_positive != top.is_positive),
        false => top,
    }
}

/// The least rotation that lays the principal axes of some `points` along the coordinate axes. If they are symmetric,
/// the way `across` their plane is one of those.
fn straightening<const D: usize>(points: &[Vector3<f64>], across: Option<Vector3<f64>>) -> Matrix3<f64> {
    let centre = points.iter().sum::<Vector3<f64>>() / points.len() as f64;
    let mut scatter: Matrix3<f64> =
        points.iter().map(|point| (point - centre) * (point - centre).transpose()).sum();
    let total = scatter.trace();
    for (normal, weight) in across.into_iter().chain((D == 2).then(Vector3::z)).zip([2.0, 3.0]) {
        let along = normal * normal.transpose();
        scatter =
            (Matrix3::identity() - along) * scatter * (Matrix3::identity() - along) + along * weight * total;
    }
    let axes = scatter.symmetric_eigen().eigenvectors;
    let turned = |order: [usize; 3], signs: u8| {
        Matrix3::from_fn(|row, k| axes[(k, order[row])] * if signs >> row & 1 == 0 { 1.0 } else { -1.0 })
    };
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let all = orders.into_iter().flat_map(|order| (0..8).map(move |signs| turned(order, signs)));
    let rotations = all.filter(|turn| turn.determinant() > 0.0);
    rotations.max_by(|a, b| a.trace().total_cmp(&b.trace())).unwrap_or_else(Matrix3::identity)
}

#[cfg(test)]
mod tests {
    use nalgebra::Rotation3;

    use super::*;

    #[test]
    fn a_tilted_shape_is_set_straight_and_not_turned_over() {
        let tilt = Rotation3::new(Vector3::new(0.2, -0.3, 0.25));
        let corner = |at: u8| Vector3::from_fn(|k, _| [2.0, 5.0, 1.0][k] * f64::from(at >> k & 1));
        let points = Vec::from_iter((0..8).map(|at| tilt * corner(at)));
        for across in [None, Some(tilt * Vector3::x())] {
            assert!(
                (straightening::<3>(&points, across) * tilt.matrix() - Matrix3::identity()).norm() < 1e-9
            );
        }
    }

    #[test]
    fn a_long_shape_points_the_same_way_from_its_side_from_above_and_from_below() {
        for (axes, lateral) in
            [([2, 0, 1], None), ([2, 0, 1], Some(2)), ([0, 1, 2], Some(0)), ([1, 2, 0], None)]
        {
            let up = |view: Side| lengthwise(view, axes, lateral, None);
            let right = |view: Side| up(view).direction().cross(&view.direction());
            let top = up(Side::new(axes[2], true));
            let side = Side::new(3 - top.axis - axes[2], true);
            assert!(Some(top.axis) != lateral && up(side) == top && right(side).iamax() == axes[2]);
            assert_eq!([true, false].map(|end| right(Side::new(top.axis, end))), [right(side); 2]);
        }
    }

    #[test]
    fn sides_are_named_by_anatomy_or_by_axis() {
        let direction = |name: &str| name.parse::<View>().unwrap().side.direction();
        assert_eq!([direction("Left"), direction("x"), direction("+x")], [Vector3::x(); 3]);
        assert_eq!([direction("anterior"), direction("-y")], [-Vector3::y(); 2]);
        assert!("dorsal".parse::<View>().is_err());
    }
}
