//! The voxels behind a header: raw, compressed or as text, in its own file or in others.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

use crate::io::cursor::{Cursor, cut_short};
use crate::io::limits::{BYTES, CASES, product};
use crate::io::number::Number;
use crate::io::source::{Source, Stream, damaged, located};
use crate::io::voxels::Voxels;
use crate::words::by;
use crate::{Error, Result, memory};

/// The bytes read at a time, which stay in the processor's cache.
const BATCH: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Raw,
    Compressed,
    Text,
}

pub struct Payload {
    pub size: [usize; 3],
    /// The numbers in a voxel.
    pub channels: usize,
    pub number: Number,
    pub big_endian: bool,
    pub encoding: Encoding,
    /// The lines before the data.
    pub lines: usize,
    /// The bytes after those, or `None` if raw data ends with its file.
    pub gap: Option<usize>,
    /// The bytes before the data, once it is decompressed.
    pub inner_gap: usize,
}

impl Payload {
    pub fn raw(size: [usize; 3], channels: usize, number: Number, big_endian: bool) -> Self {
        Self {
            size,
            channels,
            number,
            big_endian,
            encoding: Encoding::Raw,
            lines: 0,
            gap: Some(0),
            inner_gap: 0,
        }
    }

    /// Reads an equal share from each of `files`, or if there are none, all from the `rest` of the header's.
    pub fn read(&self, rest: Stream, files: &[PathBuf]) -> Result<Voxels> {
        let count = product(&[product(&self.size), self.channels]);
        BYTES.check(count.saturating_mul(self.number.bytes()))?;
        let mut voxels = Voxels::new(self.number);
        if files.is_empty() {
            self.read_share(rest, count, &mut voxels)?;
        } else if !count.is_multiple_of(files.len()) {
            return Err(Error::invalid(format!(
                "{} files cannot share {} voxels",
                files.len(),
                by(self.size)
            )));
        }
        for file in files {
            let read =
                Stream::open(file).and_then(|data| self.read_share(data, count / files.len(), &mut voxels));
            read.map_err(|cause| in_data_file(file, cause))?;
        }
        Ok(voxels)
    }

    fn read_share(&self, mut stream: Stream, count: usize, voxels: &mut Voxels) -> Result<()> {
        let length = count * self.number.bytes();
        let too_short = || {
            Error::invalid(format!(
                "{}: it does not hold the {} voxels it claims",
                cut_short(),
                by(self.size)
            ))
        };
        (0..self.lines).try_for_each(|_| stream.line()?.map(drop).ok_or_else(too_short))?;
        stream.skip(self.gap.unwrap_or(stream.most().saturating_sub(length)))?;
        if self.encoding == Encoding::Text {
            voxels.append(Voxels::of_text(self.number, Cursor::text(&stream.rest()?), count)?);
            return Ok(());
        }
        if self.encoding == Encoding::Compressed {
            stream = stream.inflated();
        }
        stream.skip(self.inner_gap)?;
        if length > stream.most() {
            return Err(too_short());
        }
        let mut batch = vec![0; length.min(BATCH)];
        for start in (0..length).step_by(BATCH) {
            let batch = &mut batch[..BATCH.min(length - start)];
            stream.reader.read_exact(batch).map_err(|cause| match cause.kind() {
                io::ErrorKind::UnexpectedEof => too_short(),
                _ => damaged(cause),
            })?;
            voxels.push(batch, self.big_endian)?;
        }
        stream.finish()
    }
}

pub fn in_data_file(file: &std::path::Path, cause: Error) -> Error {
    located(cause, |cause| format!("in its data file {}, {cause}", file.display()))
}

/// The files that a header's entry names: one, a `LIST` on the lines after it, or `PATTERN FIRST LAST STEP`.
pub fn data_files(entry: &str, header: &mut Stream, source: Source) -> Result<Vec<PathBuf>> {
    let words: Vec<&str> = entry.split_whitespace().collect();
    let numbers: Vec<i32> = words.iter().rev().map_while(|word| word.parse().ok()).collect();
    let mut names = Vec::new();
    if words.first() == Some(&"LIST") {
        while let Some(line) = header.line()? {
            names.extend((!line.is_empty()).then_some(line));
            CASES.check(names.len())?;
        }
    } else if let (true, &[.., step, last, first]) = (entry.contains('%'), &numbers[..]) {
        let pattern = words[..words.len() - numbers.len()].join(" ");
        let odd = || Error::invalid(format!("its data files' pattern is not understood: {entry:.80}"));
        let (before, after) = pattern.split_once('%').ok_or_else(odd)?;
        let (width, after) = after.split_once(['d', 'i']).ok_or_else(odd)?;
        let digits = if width.is_empty() { 0 } else { width.parse::<u8>().map_err(|_| odd())?.into() };
        let [first, last, step] = [first, last, step].map(i64::from);
        let steps = (last - first).checked_div(step).and_then(|steps| usize::try_from(steps).ok());
        for number in (0..CASES.check(steps.ok_or_else(odd)? + 1)?).map(|at| first + at as i64 * step) {
            names.push(match width.starts_with('0') {
                true => format!("{before}{number:0digits$}{after}"),
                false => format!("{before}{number:digits$}{after}"),
            });
        }
    } else {
        names.push(entry.to_owned());
    }
    if names.is_empty() {
        return Err(Error::invalid("its list of data files is empty"));
    }
    names.iter().map(|name| source.beside(name)).collect()
}

/// A faster level than this makes masks several times larger, and a slower one gains little.
const LEVEL: Compression = Compression::new(2);

fn pour<W: Write>(mut sink: W, header: &[u8], voxels: &Voxels) -> io::Result<W> {
    std::iter::once(header).chain(voxels.bytes()).try_for_each(|bytes| sink.write_all(bytes)).map(|()| sink)
}

pub fn raw(header: &[u8], voxels: &Voxels) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    memory::reserve(&mut bytes, header.len() + voxels.bytes().map(<[u8]>::len).sum::<usize>())?;
    pour(bytes, header, voxels).map_err(Error::invalid)
}

pub fn gzip(header: &[u8], voxels: &Voxels) -> Result<Vec<u8>> {
    memory::written(|sink| pour(GzEncoder::new(sink, LEVEL), header, voxels)?.try_finish())
}

pub fn zlib(voxels: &Voxels) -> Result<Vec<u8>> {
    memory::written(|sink| pour(ZlibEncoder::new(sink, LEVEL), &[], voxels)?.try_finish())
}

/// A header and the data after it, as one file.
pub fn attached(header: &[u8], mut data: Vec<u8>) -> Result<Vec<u8>> {
    memory::reserve(&mut data, header.len())?;
    data.splice(..0, header.iter().copied());
    Ok(data)
}
