//! Removing small components and cavities, for masks and meshes alike.

use std::f64::consts::TAU;
use std::fmt;

use super::{Boundary, Vector, centroid, resize};
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    /// Sizes of pieces, as shares of the largest piece, and of holes, as shares of what surrounds them.
    struct CleaningParameters {
        /// Below this share of the largest piece, a piece or a hole is always noise.
        noise: f64 = 0.01,
        /// From this on, a piece or a hole is always part of the object.
        substantial: f64 = 0.25,
        /// With no other case to go by, a piece is kept from this on.
        piece: f64 = 0.05,
        /// The same for a hole. A contracted heart wall has about this.
        hole: f64 = 0.15,
        /// An open boundary that bulges less than this has no outside, and faces as its file says.
        convexity: f64 = 0.1,
    }
}

/// Which of a shape's separate pieces are the object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Component {
    /// Every piece that is not a speck.
    #[default]
    All,
    /// The largest piece.
    Largest,
    /// Of a pair, the one on the patient's left, towards +x, with all the pieces that it is split into.
    Left,
    /// The same on the patient's right.
    Right,
}

/// How many separate pieces a shape has, and how many enclosed holes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    /// Pieces that face outwards.
    pub pieces: usize,
    /// Pieces that face inwards, such as the inside of a ring.
    pub holes: usize,
}

impl Layout {
    /// The layout of a clean shape.
    #[inline(never)]
    pub fn of<const D: usize>(shape: &Boundary<D>) -> Self {
        let all = shape.pieces();
        let holes = all.iter().filter(|piece| piece.size() < 0.0).count();
        Self { pieces: all.len() - holes, holes }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        write!(f, "{} piece{}", self.pieces, plural(self.pieces))?;
        if self.holes > 0 {
            write!(f, " and {} hole{}", self.holes, plural(self.holes))?;
        }
        Ok(())
    }
}

/// What [`clean`] found: areas or volumes, largest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pieces {
    /// The pieces that were kept.
    pub kept: Vec<f64>,
    /// The holes that were kept.
    pub holes: Vec<f64>,
    /// The pieces that the [`Component`] did not pick.
    pub passed_over: Vec<f64>,
    /// The specks that were removed.
    pub specks: Vec<f64>,
    /// The cavities that were filled.
    pub cavities: Vec<f64>,
    /// Whether a piece was inside out, and was turned.
    pub turned: bool,
}

impl Pieces {
    /// The layout of what was kept.
    pub fn layout(&self) -> Layout {
        Layout { pieces: self.kept.len(), holes: self.holes.len() }
    }
}

/// A piece that is large enough to matter.
struct Candidate {
    index: usize,
    /// The smallest candidate around this one.
    parent: Option<usize>,
    is_hole: bool,
    keep: bool,
}

/// Removes specks from a closed boundary, fills its cavities, and makes it face outwards.
///
/// A large hole, as in a ring or a shell, is kept. Pieces of doubtful size are decided by
/// `expected`, the layout that other shapes of this kind have. If nothing is removed, the vertices
/// keep their order. An open boundary keeps the pieces that `component` picks by their area, and faces the way
/// that it bulges. Fails if nothing is enclosed, or if `component` finds no left and right.
#[inline(never)]
pub fn clean<const D: usize>(
    mut shape: Boundary<D>,
    component: Component,
    expected: Option<Layout>,
) -> Result<(Boundary<D>, Pieces)> {
    if shape.is_open() {
        return clean_open(shape, component);
    }
    let parameters = CleaningParameters::default();
    let mut all = shape.pieces();
    let signed: Vec<f64> = all.iter().map(Boundary::enclosed).collect();
    let size = |index: usize| signed[index].abs();
    let mut order: Vec<usize> = (0..all.len()).collect();
    order.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    let [low, high] = shape.bounds();
    let Some(&main) = order.first().filter(|&&main| size(main) > 1e-12 * (high - low).norm().powi(D as i32))
    else {
        return Err(Error::invalid("the shape encloses nothing"));
    };
    let (large, noise) =
        order.split_at(order.partition_point(|&index| size(index) >= parameters.noise * size(main)));

    let mut candidates: Vec<Candidate> = Vec::new();
    for &index in large {
        let parent = candidates.iter().rposition(|outer| surrounds(&all[outer.index], &all[index]));
        let is_hole = parent.is_some_and(|parent| !candidates[parent].is_hole);
        candidates.push(Candidate { index, parent, is_hole, keep: false });
    }
    let outermost: Vec<usize> = candidates.iter().filter(|c| c.parent.is_none()).map(|c| c.index).collect();
    let picked = pick(component, &outermost, &all, &signed)?;

    let mut found = Pieces::default();
    for at in 0..candidates.len() {
        let Candidate { index, parent, is_hole, .. } = candidates[at];
        if parent.is_some_and(|parent| !candidates[parent].keep) {
            continue;
        }
        let (whole, usual, wanted, kept, removed) = match parent.filter(|_| is_hole) {
            Some(parent) => {
                let around = size(candidates[parent].index);
                (around, parameters.hole, expected.map(|e| e.holes), &mut found.holes, &mut found.cavities)
            }
            None => {
                (size(main), parameters.piece, expected.map(|e| e.pieces), &mut found.kept, &mut found.specks)
            }
        };
        let least =
            wanted.map_or(
                usual,
                |wanted| if kept.len() < wanted { parameters.noise } else { parameters.substantial },
            );
        let (keep, removed) = match picked.as_ref().filter(|_| !is_hole) {
            Some(picked) => (picked.contains(&index), &mut found.passed_over),
            None => (size(index) >= least * whole, removed),
        };
        candidates[at].keep = keep;
        if keep { kept } else { removed }.push(size(index));
    }
    for &index in noise {
        let is_cavity = signed[index] * signed[main] < 0.0;
        if is_cavity { &mut found.cavities } else { &mut found.specks }.push(size(index));
    }

    candidates.retain(|candidate| candidate.keep);
    let inside_out: Vec<usize> =
        candidates.iter().filter(|c| c.is_hole != (signed[c.index] < 0.0)).map(|c| c.index).collect();
    found.turned = !inside_out.is_empty();
    if inside_out.len() == all.len() {
        shape.flip();
    } else if found.turned || candidates.len() < all.len() {
        inside_out.iter().for_each(|&index| all[index].flip());
        candidates.sort_by_key(|candidate| candidate.index);
        shape = Boundary::join(candidates.iter().map(|candidate| std::mem::take(&mut all[candidate.index])));
    }
    Ok((shape, found))
}

fn clean_open<const D: usize>(mut shape: Boundary<D>, component: Component) -> Result<(Boundary<D>, Pieces)> {
    let all = shape.pieces();
    let areas = Vec::from_iter(all.iter().map(Boundary::area));
    let mut order = Vec::from_iter(0..all.len());
    order.sort_by(|&a, &b| areas[b].total_cmp(&areas[a]));
    if !(areas[order[0]] > 0.0 && shape.convexity().is_finite()) {
        return Err(Error::invalid("the shape has no extent that can be measured"));
    }
    let (picked, mut found) = (pick(component, &order, &all, &areas)?, Pieces::default());
    // Repair has dropped the open scraps, and what it left of them belongs to the surface.
    let least = CleaningParameters::default().piece * areas[order[0]];
    let is_speck = |index: usize| areas[index] < least && !all[index].is_open();
    let is_kept = |index: usize| picked.as_ref().map_or(!is_speck(index), |picked| picked.contains(&index));
    for &index in order.iter().filter(|&&index| !is_kept(index)) {
        if is_speck(index) { &mut found.specks } else { &mut found.passed_over }.push(areas[index]);
    }
    if !(0..all.len()).all(is_kept) {
        shape =
            Boundary::join((0..all.len()).filter(|&index| is_kept(index)).map(|index| all[index].clone()));
    }
    if !shape.is_open() {
        let (shape, pieces) = clean(shape, Component::All, None)?;
        return Ok((shape, Pieces { passed_over: found.passed_over, ..pieces }));
    }
    // Its pieces count as one: a scan may fall apart anywhere.
    found.kept.push(shape.area());
    found.turned = shape.convexity() < -CleaningParameters::default().convexity;
    if found.turned {
        shape.flip();
    }
    Ok((shape, found))
}

/// The pieces that `component` asks for, among `outermost`, which is sorted by size.
fn pick<const D: usize>(
    component: Component,
    outermost: &[usize],
    all: &[Boundary<D>],
    sizes: &[f64],
) -> Result<Option<Vec<usize>>> {
    match component {
        Component::All => return Ok(None),
        Component::Largest => return Ok(Some(vec![outermost[0]])),
        Component::Left | Component::Right => {}
    }
    let (size, least) = (|index: usize| sizes[index].abs(), CleaningParameters::default().piece);
    let mut row = Vec::from_iter(outermost.iter().map(|&index| (index, centroid(&all[index].points)[0])));
    row.retain(|&(index, _)| size(index) >= least * size(outermost[0]));
    row.sort_by(|a, b| a.1.total_cmp(&b.1));
    // The sides part where the variance between them is greatest, as in Otsu's threshold.
    let variance_between = |at: usize| {
        let [(a, x), (b, y)] = [&row[..at], &row[at..]].map(|side| {
            let total: f64 = side.iter().map(|&(index, _)| size(index)).sum();
            (total, side.iter().map(|&(index, x)| size(index) * x).sum::<f64>() / total)
        });
        a * b * (x - y).powi(2)
    };
    let is_beside = |at: &usize| {
        let ((right, right_x), (left, left_x)) = (row[at - 1], row[*at]);
        all[right].bounds()[1][0] < left_x && right_x < all[left].bounds()[0][0]
    };
    let parting =
        (1..row.len()).filter(is_beside).max_by(|&a, &b| variance_between(a).total_cmp(&variance_between(b)));
    let Some((right, left)) = parting.map(|at| row.split_at(at)) else {
        let what = if row.len() == 1 { "it has one piece" } else { "its pieces do not lie side by side" };
        let remedy = if row.len() == 1 { "largest" } else { "all" };
        return Err(Error::invalid(format!(
            "{what}, so there is no left and right to pick from; set its `component` to {remedy}"
        )));
    };
    let side = if component == Component::Left { left } else { right };
    let main = *outermost
        .iter()
        .find(|&&index| side.iter().any(|piece| piece.0 == index))
        .expect("a side has a piece");
    // A piece is of the same organ if the gap to it is shorter than the largest piece is across.
    let [low, high] = all[main].bounds();
    let is_near = |&index: &usize| {
        let [own_low, own_high] = all[index].bounds();
        (own_low - high).sup(&(low - own_high)).sup(&Vector::zeros()).norm() < (high - low).norm()
    };
    Ok(Some(side.iter().map(|piece| piece.0).filter(is_near).collect()))
}

/// Whether `inner` lies within `outer`. Its extreme points are tried, since meshes may overlap.
fn surrounds<const D: usize>(outer: &Boundary<D>, inner: &Boundary<D>) -> bool {
    let extreme = |axis: usize, sign: f64| {
        inner.points.iter().max_by(|a, b| (sign * a[axis]).total_cmp(&(sign * b[axis])))
    };
    let mut extremes = (0..D).flat_map(|axis| [extreme(axis, 1.0), extreme(axis, -1.0)]).flatten();
    extremes.all(|point| winding_number(outer, point).abs() > 0.5)
}

/// How often `shape` goes round `point`. Solid angles are after Van Oosterom and Strackee (1983).
fn winding_number<const D: usize>(shape: &Boundary<D>, point: &Vector<D>) -> f64 {
    let angle = |cell| {
        let corners = shape.corners(cell).map(|corner| resize::<D, 3>(&(corner - point)));
        let (a, b, c) = (corners[0], corners[1], corners[D - 1]);
        if D == 2 {
            return a.cross(&b).z.atan2(a.dot(&b));
        }
        let (la, lb, lc) = (a.norm(), b.norm(), c.norm());
        a.cross(&b).dot(&c).atan2(la * lb * lc + a.dot(&b) * lc + b.dot(&c) * la + c.dot(&a) * lb)
    };
    shape.cells.iter().map(angle).sum::<f64>() / TAU
}
