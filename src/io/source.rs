//! Where a file's bytes come from: whole, or as a stream that is decompressed as it is read.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::{GzDecoder, ZlibDecoder};

use super::cursor::cut_short;
use super::limits::{BEST_COMPRESSION, BYTES, Limit};
use crate::{Error, Result};

const GZIP: [u8; 2] = [0x1f, 0x8b];
/// No line of a header is this long.
const LONGEST_LINE: u64 = 1 << 20;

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
        limit.check(self.given.map_or_else(|| length(self.path), |bytes| Ok(bytes.len()))?)?;
        self.given
            .map_or_else(|| std::fs::read(self.path).map(Cow::Owned).map_err(unreadable), |b| Ok(b.into()))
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

pub(crate) struct Stream<'a> {
    /// Its limit is the most bytes that can be left, and unless it is compressed, just how many are.
    pub reader: io::Take<Box<dyn BufRead + 'a>>,
}

impl<'a> Stream<'a> {
    fn new(reader: impl BufRead + 'a, most: usize) -> Self {
        Self { reader: (Box::new(reader) as Box<dyn BufRead>).take(most as u64) }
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
        match (&mut self.reader).take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(damaged)? as u64 {
            0 => Ok(None),
            LONGEST_LINE => Err(damaged("a line of its header has no end")),
            _ => Ok(Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned())),
        }
    }

    /// Appends the next `length` bytes to `bytes`, which grows only as they really arrive.
    pub fn append(&mut self, length: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let read = (&mut self.reader).take(length as u64).read_to_end(bytes).map_err(damaged)?;
        if read == length { Ok(()) } else { Err(cut_short()) }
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
