//! The TPS format of Rohlf's programs. A specimen starts at `LM=`, and other `KEY=` lines follow its points.

use std::collections::HashSet;
use std::path::Path;

use super::{coordinates, gather, lines, windows_text_of};
use crate::io::formats::{Content, OnPicture, Specimen, stem};
use crate::io::limits::CASES;
use crate::io::source::{Source, located};
use crate::io::table::number;
use crate::io::units::STEPS;
use crate::training::TracedCurve;
use crate::words::some_of;
use crate::{Error, Result, memory};

/// The landmarks, or one curve.
struct Block<'a> {
    claimed: usize,
    /// Each point's line and its number.
    lines: Vec<(usize, &'a str)>,
}

#[derive(Default)]
struct Record<'a> {
    /// The landmarks come first.
    blocks: Vec<Block<'a>>,
    id: Option<&'a str>,
    image: Option<&'a str>,
    scale: Option<f64>,
}

pub fn parse(source: Source) -> Result<Content> {
    let text = windows_text_of(source)?;
    let (records, ids, undigitised) = digitised(records(&text)?);
    if let Some(scaled) = records.iter().position(|record| record.scale.is_some()) {
        gather(records.iter().zip(&ids).map(|(record, id)| {
            let cause =
                || Error::invalid(format!("specimen {id} has no SCALE, but specimen {} has", ids[scaled]));
            record.scale.ok_or_else(cause)
        }))?;
    }
    let curves = |record: &Record| Vec::from_iter(record.blocks[1..].iter().map(|curve| curve.claimed));
    let (has_landmarks, first) =
        (records.iter().any(|record| record.blocks[0].claimed > 0), curves(&records[0]));
    let are_alike = records.iter().all(|record| curves(record).len() == first.len());
    let (with_curves, warning) = match (has_landmarks, are_alike) {
        (_, true) if first.is_empty() => (false, None),
        (false, _) => {
            (true, Some("there are no landmarks, so the points are those of the curves, end to end"))
        }
        (true, true) => (true, Some("the points of the curves were added after the landmarks")),
        (true, false) => {
            (false, Some("the curves were left out, as the specimens differ in how many they have"))
        }
    };
    let specimens = gather(records.iter().zip(&ids).map(|(record, id)| {
        let mut specimen = record
            .specimen(with_curves, source.gaps)
            .map_err(|error| located(error, |cause| format!("specimen {id}, {cause}")))?;
        // One curve alone is an outline, and not a set of landmarks.
        if with_curves && (has_landmarks || (are_alike && first.len() > 1)) {
            specimen.curves =
                curves(record).into_iter().map(|points| TracedCurve { points, closed: false }).collect();
        }
        specimen.warnings.extend(warning.map(str::to_owned));
        specimen.warnings.extend(undigitised.clone());
        specimen.columns.insert("id".to_owned(), id.clone());
        specimen.columns.extend(record.image.map(|image| ("image".to_owned(), image.to_owned())));
        Ok(specimen)
    }))?;
    match specimens.iter().position(|specimen| specimen.dimension != specimens[0].dimension) {
        Some(at) => Err(Error::invalid(format!("specimens {} and {} differ in dimension", ids[0], ids[at]))),
        None => Ok(Content::Points(specimens)),
    }
}

/// The records that have points, with their ids, and a warning about the others. tpsUtil lists every picture before
/// any is digitised.
fn digitised(records: Vec<Record>) -> (Vec<Record>, Vec<String>, Option<String>) {
    let is_empty =
        |record: &Record| record.blocks.iter().all(|block| block.claimed == 0 && block.lines.is_empty());
    let (ids, are_all_empty) = (ids(&records), records.iter().all(is_empty));
    let (kept, empty): (Vec<_>, Vec<_>) =
        records.into_iter().zip(ids).partition(|(record, _)| are_all_empty || !is_empty(record));
    let named = |(record, id): &(Record, String)| {
        record.image.map_or_else(|| id.clone(), |image| format!("{id} ({image})"))
    };
    let warning = (!empty.is_empty())
        .then(|| format!("specimens with no points were left out: {}", some_of(empty.iter().map(named))));
    let (records, ids) = kept.into_iter().unzip();
    (records, ids, warning)
}

fn records(text: &str) -> Result<Vec<Record<'_>>> {
    let mut records: Vec<Record> = Vec::new();
    for (at, line) in lines(text) {
        let wrong = |cause: &str| Error::invalid(format!("line {at}: \"{line:.60}\" {cause}"));
        let (key, value) =
            line.split_once('=').map_or((String::new(), line), |(k, v)| (k.trim().to_uppercase(), v.trim()));
        // Modan puts the specimen's name after the count.
        let (count, name) = value.split_once(char::is_whitespace).unwrap_or((value, ""));
        let block = || {
            Ok::<_, Error>(Block {
                claimed: count.parse().map_err(|_| wrong("gives no count"))?,
                lines: Vec::new(),
            })
        };
        let stated = Some(value).filter(|value| !value.is_empty());
        match (key.as_str(), records.last_mut()) {
            ("LM" | "LM3", _) => {
                let id = Some(name.trim()).filter(|name| !name.is_empty());
                records.push(Record { blocks: vec![block()?], id, ..Record::default() });
                CASES.check(records.len())?;
            }
            ("", None) if coordinates(line, false).is_ok() => return Err(wrong("comes before any LM=")),
            // A title.
            (_, None) => {}
            ("", Some(record)) => {
                memory::push(&mut record.blocks.last_mut().expect("it has its landmarks").lines, (at, line))?
            }
            ("POINTS", Some(record)) => memory::push(&mut record.blocks, block()?)?,
            ("ID", Some(record)) => record.id = stated.or(record.id),
            ("IMAGE", Some(record)) => record.image = stated,
            ("SCALE", Some(record)) => {
                let scale = stated.map(|scale| number(scale).filter(|scale| STEPS.contains(scale)));
                record.scale =
                    scale.map(|scale| scale.ok_or_else(|| wrong("is not a positive number"))).transpose()?;
            }
            ("CHAIN" | "RADII" | "RADIIXY", _) => {
                return Err(wrong("cannot be read; save the outlines as coordinates"));
            }
            _ => {}
        }
    }
    if records.is_empty() { Err(Error::invalid("it is not a TPS file: it has no LM=")) } else { Ok(records) }
}

/// The specimens' `ID`s, or if those do not tell them apart their images' names, or else their numbers.
fn ids(records: &[Record]) -> Vec<String> {
    let distinct = |name: &dyn Fn(&Record) -> Option<String>| {
        let names: Vec<String> = records.iter().map(name).collect::<Option<_>>()?;
        (names.iter().map(|name| name.to_lowercase()).collect::<HashSet<_>>().len() == names.len())
            .then_some(names)
    };
    let of_image = |image: &str| stem(Path::new(image.rsplit(['/', '\\']).next().unwrap_or(image)));
    distinct(&|record| record.id.map(str::to_owned))
        .or_else(|| distinct(&|record| record.image.map(of_image)))
        .unwrap_or_else(|| (1..=records.len()).map(|number| number.to_string()).collect())
}

impl Record<'_> {
    fn specimen(&self, with_curves: bool, gaps: bool) -> Result<Specimen> {
        let mut specimen = Specimen { are_landmarks: self.blocks[0].claimed > 0, ..Specimen::default() };
        for (Block { claimed, lines }, curve) in
            self.blocks.iter().zip(0..).take(if with_curves { usize::MAX } else { 1 })
        {
            if lines.len() != *claimed {
                let (key, point) = (
                    if curve == 0 { "LM" } else { "POINTS" },
                    specimen.points.len() + lines.len().min(*claimed) + 1,
                );
                let fault = if lines.len() < *claimed { "missing" } else { "one too many" };
                return Err(Error::invalid(format!(
                    "point {point} is {fault}: {key}={claimed} has {} lines",
                    lines.len()
                )));
            }
            for (at, line) in lines {
                let point = specimen.points.len() + 1;
                let read = coordinates(line, gaps).and_then(|all| {
                    match all.iter().all(|&coordinate| coordinate == -1.0) {
                        true if gaps => specimen.push(&[]),
                        true => Err(Error::invalid("it is missing, as -1 marks")),
                        false => specimen.push(&all),
                    }
                });
                read.map_err(|error| {
                    located(error, |cause| format!("point {point}, on line {at}: {cause}"))
                })?;
            }
        }
        if specimen.dimension == 0 {
            return Err(Error::invalid("point 1 is missing: it has none"));
        }
        specimen.points.iter_mut().for_each(|point| *point *= self.scale.unwrap_or(1.0));
        specimen.on_picture =
            (specimen.dimension == 2).then_some(OnPicture { is_y_up: true, scale: self.scale });
        Ok(specimen)
    }
}
