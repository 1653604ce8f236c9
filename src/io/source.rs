//! Where a file's bytes come from: whole, or as a stream that is decompressed as it is read.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::{GzDecoder, ZlibDecoder};

use super::cursor::cut_short;
use super::limits::{BEST_COMPRESSION, BYTES, Limit};
use crate::{Error, Result, memory};

const GZIP: [u8; 2] = [0x1f, 0x8b];
/// No line of a header is this long.
const LONGEST_LINE: u64 = 1 << 20;
/// No header is this long, even one that lists a file for each slice.
const LONGEST_HEADER: usize = 1 << 24;
/// The most bytes that a byte of a header takes once its short lines are fields.
const FIELD_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    /// The file, or only its name if its bytes are given.
    pub path: &'a Path,
    pub given: Option<&'a [u8]>,
    /// Whether a missing point is read as NaN, and is no fault.
    pub gaps: bool,
}

impl<'a> Source<'a> {
    pub fn file(path: &'a Path) -> Self {
        Self { path, given: None, gaps: false }
    }

    pub fn stream(self) -> Result<Stream<'a>> {
        self.given.map_or_else(|| Stream::open(self.path), |bytes| Ok(Stream::of(bytes)))
    }

    /// All of it, if it is within `limit`.
    pub fn within(self, limit: &Limit) -> Result<Cow<'a, [u8]>> {
        let length = limit.check(self.length()?)?;
        let read = || memory::claim(length).and_then(|_claim| std::fs::read(self.path).map_err(unreadable));
        self.given.map_or_else(|| read().map(Cow::Owned), |bytes| Ok(bytes.into()))
    }

    pub fn length(self) -> Result<usize> {
        self.given.map_or_else(|| length(self.path), |bytes| Ok(bytes.len()))
    }

    /// Up to `most` bytes from `offset` on, by which a header is checked before the file is read.
    pub fn part(self, offset: usize, most: usize) -> Result<Vec<u8>> {
        let most = self.length()?.saturating_sub(offset).min(most);
        if let Some(bytes) = self.given {
            return Ok(bytes.get(offset..offset + most).unwrap_or_default().to_vec());
        }
        let (mut file, mut part) = (File::open(self.path).map_err(unreadable)?, vec![0; most]);
        file.seek(SeekFrom::Start(offset as u64))
            .and_then(|_| file.read_exact(&mut part))
            .map_err(unreadable)?;
        Ok(part)
    }

    pub fn bytes(self) -> Result<Cow<'a, [u8]>> {
        self.within(&BYTES)
    }

    /// A data file that this header names. It must be in the header's folder or below, so that a header
    /// from someone else cannot draw the user's other files into an output.
    pub fn beside(self, name: &str) -> Result<PathBuf> {
        if self.given.is_some() {
            return Err(Error::invalid(format!("its data is in another file, {name}")));
        }
        let (folder, named) =
            (self.path.parent().unwrap_or(Path::new("")), PathBuf::from(name.replace('\\', "/")));
        let whole = std::path::absolute(folder.join(".")).map_err(unreadable)?;
        let below = named.strip_prefix(whole).unwrap_or(&named);
        match below.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            true => Ok(folder.join(below)),
            false => Err(Error::invalid(format!(
                "its data file {name} is outside its folder; put the two together, and name it without a path"
            ))),
        }
    }
}

/// The length of an ordinary file. Opening a pipe or a device might never end.
fn length(path: &Path) -> Result<usize> {
    match std::fs::metadata(path).map_err(unreadable)? {
        about if about.is_dir() => Err(Error::invalid("it is a folder, where one file is needed")),
        about if !about.is_file() => Err(Error::invalid("it is not an ordinary file")),
        about if about.len() == 0 => Err(Error::invalid("the file is empty")),
        about => Ok(usize::try_from(about.len()).unwrap_or(usize::MAX)),
    }
}

pub(crate) fn unreadable(cause: io::Error) -> Error {
    Error::Unreadable(cause)
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the file is cut short or damaged: {cause}"))
}

/// Says where in a file `error` arose. A lack of memory has no such place, and keeps its variant.
pub(crate) fn located(error: Error, message: impl FnOnce(&Error) -> String) -> Error {
    match error {
        Error::OutOfMemory { .. } => error,
        cause => Error::invalid(message(&cause)),
    }
}

/// Bytes as text: UTF-8, or what their byte order mark says. Also whether any were neither, and were replaced.
pub(crate) fn decoded(bytes: &[u8]) -> Result<(Cow<'_, str>, bool)> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Ok((text.strip_prefix('\u{feff}').unwrap_or(text).into(), false));
    }
    // A byte may become three, in a buffer that grows from one of up to two.
    let _claim = memory::claim_for::<[u8; 5]>(bytes.len())?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    Ok((text, is_malformed))
}

/// `text` with each `from` replaced by `to`, which is no longer.
pub(crate) fn replaced<'a>(text: Cow<'a, str>, from: &str, to: &str) -> Result<Cow<'a, str>> {
    if !text.contains(from) {
        return Ok(text);
    }
    memory::claim(text.len()).map(|_claim| text.replace(from, to).into())
}

/// `text` with every kind of line ending as `\n`.
pub(crate) fn with_plain_line_ends(text: Cow<'_, str>) -> Result<Cow<'_, str>> {
    if text.contains('\r') { replaced(replaced(text, "\r\n", "\n")?, "\r", "\n") } else { Ok(text) }
}

pub(crate) struct Stream<'a> {
    /// Its limit is the most bytes that can be left, and unless it is compressed, just how many are.
    pub reader: io::Take<Box<dyn BufRead + 'a>>,
    /// The bytes that were read as lines.
    header: usize,
}

impl<'a> Stream<'a> {
    fn new(reader: impl BufRead + 'a, most: usize) -> Self {
        Self { reader: (Box::new(reader) as Box<dyn BufRead>).take(most as u64), header: 0 }
    }

    pub fn of(bytes: &'a [u8]) -> Self {
        Self::new(bytes, bytes.len())
    }

    pub fn open(path: &Path) -> Result<Self> {
        let length = length(path)?;
        Ok(Self::new(BufReader::with_capacity(1 << 15, File::open(path).map_err(unreadable)?), length))
    }

    pub fn most(&self) -> usize {
        self.reader.limit() as usize
    }

    fn is_gzip(&mut self) -> bool {
        self.reader.fill_buf().is_ok_and(|start| start.first() == GZIP.first())
    }

    /// What the rest decompresses to. It may be gzip or zlib.
    pub fn inflated(mut self) -> Self {
        let most = self.most().saturating_mul(BEST_COMPRESSION);
        match self.is_gzip() {
            true => Self::new(BufReader::new(Members(Some(GzDecoder::new(self.reader)))), most),
            false => Self::new(BufReader::new(ZlibDecoder::new(self.reader)), most),
        }
    }

    /// The same if the rest is gzip, or else the rest as it is.
    pub fn unzipped(mut self) -> Self {
        if self.is_gzip() { self.inflated() } else { self }
    }

    /// The next line of a header, trimmed, or `None` at the end.
    pub fn line(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        let length = (&mut self.reader).take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(damaged)?;
        self.header += length;
        let _claim = memory::claim(FIELD_BYTES * length)?;
        match length as u64 {
            0 => Ok(None),
            LONGEST_LINE => Err(damaged("a line of its header has no end")),
            _ if self.header > LONGEST_HEADER => Err(damaged("its header has no end")),
            _ => Ok(Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned())),
        }
    }

    /// Appends the next `length` bytes to `bytes`, unless there cannot be so many.
    pub fn append(&mut self, length: usize, bytes: &mut Vec<u8>) -> Result<()> {
        if length > self.most() {
            return Err(cut_short());
        }
        memory::reserve(bytes, length)?;
        let read = (&mut self.reader).take(length as u64).read_to_end(bytes).map_err(damaged)?;
        if read == length { Ok(()) } else { Err(cut_short()) }
    }

    /// All that is left of a stream that is not compressed.
    pub fn rest(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(BYTES.check(self.most())?, &mut bytes).map(|()| bytes)
    }

    pub fn skip(&mut self, length: usize) -> Result<()> {
        let mut gap = (&mut self.reader).take(BYTES.check(length)? as u64);
        if io::copy(&mut gap, &mut io::sink()).map_err(damaged)? == length as u64 {
            Ok(())
        } else {
            Err(cut_short())
        }
    }

    /// Reads on, which makes a decompressor check its checksum.
    pub fn finish(mut self) -> Result<()> {
        self.reader.fill_buf().map(drop).map_err(damaged)
    }
}

/// The members of a gzip file, end to end. Whatever follows them is padding.
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            match member.read(buffer)? {
                0 if !buffer.is_empty() => {
                    let has_next = member.get_mut().fill_buf()?.first() == GZIP.first();
                    self.0 = self.0.take().filter(|_| has_next).map(|done| GzDecoder::new(done.into_inner()));
                }
                length => return Ok(length),
            }
        }
        Ok(0)
    }
}
