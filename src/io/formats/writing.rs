//! Shapes and images as the bytes of a file.

use std::path::Path;

use super::{Specimen, Target, Writer, csv, nifti, ply, png, recognise, vtk};
use crate::geometry::Boundary;
use crate::image::{Grid, Image, mask_preview, preview};
use crate::io::Raster;
use crate::io::voxels::Voxels;
use crate::{Error, Result};

/// The extension of the files that [`shape_bytes`] makes.
pub const fn shape_extension<const D: usize>() -> &'static str {
    if D == 2 { "csv" } else { "ply" }
}

/// A shape as a file: binary PLY in 3D, CSV in 2D. Coordinates and their order are kept exactly.
pub fn shape_bytes<const D: usize>(shape: &Boundary<D>) -> Vec<u8> {
    shape_bytes_with(shape, &[])
}

/// The same with named values at the vertices: properties in a PLY, further columns in a CSV.
///
/// # Panics
/// Unless each name is one word, and has a value for every vertex.
pub fn shape_bytes_with<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    for (name, values) in values {
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{name} is not one word");
        assert_eq!(values.len(), shape.points.len(), "{name} needs a value for every vertex");
    }
    if D == 2 { csv::bytes(shape, values) } else { ply::bytes(shape, values) }
}

/// As [`shape_bytes`], with the `names` of bare landmarks if that format holds them.
pub(crate) fn named_shape_bytes<const D: usize>(shape: &Boundary<D>, names: &[String]) -> Result<Vec<u8>> {
    if D == 2 && are_named(shape, names) {
        csv::named_bytes(shape, &[], names)
    } else {
        Ok(shape_bytes(shape))
    }
}

/// Whether `names` say more about a shape's points than their order does.
fn are_named<const D: usize>(shape: &Boundary<D>, names: &[String]) -> bool {
    shape.is_bare()
        && names.len() == shape.points.len()
        && names.iter().zip(1..).any(|(name, at)| *name != at.to_string())
}

/// A shape as a file in the format that `path` names, and whether that keeps the `values` at its vertices. Bare
/// landmarks get their `names` in the formats that hold any.
///
/// # Errors
/// If that format cannot be written, or cannot hold such a shape.
pub fn shape_bytes_as<const D: usize>(
    path: &Path,
    shape: &Boundary<D>,
    values: &[(&str, &[f64])],
    names: &[String],
) -> Result<(Vec<u8>, bool)> {
    let names = if are_named(shape, names) { names } else { &[] };
    let name = recognise(path);
    let extension = name.as_ref().map(|name| &name.extension[1..]);
    let bytes = match name.and_then(|name| name.format.writer) {
        _ if extension == Some("csv") && !names.is_empty() => {
            return Ok((csv::named_bytes(shape, values, names)?, true));
        }
        _ if extension == Some(shape_extension::<D>()) => return Ok((shape_bytes_with(shape, values), true)),
        Some(Writer::Points(_)) if shape.is_bare() && extension == Some("csv") => {
            return Ok((csv::bytes(shape, values), true));
        }
        Some(Writer::Mesh(write, _)) if D == 3 => {
            write(&Boundary { labels: shape.labels.clone(), ..shape.resized() })
        }
        Some(Writer::Points(write)) if shape.is_bare() || extension == Some("particles") => {
            write(&[Specimen { names: names.to_vec(), ..Specimen::of_points(&shape.points) }])
        }
        _ => Err(Error::invalid(format!(
            "this shape cannot be written in that format; write .{}, and convert that",
            shape_extension::<D>()
        ))),
    };
    Ok((bytes.map_err(|cause| Error::file(path, cause))?, values.is_empty()))
}

/// Points as a file in the format that `path` names.
///
/// # Errors
/// If that is no format of points that can be written, or cannot hold these.
pub fn points_bytes(path: &Path, specimens: &[Specimen]) -> Result<Vec<u8>> {
    match recognise(path).and_then(|name| name.format.writer) {
        Some(Writer::Points(write)) => write(specimens),
        _ => Err(Error::file(path, "points can be written as .csv, .mrk.json or .particles")),
    }
}

/// A 3D shape as a legacy VTK file with named point data, which ParaView and 3D Slicer show, as they do not
/// a PLY's.
///
/// # Panics
/// Unless the shape is 3D, and each name is one word with a number or a vector for every vertex.
pub fn vtk_bytes_with<const D: usize>(shape: &Boundary<D>, values: &[(&str, &[f64])]) -> Vec<u8> {
    assert_eq!(D, 3, "VTK files are for 3D shapes");
    for (name, values) in values {
        let fits = [1, D].contains(&(values.len() / shape.points.len()))
            && values.len().is_multiple_of(shape.points.len());
        assert!(fits && !name.contains(char::is_whitespace), "{name} is no array of point data");
    }
    vtk::bytes(shape, values)
}

/// The extension of the files that [`image_bytes`] makes.
pub const fn image_extension<const D: usize>() -> &'static str {
    if D == 2 { "png" } else { "nii.gz" }
}

/// An image or a mask as a file: gzipped NIfTI-1 in 3D, grey PNG in 2D, which keeps no spacing. Whole
/// numbers are stored in the smallest type that holds them, and others in single precision.
///
/// # Errors
/// If the format cannot hold the image: a PNG takes only whole numbers from 0 to 65535.
pub fn image_bytes<T: Copy + Into<f64>, const D: usize>(image: &Image<T, D>) -> Result<Vec<u8>> {
    voxel_bytes(image.grid, Voxels::of_values(&image.values)?)
}

/// The same for a mask whose parts are numbered 1, 2... Each is written as its label, if there are `labels`.
///
/// # Errors
/// If the format cannot hold the labels.
pub fn label_image_bytes<const D: usize>(mask: &Image<u8, D>, labels: &[i64]) -> Result<Vec<u8>> {
    if labels.is_empty() {
        return image_bytes(mask);
    }
    let label =
        |part: usize| part.checked_sub(1).and_then(|at| labels.get(at)).map_or(0.0, |&label| label as f64);
    let values: [f64; 256] = std::array::from_fn(label);
    voxel_bytes(mask.grid, Voxels::of_mapped(&mask.values, |part| values[usize::from(part)])?)
}

fn voxel_bytes<const D: usize>(grid: Grid<D>, voxels: Voxels) -> Result<Vec<u8>> {
    let write = if D == 2 { png::write } else { nifti::write };
    write(&Raster::on_grid(grid, voxels), &mut Target { extension: ".nii.gz", ..Target::default() })
}

/// The [`preview`] of `boundaries` on `image`, as a PNG file.
pub fn preview_png<const D: usize>(image: &Image<f32, D>, boundaries: &[(&Boundary<D>, [u8; 3])]) -> Vec<u8> {
    png::colour_bytes(&preview(image, boundaries))
}

/// The [`mask_preview`] of the `parts` of `mask` on `image`, as a PNG file.
pub fn mask_preview_png<const D: usize>(
    image: &Image<f32, D>,
    mask: &Image<u8, D>,
    parts: &[(String, String)],
    heading: &str,
) -> Vec<u8> {
    png::colour_bytes(&mask_preview(image, mask, parts, heading))
}
