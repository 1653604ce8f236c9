//! A DICOM file's elements, as dicom-rs parses them. Values are borrowed from the file, so a wrong length costs
//! nothing.

use std::cell::Cell;
use std::io::Read;
use std::path::Path;

use dicom_core::header::{DataElementHeader, SequenceItemHeader};
use dicom_core::{DataDictionary, Tag, VR, dictionary::DataDictionaryEntry};
use dicom_dictionary_std::{StandardDataDictionary, tags, uids};
use dicom_encoding::decode::basic::LittleEndianBasicDecoder;
use dicom_encoding::decode::explicit_be::ExplicitVRBigEndianDecoder;
use dicom_encoding::decode::explicit_le::ExplicitVRLittleEndianDecoder;
use dicom_encoding::decode::implicit_le::ImplicitVRLittleEndianDecoder;
use dicom_encoding::decode::{self, DecodeFrom};
use dicom_encoding::text::{SpecificCharacterSet, TextCodec};
use dicom_parser::dataset::LazyDataToken;
use dicom_parser::dataset::lazy_read::LazyDataSetReader;
use dicom_parser::{StatefulDecode, StatefulDecoder};

use crate::io::cursor::{Cursor, cut_short, value};
use crate::io::limits::BYTES;
use crate::io::number::Number;
use crate::io::source::{Source, damaged};
use crate::{Error, Result, memory};

pub const PREAMBLE: usize = 128;
pub const MAGIC: &[u8] = b"DICM";
/// Every tag is at most this.
const LAST: Tag = Tag(0xffff, 0xffff);
const LAST_OF_META: Tag = Tag(0x0002, 0xffff);
/// Real files nest sequences about five deep.
const DEEPEST: usize = 32;
/// The start of a file, which mostly holds the tags that say what it is.
const HEAD: usize = 1 << 13;
pub const PIXELS: [Tag; 3] = [tags::PIXEL_DATA, tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA];

pub enum Value<'a> {
    Bytes(&'a [u8]),
    Items(Vec<DataSet<'a>>),
    /// Compressed pixels: a table of the frames' offsets, and then the data.
    Fragments(Vec<&'a [u8]>),
}

pub struct DataSet<'a> {
    elements: Vec<(Tag, Value<'a>)>,
    pub big_endian: bool,
    /// Whether its pixels are stored as words of two bytes, whatever their own width.
    pub has_words: bool,
}

impl<'a> DataSet<'a> {
    pub fn get(&self, tag: Tag) -> Option<&Value<'a>> {
        self.elements.iter().find(|element| element.0 == tag).map(|element| &element.1)
    }

    pub fn bytes(&self, tag: Tag) -> Option<&'a [u8]> {
        if let Value::Bytes(bytes) = self.get(tag)? { Some(bytes) } else { None }
    }

    pub fn items(&self, tag: Tag) -> &[Self] {
        if let Some(Value::Items(items)) = self.get(tag) { items } else { &[] }
    }

    /// A code or an identifier. Empty if it is absent.
    pub fn text(&self, tag: Tag) -> String {
        String::from_utf8_lossy(self.bytes(tag).unwrap_or_default()).trim_matches([' ', '\0']).to_owned()
    }

    /// Words that someone typed, in the character set that the `file` states.
    pub fn words(&self, tag: Tag, file: &DataSet) -> String {
        let bytes = self.bytes(tag).unwrap_or_default();
        let stated = file.text(tags::SPECIFIC_CHARACTER_SET);
        let decoded = SpecificCharacterSet::from_code(stated.rsplit('\\').next().unwrap_or_default())
            // Many programs write UTF-8 and do not say so.
            .filter(|_| !stated.is_empty() || str::from_utf8(bytes).is_err())
            .and_then(|set| set.decode(bytes).ok());
        decoded.map_or_else(|| self.text(tag), |words| words.trim_matches([' ', '\0']).to_owned())
    }

    pub fn binary(&self, tag: Tag, number: Number) -> Option<f64> {
        Cursor::binary(self.bytes(tag)?, self.big_endian).next(number).ok()
    }

    pub fn short(&self, tag: Tag) -> Option<usize> {
        self.binary(tag, Number::U16).map(|value| value as usize)
    }

    /// The numbers of a decimal or integer string, if they are all finite.
    pub fn numbers(&self, tag: Tag) -> Option<Vec<f64>> {
        let number = |word: &[u8]| {
            let word = word.strip_suffix(b"\0").unwrap_or(word).trim_ascii();
            value(word).ok().filter(|number| number.is_finite())
        };
        self.bytes(tag)?.split(|&byte| byte == b'\\').map(number).collect()
    }

    pub fn number(&self, tag: Tag) -> Option<f64> {
        self.numbers(tag).map(|all| all[0])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Implicit,
    Explicit,
    BigEndian,
}

/// Decodes headers in an encoding that can change, since a sequence of an unknown kind is implicit within.
struct Headers<'c>(&'c Cell<Encoding>);

impl Headers<'_> {
    fn with<'a, T>(&self, decode: impl FnOnce(&dyn DecodeFrom<&'a [u8]>) -> T) -> T {
        match self.0.get() {
            Encoding::Implicit => decode(&ImplicitVRLittleEndianDecoder::default()),
            Encoding::Explicit => decode(&ExplicitVRLittleEndianDecoder::default()),
            Encoding::BigEndian => decode(&ExplicitVRBigEndianDecoder::default()),
        }
    }
}

impl<'a> DecodeFrom<&'a [u8]> for Headers<'_> {
    fn decode_header(&self, source: &mut &'a [u8]) -> decode::Result<(DataElementHeader, usize)> {
        let (mut header, length) = self.with(|decoder| decoder.decode_header(source))?;
        let is_private = header.tag.group() % 2 == 1;
        let is_listed_sequence =
            || StandardDataDictionary.by_tag(header.tag).is_some_and(|entry| entry.vr().relaxed() == VR::SQ);
        if is_private && header.len.is_defined() {
            // No private element is used, so one that is malformed within does no harm.
            header.vr = VR::OB;
        } else if header.vr == VR::UN
            && header.tag != tags::PIXEL_DATA
            && (header.len.is_undefined() || is_listed_sequence())
        {
            header.vr = VR::SQ;
            self.0.set(Encoding::Implicit);
        }
        Ok((header, length))
    }

    fn decode_item_header(&self, source: &mut &'a [u8]) -> decode::Result<SequenceItemHeader> {
        self.with(|decoder| decoder.decode_item_header(source))
    }

    fn decode_tag(&self, source: &mut &'a [u8]) -> decode::Result<Tag> {
        self.with(|decoder| decoder.decode_tag(source))
    }
}

/// The parser's tokens, each with the bytes that it stands for.
enum Token<'a> {
    Element(Tag, &'a [u8]),
    Sequence(Tag),
    PixelSequence,
    Item,
    Fragment(&'a [u8]),
    ItemEnd,
    SequenceEnd,
}

struct Reader<'a, 'c> {
    bytes: &'a [u8],
    encoding: &'c Cell<Encoding>,
    parser: LazyDataSetReader<StatefulDecoder<Headers<'c>, &'a [u8], LittleEndianBasicDecoder>>,
    /// Where the last value ended.
    end: usize,
    /// Whether the last value was stored as words.
    was_words: bool,
}

impl<'a> Reader<'a, '_> {
    fn token(&mut self) -> Result<Option<Token<'a>>> {
        let (tag, length, decoder) = loop {
            return Ok(Some(match self.parser.advance() {
                None => return Ok(None),
                Some(Err(cause)) => return Err(damaged(cause.to_string().to_lowercase())),
                Some(Ok(LazyDataToken::LazyValue { header, decoder })) => {
                    self.was_words = header.vr == VR::OW;
                    break (Some(header.tag), header.len.0, decoder);
                }
                Some(Ok(LazyDataToken::LazyItemValue { len, decoder })) => break (None, len, decoder),
                Some(Ok(LazyDataToken::SequenceStart { tag, .. })) => Token::Sequence(tag),
                Some(Ok(LazyDataToken::PixelSequenceStart)) => Token::PixelSequence,
                Some(Ok(LazyDataToken::ItemStart { .. })) => Token::Item,
                Some(Ok(LazyDataToken::ItemEnd)) => Token::ItemEnd,
                Some(Ok(LazyDataToken::SequenceEnd)) => Token::SequenceEnd,
                Some(Ok(_)) => continue,
            }));
        };
        let start = decoder.position() as usize;
        let value = self.bytes.get(start..start.saturating_add(length as usize)).ok_or_else(cut_short)?;
        decoder.skip_bytes(length).map_err(damaged)?;
        self.end = start + value.len();
        Ok(Some(tag.map_or(Token::Fragment(value), |tag| Token::Element(tag, value))))
    }

    /// The elements up to the end of an item. At a `depth` of 0, those up to the pixels or the tag `last`.
    fn data_set(&mut self, depth: usize, last: Tag) -> Result<DataSet<'a>> {
        let (mut elements, encoding) = (Vec::new(), self.encoding.get());
        loop {
            let (tag, value) = match self.token()? {
                None if depth == 0 => break,
                Some(Token::ItemEnd) if depth > 0 => break,
                Some(Token::Element(tag, bytes)) => (tag, Value::Bytes(bytes)),
                Some(Token::Sequence(tag)) => (tag, Value::Items(self.items(depth + 1)?)),
                Some(Token::PixelSequence) => (tags::PIXEL_DATA, Value::Fragments(self.fragments()?)),
                None => return Err(cut_short()),
                Some(_) => return Err(damaged("its sequences do not nest")),
            };
            self.encoding.set(encoding);
            memory::push(&mut elements, (tag, value))?;
            if depth == 0 && (tag >= last || PIXELS.contains(&tag)) {
                break;
            }
        }
        let has_words = self.was_words && matches!(elements.last(), Some((tags::PIXEL_DATA, _)));
        Ok(DataSet { elements, big_endian: encoding == Encoding::BigEndian, has_words })
    }

    fn items(&mut self, depth: usize) -> Result<Vec<DataSet<'a>>> {
        let mut items = Vec::new();
        loop {
            match self.token()? {
                _ if depth > DEEPEST => return Err(damaged("its sequences nest too deeply")),
                Some(Token::Item) => memory::push(&mut items, self.data_set(depth, LAST)?)?,
                Some(Token::SequenceEnd) => return Ok(items),
                _ => return Err(damaged("a sequence holds something that is no item")),
            }
        }
    }

    fn fragments(&mut self) -> Result<Vec<&'a [u8]>> {
        let (mut fragments, mut open) = (Vec::new(), None);
        loop {
            match (self.token()?, open) {
                (Some(Token::Item), None) => open = Some(&[][..]),
                (Some(Token::Fragment(bytes)), Some(_)) => open = Some(bytes),
                (Some(Token::ItemEnd), Some(bytes)) => {
                    open = memory::push(&mut fragments, bytes).map(|()| None)?
                }
                (Some(Token::SequenceEnd), None) => return Ok(fragments),
                _ => return Err(damaged("its compressed pixels are not in items")),
            }
        }
    }
}

/// The elements in `bytes` up to the tag `last`, and where their last value ends.
fn parse(bytes: &[u8], big_endian: bool, last: Tag) -> Result<(DataSet<'_>, usize)> {
    // Some files misstate whether they are explicit, and their first element shows it.
    let is_explicit = bytes.get(4..6).is_some_and(|name| name.iter().all(u8::is_ascii_uppercase));
    let encoding = &Cell::new(match (big_endian, is_explicit) {
        (true, _) => Encoding::BigEndian,
        (_, true) => Encoding::Explicit,
        _ => Encoding::Implicit,
    });
    let decoder =
        StatefulDecoder::new(bytes, Headers(encoding), LittleEndianBasicDecoder, Default::default());
    let mut reader =
        Reader { bytes, encoding, parser: LazyDataSetReader::new(decoder), end: 0, was_words: false };
    Ok((reader.data_set(0, last)?, reader.end))
}

/// Gives `read` a file's data set and its transfer syntax.
pub fn open<T>(file: &[u8], read: impl FnOnce(&DataSet, &str) -> Result<T>) -> Result<T> {
    open_up_to(file, LAST, read)
}

fn open_up_to<T>(file: &[u8], last: Tag, read: impl FnOnce(&DataSet, &str) -> Result<T>) -> Result<T> {
    // Old files have no preamble and no syntax.
    let mut body = match file.get(PREAMBLE..).and_then(|rest| rest.strip_prefix(MAGIC)) {
        Some(body) => body,
        None if matches!(file, [2 | 8, 0, ..]) => file,
        None => return Err(Error::invalid("it is not a DICOM file")),
    };
    // The meta group's stated length is often wrong or absent, so its elements are taken one by one.
    let mut syntax = String::new();
    while body.starts_with(&LAST_OF_META.group().to_le_bytes()) {
        let (element, length) = parse(body, false, Tag(0, 0))?;
        if element.get(tags::TRANSFER_SYNTAX_UID).is_some() {
            syntax = element.text(tags::TRANSFER_SYNTAX_UID);
        }
        body = body.get(length..).filter(|_| length > 0).ok_or_else(cut_short)?;
    }
    if syntax == uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN {
        let mut deflated = flate2::bufread::DeflateDecoder::new(body).take(BYTES.most());
        let inflated = memory::written(|sink| std::io::copy(&mut deflated, sink).map(drop).map_err(damaged))?;
        return read(&parse(&inflated, false, last)?.0, &syntax);
    }
    #[expect(deprecated, reason = "the standard has retired it, but files in it remain")]
    let big_endian = syntax == uids::EXPLICIT_VR_BIG_ENDIAN;
    read(&parse(body, big_endian, last)?.0, &syntax)
}

/// The text of one tag, for which mostly only the start of the file is read. Empty if it cannot be found.
pub fn peek(path: &Path, tag: Tag) -> String {
    let find = |bytes: &[u8]| {
        open_up_to(bytes, tag, |data, _| match data.elements.last() {
            Some((last, _)) if *last >= tag => Ok(data.text(tag)),
            _ => Err(cut_short()),
        })
    };
    let source = Source::file(path);
    source.part(0, HEAD).and_then(|head| find(&head)).or_else(|_| find(&source.bytes()?)).unwrap_or_default()
}
