//! DICOM: one file of one frame or many, or a folder with one series.

mod elements;
mod pixels;
mod series;
mod tags;

use std::io::Read;
use std::path::{Path, PathBuf};

use self::elements::{DataSet, Reader};
use self::pixels::{Pixels, SYNTAX};
use self::series::{Slice, stack};
use self::tags::Tag;
use crate::geometry::Vector;
use crate::io::formats::{Content, Kind, recognise};
use crate::io::limits::{BYTES, CASES, VOXELS, product};
use crate::io::paths::visible;
use crate::io::source::{Source, damaged};
use crate::io::units::STEPS;
use crate::words::{counted, some_of};
use crate::{Error, Result, memory};

const PREAMBLE: usize = 128;

/// Whether a file has DICOM's extension, or has no known one and starts as DICOM does.
pub fn is_dicom(path: &Path) -> bool {
    recognise(path).map_or_else(
        || {
            let mut start = Vec::new();
            Source::file(path).stream().and_then(|mut stream| stream.append(PREAMBLE + 4, &mut start)).is_ok()
                && start.ends_with(b"DICM")
        },
        |name| name.format.kind == Kind::Dicom,
    )
}

/// The DICOM files in a folder, in the order of their names.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = visible(folder)?;
    CASES.check(files.len())?;
    files.retain(|file| !file.ends_with("DICOMDIR") && !file.is_dir() && is_dicom(file));
    Ok(files)
}

/// Whether each of these files is of another series, as radiographs are.
pub fn are_separate(files: &[PathBuf]) -> bool {
    let series = |file: &PathBuf| open(&Source::file(file).bytes()?, |data, _| Ok(data.text(tags::SERIES)));
    let mut seen = std::collections::HashSet::new();
    files.iter().all(|file| series(file).map_or(true, |series| seen.insert(series)))
}

pub fn parse(source: Source) -> Result<Content> {
    let slices = open(&source.bytes()?, |data, syntax| match data.get(tags::PIXEL_DATA) {
        Some(_) => slices(data, syntax, source.path),
        None => Err(Error::invalid(format!(
            "it is DICOM of the modality {:.16}, and has no pixels of whole numbers, or is cut short before them",
            data.text(tags::MODALITY)
        ))),
    })?;
    stack(slices).map(Content::Image)
}

pub fn parse_folder(folder: &Path) -> Result<Content> {
    let files = files(folder)?;
    // Each series' identifier, description and slices.
    let mut all: Vec<(String, String, Vec<Slice>)> = Vec::new();
    let mut voxels = 0;
    for file in &files {
        let read = |data: &DataSet, syntax: &str| {
            // Reports and structure sets lie among the images, but unlike a slice they have no rows.
            if data.get(tags::PIXEL_DATA).is_none() {
                let is_slice = data.short(tags::ROWS).is_some();
                return if is_slice { Err(damaged("it has no pixels")) } else { Ok(()) };
            }
            let (series, mut slices) = (data.text(tags::SERIES), slices(data, syntax, file)?);
            voxels = VOXELS.check(voxels + slices.len() * product(&slices[0].layout.size))?;
            match all.iter_mut().find(|known| known.0 == series) {
                Some(known) => known.2.append(&mut slices),
                None => all.push((
                    series,
                    [tags::MODALITY, tags::SERIES_DESCRIPTION].map(|tag| data.text(tag)).join(" "),
                    slices,
                )),
            }
            Ok(())
        };
        Source::file(file)
            .bytes()
            .and_then(|bytes| open(&bytes, read))
            .map_err(|error| error.in_file(file))?;
    }
    match all.len() {
        0 => Err(Error::invalid("it is a folder with no DICOM images, where one file or a series is needed")),
        1 => stack(all.remove(0).2).map(Content::Image),
        count => {
            let each = all.iter().map(|(_, name, slices)| {
                format!(
                    "\"{}\" ({}, such as {})",
                    name.trim(),
                    counted(slices.len(), "slice", "slices"),
                    slices[0].file
                )
            });
            Err(Error::invalid(format!(
                "it holds {count} DICOM series: {}; give each a folder of its own",
                some_of(each)
            )))
        }
    }
}

/// Gives `read` a file's data set and its transfer syntax. Old files have no preamble and no syntax.
fn open<T>(file: &[u8], read: impl FnOnce(&DataSet, &str) -> Result<T>) -> Result<T> {
    let body = match file.get(PREAMBLE..).and_then(|rest| rest.strip_prefix(b"DICM")) {
        Some(body) => body,
        None if matches!(file, [2 | 8, 0, ..]) => file,
        None => return Err(Error::invalid("it is not a DICOM file")),
    };
    let mut meta = Reader::new(body, false);
    // Deflated data has no tags to show where the meta group ends, so there its stated length must.
    let length = { meta }.data_set(tags::META_LENGTH).ok().and_then(|group| group.long(tags::META_LENGTH));
    let group = length.and_then(|length| body.split_at_checked(12 + length));
    let syntax = |group: &[u8]| {
        Ok::<_, Error>(Reader::new(group, false).data_set(tags::LAST_OF_META)?.text(tags::TRANSFER_SYNTAX))
    };
    if let Some((group, rest)) = group
        && syntax(group).is_ok_and(|syntax| syntax.strip_prefix(SYNTAX) == Some(".1.99"))
    {
        let mut deflated = flate2::bufread::DeflateDecoder::new(rest).take(BYTES.most());
        let inflated = memory::written(|sink| std::io::copy(&mut deflated, sink).map(drop).map_err(damaged))?;
        return read(&Reader::new(&inflated, false).data_set(Tag::MAX)?, SYNTAX);
    }
    let syntax = meta.data_set(tags::LAST_OF_META)?.text(tags::TRANSFER_SYNTAX);
    let big_endian = syntax.strip_prefix(SYNTAX) == Some(".2");
    read(&Reader::new(meta.cursor.rest, big_endian).data_set(Tag::MAX)?, &syntax)
}

/// A file's frames, each with what the file says about its place.
fn slices(data: &DataSet, syntax: &str, file: &Path) -> Result<Vec<Slice>> {
    if data.text(tags::MODALITY) == "SEG" {
        return Err(Error::invalid(
            "it is a DICOM segmentation (SEG), which cannot be read; export it as NRRD or NIfTI",
        ));
    }
    if data.text(tags::IMAGE_TYPE).contains("MOSAIC") {
        return Err(Error::invalid("it is a mosaic of slices; convert it to NIfTI first, as with dcm2niix"));
    }
    let Pixels { layout, frames, shading, is_lossy } = Pixels::read(data, syntax)?;
    let (count, offsets) = (frames.len(), data.numbers(tags::FRAME_OFFSETS));
    let is_film = data.get(tags::FRAME_TIME).or(data.get(tags::FRAME_TIME_VECTOR)).is_some();
    let slice = |(at, voxels)| {
        // A frame's own functional groups come first, then the shared ones, and then the file's elements.
        let own = data.items(tags::FRAME_GROUPS).get(at);
        let holders = own.into_iter().chain(data.items(tags::SHARED_GROUPS)).chain([data]);
        let sets = Vec::from_iter(
            holders.flat_map(|holder| tags::GROUPS.iter().flat_map(|&tag| holder.items(tag))).chain([data]),
        );
        let numbers =
            |tag, least| sets.iter().find_map(|set| set.numbers(tag).filter(|all| all.len() >= least));
        let number = |tag| numbers(tag, 1).map(|all| all[0]);

        let axes = numbers(tags::ORIENTATION, 6)
            .map(|all| [0, 3].map(|k| Vector::<3>::from_column_slice(&all[k..k + 3])));
        let axes = axes.and_then(|[x, y]| Some([x.try_normalize(1e-6)?, y.try_normalize(1e-6)?]));
        let axes = axes.unwrap_or([Vector::<3>::x(), Vector::<3>::y()]);
        let between = number(tags::SPACING_BETWEEN_SLICES).filter(|&step| step != 0.0);
        let mut position = numbers(tags::POSITION, 3).map(|all| Vector::<3>::from_column_slice(&all[..3]));
        if count > 1 && (own.is_none() || position.is_none()) {
            let listed = offsets.as_ref().and_then(|all| Some(all.get(at)? - all[0]));
            let offset = listed.or(between.filter(|_| !is_film).map(|step| step * at as f64));
            position = offset.map(|offset| position.unwrap_or_default() + axes[0].cross(&axes[1]) * offset);
        }
        // The distance between rows comes first. Radiographs and scanned films have tags of their own.
        let spacing = [tags::PIXEL_SPACING, tags::IMAGER_PIXEL_SPACING, tags::SCANNED_PIXEL_SPACING]
            .into_iter()
            .find_map(|tag| numbers(tag, 2));
        let slope = number(tags::RESCALE_SLOPE).filter(|&slope| slope != 0.0).unwrap_or(1.0);
        Slice {
            file: file.file_name().unwrap_or_default().display().to_string(),
            spacing: spacing
                .map(|all| [all[1], all[0]])
                .filter(|all| all.iter().all(|step| STEPS.contains(step))),
            depth: between.map_or(1.0, f64::abs),
            scale: [slope * shading[0], slope * shading[1] + number(tags::RESCALE_INTERCEPT).unwrap_or(0.0)],
            layout,
            voxels,
            position,
            axes,
            is_lossy,
        }
    };
    let _claim = memory::claim(count.saturating_mul(file.as_os_str().len()))?;
    memory::collect(frames.into_iter().enumerate().map(slice))
}
