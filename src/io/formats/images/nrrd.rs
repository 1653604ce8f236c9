//! NRRD, attached or detached, after Teem's definition, and the segments of 3D Slicer's `.seg.nrrd`.

use std::path::PathBuf;

use super::fields::{Fields, joined};
use super::payload::{self, Encoding, Payload};
use super::{each_volume, picture};
use crate::geometry::{Pose, Vector};
use crate::io::canvas::{Canvas, half_turn};
use crate::io::cursor::{count, value};
use crate::io::formats::{Content, Target};
use crate::io::number::Number;
use crate::io::source::{Source, Stream};
use crate::io::units::millimetres;
use crate::io::volumes::{FourthAxis, several_volumes};
use crate::io::{Raster, Segment};
use crate::{Error, Result};

/// More layers of segments than this are a damaged header.
const MOST_LAYERS: usize = 1024;

struct Header {
    fields: Fields,
    /// The `key:=value` lines.
    pairs: Fields,
    files: Vec<PathBuf>,
}

pub fn data_files(source: Source) -> Result<Vec<PathBuf>> {
    Ok(Header::read(&mut source.stream()?, source)?.files)
}

pub fn parse(source: Source) -> Result<Content> {
    let mut stream = source.stream()?;
    let header = Header::read(&mut stream, source)?;
    let (fields, segments) = (&header.fields, header.segments()?);
    let lengths = fields.lengths("dimension", "sizes")?;
    let (directions, kinds) = (header.vectors("space directions")?, fields.words("kinds"));
    if !directions.is_empty() && directions.len() != lengths.len() {
        return Err(Error::invalid("its `space directions` are not one for each axis"));
    }
    let in_space = |&axis: &usize| match directions.get(axis) {
        Some(direction) => direction.is_some(),
        None => {
            kinds.get(axis).is_none_or(|kind| ["domain", "space", "???", "none"].contains(&kind.as_str()))
        }
    };
    let (axes, others): (Vec<_>, Vec<_>) = (0..lengths.len()).partition(in_space);
    let channels = if others.first() == Some(&0) { lengths[0] } else { 1 };
    let is_colour =
        picture::is_colour(channels, Number::named(fields.required("type")?)?) && segments.is_empty();
    // Any other axis must follow those in space.
    if others.iter().any(|&axis| axis > 0 && lengths[axis] != 1 && axes.last() > Some(&axis)) {
        return Err(several_volumes(&lengths));
    }
    let mut ordered = Vec::from_iter(axes.iter().map(|&axis| lengths[axis]));
    let size = each_volume(&ordered)?;
    ordered.resize(ordered.len().max(3), 1);
    ordered.extend(others.iter().filter(|&&axis| axis > 0).map(|&axis| lengths[axis]));
    let fourth = FourthAxis::of(channels, &ordered)?;
    let are_layers = !segments.is_empty() && (2..=MOST_LAYERS).contains(&channels);
    let canvas = header.canvas(size, &axes[..axes.len().min(3)], &directions)?;
    picture::check_colours(&canvas, if is_colour { channels } else { 1 })?;
    let voxels = header.payload(size, fourth.length)?.read(stream, &header.files)?;
    Ok(Content::Image(match are_layers {
        true => Raster { segments, layers: voxels.layers(channels)?, ..Raster::new(canvas, voxels) },
        false => Raster { segments, ..picture::of_values(canvas, voxels, fourth)? },
    }))
}

impl Header {
    fn read(stream: &mut Stream, source: Source) -> Result<Self> {
        if !stream.line()?.is_some_and(|magic| magic.starts_with("NRRD")) {
            return Err(Error::invalid("it is not a NRRD file"));
        }
        let (mut fields, mut pairs, mut files) = (Fields::default(), Fields::default(), Vec::new());
        while let Some(line) = stream.line()?.filter(|line| !line.is_empty()) {
            match line.split_once(':') {
                _ if line.starts_with('#') => {}
                Some((key, text)) if text.starts_with('=') => pairs.insert(key, &text[1..]),
                Some((name, text)) => fields.insert(name, text),
                None => {
                    return Err(Error::invalid(format!("a line of its header is no field: \"{line:.60}\"")));
                }
            }
            if let Some(entry) = fields.get("data file").filter(|_| files.is_empty()) {
                files = payload::data_files(entry, stream, source)?;
            }
        }
        Ok(Self { fields, pairs, files })
    }

    fn payload(&self, size: [usize; 3], channels: usize) -> Result<Payload> {
        let Self { fields, .. } = self;
        let number = Number::named(fields.required("type")?)?;
        let encoding = match fields.required("encoding")?.to_lowercase().as_str() {
            "raw" => Encoding::Raw,
            "gzip" | "gz" => Encoding::Compressed,
            "ascii" | "text" | "txt" => Encoding::Text,
            other => {
                return Err(Error::invalid(format!(
                    "its encoding, {other:.20}, cannot be read; save it with gzip"
                )));
            }
        };
        let big_endian = number.bytes() > 1
            && encoding != Encoding::Text
            && fields.required("endian")?.eq_ignore_ascii_case("big");
        let (gap, inner_gap) = match (fields.gap("byte skip")?, encoding) {
            (gap, Encoding::Raw) | (gap @ Some(_), Encoding::Text) => (gap, 0),
            (Some(gap), Encoding::Compressed) => (Some(0), gap),
            (None, _) => return Err(Error::invalid("a `byte skip` of -1 is only for raw data")),
        };
        let lines = count(fields.number("line skip")?.unwrap_or(0.0))?;
        Ok(Payload { size, channels, number, big_endian, encoding, lines, gap, inner_gap })
    }

    /// A field such as `none (1,0,0) (0,1,0)`.
    fn vectors(&self, name: &str) -> Result<Vec<Option<Vector<3>>>> {
        let text = self.fields.get(name).unwrap_or("").to_lowercase().replace("none", "(nan)");
        let vector = |text: &str| {
            let numbers =
                text.trim().trim_start_matches('(').split(',').map(|word| value(word.trim().as_bytes()));
            let numbers = numbers.collect::<Result<Vec<f64>>>();
            let numbers =
                numbers.map_err(|_| Error::invalid(format!("its `{name}` is not made of vectors")))?;
            Ok((!numbers[0].is_nan()).then(|| Vector::from_fn(|k, _| numbers.get(k).copied().unwrap_or(0.0))))
        };
        text.split_terminator(')').map(vector).collect()
    }

    fn canvas(&self, size: [usize; 3], axes: &[usize], directions: &[Option<Vector<3>>]) -> Result<Canvas> {
        let Self { fields, .. } = self;
        let mut to_world = Pose::identity();
        let unit = |name, at: usize| fields.words(name).get(at).and_then(|unit| millimetres(unit));
        if directions.is_empty() {
            let per_axis = |name| fields.numbers(&[name], axes[axes.len() - 1] + 1);
            let (spacings, mins) = (per_axis("spacings")?, per_axis("axis mins")?);
            let centres = [fields.words("centers"), fields.words("centerings")].concat();
            for (k, &axis) in axes.iter().enumerate() {
                let stated =
                    |all: &Option<Vec<f64>>| all.as_ref().map(|all| all[axis]).filter(|n| !n.is_nan());
                let step = stated(&spacings).unwrap_or(1.0);
                // The least position is at a cell's edge, unless the samples are nodes.
                let inset = if centres.get(axis).is_some_and(|centre| centre == "node") { 0.0 } else { 0.5 };
                to_world.linear[(k, k)] = step;
                to_world.shift[k] = stated(&mins).map_or(0.0, |min| min + inset * step);
            }
            return Canvas::scan(size, axes.len(), to_world, unit("units", 0));
        }
        for (k, direction) in directions.iter().flatten().take(3).enumerate() {
            to_world.linear.set_column(k, direction);
        }
        to_world.shift = self.vectors("space origin")?.into_iter().flatten().next().unwrap_or_default();
        let space = fields.get("space").unwrap_or("").to_lowercase().replace(['-', ' ', '_'], "");
        let to_lps = match space.trim_end_matches("time") {
            "ras" | "rast" | "rightanteriorsuperior" => half_turn(),
            "las" | "last" | "leftanteriorsuperior" => half_turn().then(&Pose::mirror()),
            _ => Pose::identity(),
        };
        let is_in_3d = !space.is_empty() || fields.number("space dimension")? != Some(2.0);
        Canvas::scan(
            size,
            if is_in_3d { 3 } else { axes.len() },
            to_world.then(&to_lps),
            unit("space units", 0),
        )
    }

    fn segments(&self) -> Result<Vec<Segment>> {
        let (mut segments, pairs) = (Vec::<Segment>::new(), &self.pairs);
        let is_layered = self.fields.get("dimension") == Some("4");
        for at in (0..MOST_LAYERS).take_while(|at| pairs.get(&format!("Segment{at}_ID")).is_some()) {
            let name = pairs.get(&format!("Segment{at}_Name")).unwrap_or("").to_owned();
            // Before Slicer 4.11, each segment had a layer to itself, and the value 1.
            let layer = pairs.number(&format!("Segment{at}_Layer"))?.map(count).transpose()?;
            let value =
                pairs.number(&format!("Segment{at}_LabelValue"))?.map_or(1, |value| i64::from(value as i32));
            segments.push(Segment {
                name,
                label: value,
                layer: layer.unwrap_or(at * usize::from(is_layered)),
                value,
            });
        }
        let mut highest = segments.iter().map(|segment| segment.value).max().unwrap_or(0);
        for at in 0..segments.len() {
            if segments[..at].iter().any(|earlier| earlier.label == segments[at].value) {
                highest += 1;
                segments[at].label = highest;
            }
        }
        Ok(segments)
    }
}

pub fn write(raster: &Raster, target: &mut Target) -> Result<Vec<u8>> {
    let (Canvas { grid, in_millimetres, .. }, voxels) = (raster.canvas, raster.plain()?);
    let axes = raster.canvas.axes_to_write();
    let vector = |vector: Vector<3>| format!("({})", joined(vector.iter().take(axes), ","));
    let number = voxels.number.name();
    let mut header = format!(
        "NRRD0004\ntype: {number}\ndimension: {axes}\n{}\nsizes: {}\nspace directions: {}\nkinds: {}\n\
         endian: little\nencoding: gzip\nspace origin: {}\n",
        if axes == 3 { "space: left-posterior-superior" } else { "space dimension: 2" },
        joined(&grid.size[..axes], " "),
        joined((0..axes).map(|k| vector(grid.to_world.linear.column(k).into())), " "),
        joined(vec!["domain"; axes], " "),
        vector(grid.to_world.shift),
    );
    if in_millimetres {
        header += &format!("space units: {}\n", joined(vec!["\"mm\""; axes], " "));
    }
    let data = payload::gzip(&[], &voxels)?;
    Ok(match target.extension {
        ".nhdr" => format!("{header}data file: {}\n", target.detach(".raw.gz", data)).into_bytes(),
        _ => payload::attached((header + "\n").as_bytes(), data)?,
    })
}
