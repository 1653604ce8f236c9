//! A folder of numbered pictures, as a micro-CT scanner or a microscope writes a volume.

use std::cmp::Reverse;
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

/// So many numbered pictures beside the slices are a series too, such as the projections or the masks. Fewer are
/// previews.
const FEWEST_IN_SERIES: usize = 10;

/// Files with their numbers, in the order of those.
type Numbered = Vec<(u64, PathBuf)>;

/// The groups of pictures in a folder whose names differ only in one number, the largest first, and how many pictures
/// there are. A picture is in a group for each number in its name.
fn groups(folder: &Path) -> (Vec<Numbered>, usize) {
    let (mut groups, mut pictures) = (BTreeMap::<_, Numbered>::new(), 0);
    for file in visible(folder).unwrap_or_default() {
        let Some(name) = recognise(&file) else { continue };
        if name.format.kind != Kind::Picture && name.format.name != "TIFF" {
            continue;
        }
        pictures += 1;
        let (stem, mut end) = (name.stem.to_lowercase(), 0);
        for run in stem.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let start = end;
            end += run.len();
            if let Ok(number) = stem[start..end].parse() {
                let pattern = (stem[..start].to_owned(), stem[end..].to_owned(), name.extension);
                groups.entry(pattern).or_default().push((number, file.clone()));
            }
        }
    }
    let mut groups = Vec::from_iter(groups.into_values().filter(|group| group.len() > 1));
    groups.iter_mut().for_each(|group| group.sort());
    groups.sort_by_key(|group| Reverse(group.len()));
    (groups, pictures)
}

/// The slices in a folder: the pictures whose names differ only in one number, if those are most of its pictures.
pub fn slices(folder: &Path) -> Option<Numbered> {
    let (groups, pictures) = groups(folder);
    groups.into_iter().next().filter(|slices| 2 * slices.len() > pictures)
}

/// Refuses a folder with two series of pictures. The longer need not be the volume: a scanner's projections often
/// outnumber its slices.
pub fn require_one_series(folder: &Path) -> Result<()> {
    let (groups, _) = groups(folder);
    let [longest, others @ ..] = &groups[..] else { return Ok(()) };
    let Some(other) = others.first().filter(|other| other.len() >= FEWEST_IN_SERIES) else { return Ok(()) };
    let [a, b] = [longest, other].map(|group| format!("{} from {}", group.len(), name(&group[0].1)));
    Err(Error::invalid(format!(
        "it holds several series of numbered pictures ({a}, and {b}); give the slices a folder of their own"
    )))
}

fn name(file: &Path) -> String {
    file.file_name().unwrap_or_default().display().to_string()
}

/// The first two of `slices` whose numbers are not the usual step apart.
fn break_in(slices: &[(u64, PathBuf)]) -> Option<&[(u64, PathBuf); 2]> {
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
        // A picture that states no distance has 1.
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
