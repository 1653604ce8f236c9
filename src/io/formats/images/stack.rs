//! A folder of numbered pictures, as a micro-CT scanner or a microscope writes a volume.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::one_volume;
use crate::io::Raster;
use crate::io::canvas::{Canvas, Known};
use crate::io::formats::{Kind, read_file, recognise};
use crate::io::limits::CASES;
use crate::io::number::Number;
use crate::io::paths::visible;
use crate::io::voxels::Voxels;
use crate::words::by;
use crate::{Error, Result, checkpoint, memory};

/// The slices in a folder with their numbers, in the order of those. They are the pictures whose names differ only in
/// their last number, if those are most of its pictures. The others are previews and projections.
pub fn slices(folder: &Path) -> Option<Vec<(u64, PathBuf)>> {
    let (mut groups, mut pictures) = (BTreeMap::<_, Vec<_>>::new(), 0);
    for file in visible(folder).ok()? {
        let Some(name) = recognise(&file) else { continue };
        if name.format.kind != Kind::Picture && name.format.name != "TIFF" {
            continue;
        }
        pictures += 1;
        let stem = name.stem.to_lowercase();
        let numbered = stem.trim_end_matches(|c: char| !c.is_ascii_digit());
        let before = numbered.trim_end_matches(|c: char| c.is_ascii_digit());
        if let Ok(number) = numbered[before.len()..].parse::<u64>() {
            let pattern = (before.to_owned(), stem[numbered.len()..].to_owned(), name.extension);
            groups.entry(pattern).or_default().push((number, file));
        }
    }
    let mut slices = groups.into_values().max_by_key(Vec::len)?;
    slices.sort();
    (slices.len() > 1 && 2 * slices.len() > pictures).then_some(slices)
}

/// The first two of `slices` whose numbers are not the usual step apart.
pub fn break_in(slices: &[(u64, PathBuf)]) -> Option<&[(u64, PathBuf); 2]> {
    let step = slices.array_windows().map(|[a, b]| b.0 - a.0).min()?;
    slices.array_windows().find(|[a, b]| b.0 - a.0 != step.max(1))
}

/// One slice, which must be 2D.
pub fn slice(file: &Path) -> Result<Raster> {
    checkpoint()?;
    let raster = read_file(file)?.into_image(file)?;
    match raster.canvas.grid.size[2] {
        1 => Ok(raster),
        _ => Err(Error::file(file, "it is a stack itself, and not a slice of its folder")),
    }
}

pub fn read(slices: &[(u64, PathBuf)]) -> Result<Raster> {
    let name = |file: &Path| file.file_name().unwrap_or_default().display().to_string();
    if let Some([a, b]) = break_in(slices) {
        let fault = if a.0 == b.0 { "a number is repeated" } else { "a slice is missing" };
        return Err(Error::invalid(format!("{fault}: {} is followed by {}", name(&a.1), name(&b.1))));
    }
    let first = slice(&slices[0].1)?;
    let [width, height, _] = first.canvas.grid.size;
    let size = one_volume(&[width, height, CASES.check(slices.len())?])?;
    let read = |(_, file): &(u64, PathBuf)| {
        let own = slice(file)?;
        if own.canvas.grid.size != first.canvas.grid.size {
            let (own, other) = (by(&own.canvas.grid.size[..2]), by([width, height]));
            return Err(Error::file(file, format!("it has {own} pixels, but the first slice has {other}")));
        }
        Ok(Raster { colours: Vec::new(), ..own })
    };
    let all = Vec::from_par_iter(slices.par_iter().map(read)).into_iter().collect::<Result<Vec<_>>>()?;

    // A picture in colour is held in the smallest type that its own values fit.
    let (number, scale) = (first.layers[0].number, first.scale);
    let are_alike = all.iter().all(|own| (own.layers[0].number, own.scale) == (number, scale));
    let mut voxels = Voxels::new(if are_alike { number } else { Number::F32 });
    let mut greys = all.iter().any(|own| own.greys.is_some()).then(Vec::new);
    for mut own in all {
        if let Some(greys) = &mut greys {
            memory::extend(greys, own.greys.take().map_or_else(|| own.values(), Ok)?)?;
        }
        match are_alike {
            true => voxels.append(own.layers.remove(0)),
            false => own.layers[0].scale_into(own.scale, &mut voxels)?,
        }
    }
    let (mut canvas, mut warnings) = (Canvas::picture(size), Vec::new());
    if first.canvas.known == Known::Spacing {
        let [x, y, stated] = first.canvas.grid.spacing().into();
        // A single picture that states no distance has that of one unit.
        let is_stated = stated != 1.0;
        canvas = canvas.spaced([x, y, if is_stated { stated } else { x }], first.canvas.in_millimetres);
        warnings.extend((!is_stated).then(|| GUESSED_DISTANCE.to_owned()));
    }
    let scale = if are_alike { scale } else { [1.0, 0.0] };
    Ok(Raster { scale, greys, warnings, is_lossy: first.is_lossy, ..Raster::new(canvas, voxels) })
}

/// The warning for slices that are taken to be as far apart as their pixels are wide.
pub const GUESSED_DISTANCE: &str =
    "the slices' distance is not stated, and was taken as a pixel's width; give a `spacing`";
