//! DICOM's data elements, as part 5 of the standard encodes them. Values are borrowed from the file, so a
//! wrong length costs nothing.

use super::tags::{FRAME_GROUPS, GROUPS, PIXEL_DATA, SHARED_GROUPS, Tag};
use crate::io::cursor::{Cursor, value};
use crate::io::number::Number;
use crate::io::source::damaged;
use crate::{Result, memory};

const ITEM: Tag = 0xfffe_e000;
const ITEM_END: Tag = 0xfffe_e00d;
const SEQUENCE_END: Tag = 0xfffe_e0dd;
/// The value representations whose length takes four bytes.
const LONG: [&[u8]; 13] =
    [b"OB", b"OD", b"OF", b"OL", b"OV", b"OW", b"SQ", b"SV", b"UC", b"UN", b"UR", b"UT", b"UV"];
/// Real files nest sequences about five deep.
const DEEPEST: usize = 32;

pub enum Value<'a> {
    Bytes(&'a [u8]),
    Items(Vec<DataSet<'a>>),
    /// Compressed pixels: a table of the frames' offsets, and then the data.
    Fragments(Vec<&'a [u8]>),
}

pub struct DataSet<'a> {
    elements: Vec<(Tag, Value<'a>)>,
    pub big_endian: bool,
}

impl<'a> DataSet<'a> {
    pub fn get(&self, tag: Tag) -> Option<&Value<'a>> {
        self.elements.iter().find(|element| element.0 == tag).map(|element| &element.1)
    }

    fn bytes(&self, tag: Tag) -> Option<&'a [u8]> {
        if let Value::Bytes(bytes) = self.get(tag)? { Some(bytes) } else { None }
    }

    pub fn items(&self, tag: Tag) -> &[Self] {
        if let Some(Value::Items(items)) = self.get(tag) { items } else { &[] }
    }

    /// Empty if it is absent.
    pub fn text(&self, tag: Tag) -> String {
        String::from_utf8_lossy(self.bytes(tag).unwrap_or_default()).trim_matches([' ', '\0']).to_owned()
    }

    fn binary(&self, tag: Tag, number: Number) -> Option<usize> {
        Cursor::binary(self.bytes(tag)?, self.big_endian).next(number).ok().map(|value| value as usize)
    }

    pub fn short(&self, tag: Tag) -> Option<usize> {
        self.binary(tag, Number::U16)
    }

    pub fn long(&self, tag: Tag) -> Option<usize> {
        self.binary(tag, Number::U32)
    }

    /// The numbers of a decimal or integer string, if they are all finite.
    pub fn numbers(&self, tag: Tag) -> Option<Vec<f64>> {
        let number = |word: &str| value(word.trim().as_bytes()).ok().filter(|number| number.is_finite());
        self.text(tag).split('\\').map(number).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub cursor: Cursor<'a>,
    /// Whether each element states its value representation.
    is_explicit: bool,
    depth: usize,
}

impl<'a> Reader<'a> {
    /// Some files misstate whether they are explicit, and their first element shows it.
    pub fn new(bytes: &'a [u8], big_endian: bool) -> Self {
        let is_explicit = bytes.get(4..6).is_some_and(|name| name.iter().all(u8::is_ascii_uppercase));
        Self { cursor: Cursor::binary(bytes, big_endian), is_explicit, depth: 0 }
    }

    /// The elements up to the end of the data, of an item, or of the pixels, or before a tag above `last`.
    pub fn data_set(&mut self, last: Tag) -> Result<DataSet<'a>> {
        let mut elements = Vec::new();
        while !self.cursor.rest.is_empty() && { *self }.tag()? <= last {
            let (tag, name, length) = self.head()?;
            let value = match length {
                _ if tag == ITEM_END => break,
                None if tag == PIXEL_DATA => Value::Fragments(self.fragments()?),
                // What is of an unknown kind is implicit and little-endian within.
                None if name == b"UN" => {
                    let mut inner =
                        Self { cursor: Cursor::binary(self.cursor.rest, false), is_explicit: false, ..*self };
                    let items = inner.items()?;
                    self.cursor.rest = inner.cursor.rest;
                    Value::Items(items)
                }
                None => Value::Items(self.items()?),
                Some(length) if [SHARED_GROUPS, FRAME_GROUPS].contains(&tag) || GROUPS.contains(&tag) => {
                    let mut inner = self.within(length)?;
                    inner.is_explicit &= name != b"UN";
                    Value::Items(inner.items()?)
                }
                Some(length) => Value::Bytes(self.cursor.take(length)?),
            };
            memory::push(&mut elements, (tag, value))?;
            if tag == PIXEL_DATA && self.depth == 0 {
                break;
            }
        }
        Ok(DataSet { elements, big_endian: self.cursor.big_endian == Some(true) })
    }

    fn tag(&mut self) -> Result<Tag> {
        Ok((self.cursor.next(Number::U16)? as u32) << 16 | self.cursor.next(Number::U16)? as u32)
    }

    /// An element's tag, its value representation if it states one, and its length if that is defined.
    fn head(&mut self) -> Result<(Tag, &'a [u8], Option<usize>)> {
        let tag = self.tag()?;
        let name = self.cursor.take(if self.is_explicit && tag < ITEM { 2 } else { 0 })?;
        let length = match name {
            [] => self.cursor.next(Number::U32)?,
            _ if LONG.contains(&name) => self.cursor.take(2).and_then(|_| self.cursor.next(Number::U32))?,
            _ => self.cursor.next(Number::U16)?,
        };
        Ok((tag, name, (length != f64::from(u32::MAX)).then_some(length as usize)))
    }

    fn within(&mut self, length: usize) -> Result<Self> {
        Ok(Self { cursor: Cursor { rest: self.cursor.take(length)?, ..self.cursor }, ..*self })
    }

    fn items(&mut self) -> Result<Vec<DataSet<'a>>> {
        self.depth += 1;
        let mut items = Vec::new();
        while !self.cursor.rest.is_empty() {
            let item = match self.head()? {
                _ if self.depth > DEEPEST => return Err(damaged("its sequences nest too deeply")),
                (SEQUENCE_END, ..) => break,
                (ITEM, _, Some(length)) => self.within(length)?.data_set(Tag::MAX)?,
                (ITEM, _, None) => self.data_set(Tag::MAX)?,
                _ => return Err(damaged("a sequence holds something that is no item")),
            };
            memory::push(&mut items, item)?;
        }
        self.depth -= 1;
        Ok(items)
    }

    fn fragments(&mut self) -> Result<Vec<&'a [u8]>> {
        let mut fragments = Vec::new();
        while let (ITEM, _, Some(length)) = self.head()? {
            memory::push(&mut fragments, self.cursor.take(length)?)?;
        }
        Ok(fragments)
    }
}
