//! MetaImage, after the MetaIO documentation. As in ITK, `AnatomicalOrientation` is only a remark.

use std::path::PathBuf;

use super::fields::{Fields, joined};
use super::payload::{self, Encoding, Payload};
use super::{each_volume, picture};
use crate::geometry::Pose;
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::cursor::count;
use crate::io::formats::{Content, Target};
use crate::io::number::Number;
use crate::io::source::{Source, Stream};
use crate::io::units::millimetres;
use crate::io::volumes::FourthAxis;
use crate::{Error, Result};

/// A type is written by its first name here.
const TYPES: [(&str, Number); 12] = [
    ("MET_UCHAR", Number::U8),
    ("MET_CHAR", Number::I8),
    ("MET_USHORT", Number::U16),
    ("MET_SHORT", Number::I16),
    ("MET_UINT", Number::U32),
    ("MET_INT", Number::I32),
    ("MET_ULONG", Number::U32),
    ("MET_LONG", Number::I32),
    ("MET_ULONG_LONG", Number::U64),
    ("MET_LONG_LONG", Number::I64),
    ("MET_FLOAT", Number::F32),
    ("MET_DOUBLE", Number::F64),
];

/// The header's fields, which end with `ElementDataFile`, and the files that this names.
fn header(stream: &mut Stream, source: Source) -> Result<(Fields, Vec<PathBuf>)> {
    let mut fields = Fields::default();
    while fields.get("ElementDataFile").is_none()
        && let Some(line) = stream.line()?
    {
        match line.split_once(['=', ':']) {
            Some((name, text)) => fields.insert(name, text),
            None if line.is_empty() || line.starts_with(['#', '/']) => {}
            None => {
                return Err(Error::invalid(format!(
                    "a line of its header is not MetaImage: {:.60}",
                    format!("{line:?}")
                )));
            }
        }
    }
    let files = match fields.required("ElementDataFile")? {
        local if local.eq_ignore_ascii_case("LOCAL") => Vec::new(),
        entry => payload::data_files(entry, stream, source)?,
    };
    Ok((fields, files))
}

pub fn data_files(source: Source) -> Result<Vec<PathBuf>> {
    Ok(header(&mut source.stream()?, source)?.1)
}

pub fn parse(source: Source) -> Result<Content> {
    let mut stream = source.stream()?;
    let (fields, files) = header(&mut stream, source)?;
    let flag = |name| fields.get(name).map(|text| text.starts_with(['T', 't', '1']));
    let lengths = fields.lengths("NDims", "DimSize")?;
    let (size, rank) = (each_volume(&lengths)?, lengths.len());
    let name = fields.required("ElementType")?.to_uppercase();
    let number = TYPES.iter().find(|(known, _)| *known == name.trim_end_matches("_ARRAY"));
    let number = number.ok_or_else(|| Error::invalid(format!("voxels of type {name:.40} cannot be read")))?.1;
    let channels = count(fields.number("ElementNumberOfChannels")?.unwrap_or(1.0))?;
    let fourth = FourthAxis::of(channels, &lengths)?;

    let axes = rank.min(3);
    let spacing = fields.numbers(&["ElementSpacing", "ElementSize"], axes)?;
    let origin = fields.numbers(&["Offset", "Position", "Origin"], axes)?;
    let directions = fields.numbers(&["TransformMatrix", "Rotation", "Orientation"], axes * axes)?;
    // A fourth axis has no direction, and may be left out of the matrix.
    let rows = if directions.as_ref().is_some_and(|all| all.len() >= rank * rank) { rank } else { axes };
    let mut to_world = Pose::identity();
    for k in 0..axes {
        to_world.shift[k] = origin.as_ref().map_or(0.0, |origin| origin[k]);
        for row in 0..axes {
            let along = directions.as_ref().map_or(f64::from(row == k), |columns| columns[k * rows + row]);
            to_world.linear[(row, k)] = along * spacing.as_ref().map_or(1.0, |spacing| spacing[k]);
        }
    }
    let unit = fields.get("DistanceUnits").and_then(millimetres).unwrap_or(1.0);
    let canvas = Canvas::scan(size, axes, to_world, Some(unit))?;
    picture::check_colours(&canvas, if picture::is_colour(channels, number) { channels } else { 1 })?;

    let big_endian = flag("BinaryDataByteOrderMSB").or(flag("ElementByteOrderMSB")).unwrap_or(false);
    let encoding = match (flag("CompressedData"), flag("BinaryData")) {
        (Some(true), _) => Encoding::Compressed,
        (_, Some(false)) => Encoding::Text,
        _ => Encoding::Raw,
    };
    let gap = fields.gap("HeaderSize")?.or((encoding != Encoding::Raw).then_some(0));
    // In the header's own file, the size counts from the start.
    let read = source.stream()?.most() - stream.most();
    let gap = gap.map(|gap| if files.is_empty() { gap.saturating_sub(read) } else { gap });
    let voxels = Payload { encoding, gap, ..Payload::raw(size, fourth.length, number, big_endian) }
        .read(stream, &files)?;
    picture::of_values(canvas, voxels, fourth).map(Content::Image)
}

pub fn write(raster: &Raster, target: &mut Target) -> Result<Vec<u8>> {
    let (grid, axes, voxels) = (raster.canvas.grid, raster.canvas.axes_to_write(), raster.plain()?);
    let (spacing, data) = (grid.spacing(), payload::zlib(&voxels)?);
    let direction = |at: usize| grid.to_world.linear[(at % axes, at / axes)] / spacing[at / axes];
    let header = format!(
        "ObjectType = Image\nNDims = {axes}\nBinaryData = True\nBinaryDataByteOrderMSB = False\n\
         CompressedData = True\nCompressedDataSize = {}\nTransformMatrix = {}\nOffset = {}\n\
         ElementSpacing = {}\nDimSize = {}\nElementType = {}\nElementDataFile = ",
        data.len(),
        joined((0..axes * axes).map(direction), " "),
        joined(grid.to_world.shift.iter().take(axes), " "),
        joined(spacing.iter().take(axes), " "),
        joined(&grid.size[..axes], " "),
        TYPES.iter().find(|(_, known)| *known == voxels.number).expect("every type has a name").0,
    );
    Ok(match target.extension {
        ".mhd" => format!("{header}{}\n", target.detach(".zraw", data)).into_bytes(),
        _ => payload::attached((header + "LOCAL\n").as_bytes(), data)?,
    })
}
