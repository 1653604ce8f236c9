//! The outer surface of a hollow object.

use super::{Grid, Image, contour_mask, distance_transform, rasterise};
use crate::geometry::{Boundary, Bvh, Filter, Hint, Moments, Pose, Vector};
use crate::parameters::parameters;
use crate::{Result, memory};

parameters! {
    struct OuterParameters {
        /// A way in is narrow if a ball cannot pass whose radius is this many times the standard deviation of the
        /// object's outline along its thinnest axis. That is about half the radius of a shaft.
        ball: f64 = 0.7,
        /// A space that the ball cannot reach is a cavity if its mouths are under this share of its walls. A notch or
        /// a groove is more open than that.
        mouths: f64 = 0.15,
        /// The voxels of the grid on which a mesh is filled.
        mesh_voxels: f64 = 4e6,
        /// A voxel takes about this many bytes.
        bytes: usize = 16,
    }
}

/// The mask with its cavities filled, and the narrow ways into them, or `None` if it has none. Its outer surface stays
/// as it is. The grid's axes must be perpendicular.
///
/// # Errors
/// If there is too little memory.
#[inline(never)]
pub(crate) fn filled_mask<const D: usize>(mask: &Image<u8, D>) -> Result<Option<Image<u8, D>>> {
    let OuterParameters { ball, mouths, bytes, .. } = Default::default();
    let outline = contour_mask(mask);
    if outline.is_bare() {
        return Ok(None);
    }
    let Moments { radius, spread, .. } = Moments::of(&outline);
    let ball = (ball * radius * spread[D - 1]) as f32;
    // The ball must be able to go all round.
    let margins = mask.grid.spacing().map(|spacing| (f64::from(ball) / spacing).ceil() + 2.0);
    let grid = Grid {
        size: std::array::from_fn(|k| mask.grid.size[k] + 2 * margins[k] as usize),
        to_world: Pose { shift: -margins, ..Pose::identity() }.then(&mask.grid.to_world),
    };
    let _claim = memory::claim(bytes * grid.count())?;
    let strides = grid.strides();
    let padded = |at: usize| {
        (0..D).map(|k| (mask.grid.index(at)[k] + margins[k] as usize) * strides[k]).sum::<usize>()
    };
    let mut solid = Image { grid, values: vec![0u8; grid.count()] };
    mask.values
        .iter()
        .enumerate()
        .filter(|(_, value)| **value != 0)
        .for_each(|(at, _)| solid.values[padded(at)] = 1);

    let mut is_free = distance_transform(&solid).map(|&distance| distance > ball);
    let mut centres = solid.map(|_| 0u8);
    flood(&mut is_free, 0).into_iter().for_each(|at| centres.values[at] = 1);
    let mut is_hidden = distance_transform(&centres).map(|&distance| distance > ball);
    is_hidden.values.iter_mut().zip(&solid.values).for_each(|(is_hidden, &value)| *is_hidden &= value == 0);

    let (was_hidden, mut cavities) = (is_hidden.values.clone(), Vec::new());
    for seed in 0..grid.count() {
        let space = flood(&mut is_hidden, seed);
        let sides = || space.iter().flat_map(|&at| beside(&grid, at)).filter(|&next| !was_hidden[next]);
        let walls = sides().filter(|&next| solid.values[next] != 0).count();
        if ((sides().count() - walls) as f64) < mouths * walls as f64 {
            cavities.extend(space);
        }
    }
    cavities.iter().for_each(|&at| solid.values[at] = 1);
    let values = (0..mask.grid.count()).map(|at| solid.values[padded(at)]).collect();
    Ok((!cavities.is_empty()).then_some(Image { grid: mask.grid, values }))
}

/// The voxels that share a face with one. At the grid's edge they wrap round, where all are outside anyway.
fn beside<const D: usize>(grid: &Grid<D>, at: usize) -> impl Iterator<Item = usize> + use<D> {
    let count = grid.count();
    grid.strides()
        .into_iter()
        .flat_map(move |stride| [at.wrapping_sub(stride), at + stride])
        .filter(move |&next| next < count)
}

/// Clears the voxels that are connected to `seed`, if it is set, and lists them.
fn flood<const D: usize>(is_set: &mut Image<bool, D>, seed: usize) -> Vec<usize> {
    let (mut found, mut done) = (Vec::from_iter(std::mem::take(&mut is_set.values[seed]).then_some(seed)), 0);
    while let Some(&at) = found.get(done) {
        found.extend(beside(&is_set.grid, at).filter(|&next| std::mem::take(&mut is_set.values[next])));
        done += 1;
    }
    found
}

/// The same for a mesh or an outline, which is contoured anew and put back on the old one where that was outside.
/// One with a large opening is left as it is.
#[inline(never)]
pub(crate) fn filled_boundary<const D: usize>(shape: &Boundary<D>) -> Result<Option<Boundary<D>>> {
    if shape.is_open() || shape.size() <= 0.0 {
        return Ok(None);
    }
    let moments = Moments::of(shape);
    let frame = Pose { linear: moments.axes, shift: moments.centre };
    let [low, high] = shape.transformed(&frame.inverse()).bounds();
    let spacing = ((high - low).product() / OuterParameters::default().mesh_voxels).powf(1.0 / D as f64);
    let mut grid = Grid::around([low, high], spacing, 1);
    grid.to_world = grid.to_world.then(&frame);
    let Some(filled) = filled_mask(&rasterise(shape, &grid))? else { return Ok(None) };
    let (mut outer, old, mut hint) = (contour_mask(&filled), Bvh::new(shape.clone()), Hint::default());
    let normals: Vec<Vector<D>> = outer.normals();
    for (point, facing) in outer.points.iter_mut().zip(normals) {
        let found = old.nearest_where(point, &Filter { facing, least_cosine: 0.0, label: None }, hint);
        hint = found.hint;
        if (found.point - *point).norm() < spacing {
            *point = found.point;
        }
    }
    Ok(Some(outer))
}
