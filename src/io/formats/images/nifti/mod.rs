//! NIfTI-1 and NIfTI-2, in one file or two, plain or gzipped, and their forerunner Analyze 7.5.

mod header;

use std::path::PathBuf;

use self::header::Header;
use super::payload::{self, Payload, in_data_file};
use super::picture;
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::formats::{Content, Target, recognise};
use crate::io::source::{Source, Stream};
use crate::io::volumes::FourthAxis;
use crate::{Error, Result};

/// The other half of a `.hdr` and `.img` pair, if this is one half.
fn twin(source: Source) -> Option<Result<PathBuf>> {
    let name = recognise(source.path)?;
    let ends = match name.extension {
        ".hdr" | ".hdr.gz" => [".img", ".img.gz", ".IMG", ".IMG.GZ"],
        ".img" | ".img.gz" => [".hdr", ".hdr.gz", ".HDR", ".HDR.GZ"],
        _ => return None,
    };
    let beside = |end| source.beside(&format!("{}{end}", name.stem));
    let found = ends.into_iter().map(beside).find(|path| path.as_ref().map_or(true, |path| path.exists()));
    found.or_else(|| {
        Some(Err(Error::invalid(format!("its other half, {}{}, is missing", name.stem, ends[0]))))
    })
}

pub fn data_files(source: Source) -> Result<Vec<PathBuf>> {
    twin(source).into_iter().collect()
}

/// The grid that a header on its own states.
pub fn canvas(header: &[u8], warnings: &mut Vec<String>) -> Result<Canvas> {
    Header::read(&mut Stream::of(header))?.canvas(warnings)
}

pub fn parse(source: Source) -> Result<Content> {
    let is_data = |path| recognise(path).is_some_and(|name| name.extension.starts_with(".img"));
    let twin = twin(source).transpose()?;
    if let Some(header) = twin.as_deref().filter(|_| is_data(source.path)) {
        return parse(Source::file(header));
    }
    let mut stream = source.stream()?.unzipped();
    let header = Header::read(&mut stream)?;
    let (mut warnings, (number, channels)) = (Vec::new(), header.voxel()?);
    let canvas = header.canvas(&mut warnings)?;
    picture::check_colours(&canvas, channels)?;
    let fourth = FourthAxis::of(channels, &header.lengths()?)?;
    let payload = Payload::raw(canvas.grid.size, fourth.length, number, header.big_endian);
    let voxels = match &twin {
        None => Payload { gap: Some(header.gap()?), ..payload }.read(stream, &[])?,
        Some(file) => {
            let is_zipped = recognise(file).is_some_and(|name| name.extension.ends_with(".gz"));
            let data = Stream::open(file).map(|data| if is_zipped { data.unzipped() } else { data });
            let payload = Payload { gap: Some(header.offset()), ..payload };
            data.and_then(|data| payload.read(data, &[])).map_err(|cause| in_data_file(file, cause))?
        }
    };
    let scale = if channels == 1 { header.scale() } else { [1.0, 0.0] };
    Ok(Content::Image(Raster { scale, warnings, ..picture::of_values(canvas, voxels, fourth)? }))
}

pub fn write(raster: &Raster, target: &mut Target) -> Result<Vec<u8>> {
    let voxels = raster.plain()?;
    let header = header::bytes(&raster.canvas, voxels.number)?;
    match target.extension {
        ".nii.gz" => payload::gzip(&header, &voxels),
        ".nii" => payload::raw(&header, &voxels),
        _ => Err(Error::invalid("NIfTI is written as one file; name it .nii or .nii.gz")),
    }
}
