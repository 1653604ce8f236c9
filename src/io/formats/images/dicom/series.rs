//! From DICOM slices in any order to one volume.

use super::pixels::Layout;
use crate::geometry::{Matrix, Pose, Vector};
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::formats::images::{one_volume, picture};
use crate::io::number::Number;
use crate::io::voxels::Voxels;
use crate::median::median;
use crate::words::rounded;
use crate::{Error, Result};

/// A slice may lie this share of a step from its place: scanners round positions to a tenth of a millimetre.
const UNEVEN: f64 = 0.2;

pub struct Slice {
    /// Its file's name, for messages.
    pub file: String,
    pub layout: Layout,
    pub voxels: Voxels,
    /// The slope and intercept.
    pub scale: [f64; 2],
    pub is_lossy: bool,
    pub position: Option<Vector<3>>,
    /// The directions along a row and down a column.
    pub axes: [Vector<3>; 2],
    pub spacing: Option<[f64; 2]>,
    /// The distance between slices that it states.
    pub depth: f64,
}

/// `slices` is not empty.
pub fn stack(mut slices: Vec<Slice>) -> Result<Raster> {
    let Slice { layout, axes, spacing, depth, scale, is_lossy, .. } = slices[0];
    let is_unlike = |slice: &&Slice| {
        let ([x, y], [u, v]) = (slice.spacing.unwrap_or([1.0; 2]), spacing.unwrap_or([1.0; 2]));
        let turned = (slice.axes[0] - axes[0]).norm() + (slice.axes[1] - axes[1]).norm();
        slice.layout != layout || turned > 2e-3 || (x / u - 1.0).abs() + (y / v - 1.0).abs() > 2e-3
    };
    if let Some(odd) = slices.iter().find(is_unlike) {
        return Err(Error::invalid(format!(
            "the slices in {} and {} differ in size, spacing or direction; take out any localiser",
            slices[0].file, odd.file
        )));
    }
    let normal = axes[0].cross(&axes[1]);
    let step = if slices.len() > 1 { sort(&mut slices, &normal)? } else { normal * depth };
    let ([x, y], size) =
        (spacing.unwrap_or([1.0; 2]), one_volume(&[layout.size[0], layout.size[1], slices.len()])?);
    let canvas = match (slices[0].position, spacing) {
        (Some(shift), _) => {
            let linear = Matrix::<3>::from_columns(&[axes[0] * x, axes[1] * y, step]);
            Canvas::scan(size, 3, Pose { linear, shift }, Some(1.0))?
        }
        (None, Some(_)) => Canvas { axes: 3, ..Canvas::picture(size).spaced([x, y, depth], true) },
        (None, None) => Canvas { axes: 3, ..Canvas::picture(size) },
    };

    // In PET, each slice has a scale of its own.
    let number = slices[0].voxels.number;
    let are_alike = slices.iter().all(|slice| (slice.scale, slice.voxels.number) == (scale, number));
    let mut voxels = Voxels::new(if are_alike || layout.channels > 1 { number } else { Number::F32 });
    for Slice { voxels: own, scale, .. } in slices {
        match are_alike || layout.channels > 1 {
            true => voxels.append(own),
            false => own.scale_into(scale, &mut voxels)?,
        }
    }
    let scale = if are_alike && layout.channels == 1 { scale } else { [1.0, 0.0] };
    Ok(Raster { scale, is_lossy, ..picture::of_voxels(canvas, voxels, layout.channels)? })
}

/// Puts the slices in order along their `normal`, and gives the step between them. From a tilted gantry,
/// that is not along the normal.
fn sort(slices: &mut [Slice], normal: &Vector<3>) -> Result<Vector<3>> {
    let count = slices.len();
    if slices.iter().any(|slice| slice.position.is_none()) {
        return Err(Error::invalid(format!(
            "its {count} frames have no positions, so they are a film or separate pictures, and not a volume"
        )));
    }
    let place = |slice: &Slice| slice.position.unwrap_or_default();
    slices.sort_by(|a, b| place(a).dot(normal).total_cmp(&place(b).dot(normal)));
    let gap = |pair: &[Slice]| (place(&pair[1]) - place(&pair[0])).dot(normal);
    let step = (place(&slices[count - 1]) - place(&slices[0])) / (count - 1) as f64;
    let is_repeat = |pair: &&[Slice]| gap(pair) <= 0.01 * step.dot(normal);
    if let Some([a, b]) = slices.windows(2).find(is_repeat) {
        return Err(Error::invalid(format!(
            "its {count} slices lie in only {} places (as in {} and {}), so it is a 4D image or has copies; \
             keep one volume of it",
            count - slices.windows(2).filter(is_repeat).count(),
            a.file,
            b.file
        )));
    }
    let is_off = |(at, slice): (usize, &Slice)| {
        (place(slice) - place(&slices[0]) - step * at as f64).norm() > UNEVEN * step.norm()
    };
    if slices.iter().enumerate().any(is_off) {
        let usual = median(slices.windows(2).map(gap));
        // In a tie, a gap is more likely to be too wide.
        let oddness = |pair: &[Slice]| (gap(pair) - 0.999 * usual).abs();
        let odd = slices.windows(2).max_by(|a, b| oddness(a).total_cmp(&oddness(b))).unwrap_or(slices);
        return Err(Error::invalid(format!(
            "a slice is missing, or the spacing is uneven: its {count} slices are mostly {} mm apart, \
             but {} and {} are {} mm",
            rounded(usual),
            odd[0].file,
            odd[1].file,
            rounded(gap(odd))
        )));
    }
    Ok(step)
}
