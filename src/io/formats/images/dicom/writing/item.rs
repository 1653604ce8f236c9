//! A data set that is being written, and its bytes.

use std::collections::BTreeMap;
use std::io::Write;

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::header::{DataElementHeader, Length};
use dicom_core::{DataDictionary, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags, uids};
use dicom_encoding::encode::Encode;
use dicom_encoding::encode::explicit_le::ExplicitVRLittleEndianEncoder;
use dicom_encoding::encode::implicit_le::ImplicitVRLittleEndianEncoder;

use crate::io::formats::images::dicom::elements::{MAGIC, PREAMBLE};
use crate::{Error, Result, memory};

/// Names shapefit as a file's writer. It was made from a random UUID, which needs no registration.
const IMPLEMENTATION: &str = "2.25.202810257678166679052834676900036024796";
/// The most characters in a decimal string.
const DECIMAL: usize = 16;
/// The most bytes that an element takes beside its value.
const HEADER: usize = 13;

#[derive(Clone)]
enum Value {
    Bytes(Vec<u8>),
    Items(Vec<Item>),
}

/// Elements, which are written in the order of their tags.
#[derive(Clone, Default)]
pub struct Item(BTreeMap<Tag, Value>);

impl Item {
    pub fn bytes(mut self, tag: Tag, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.insert(tag, Value::Bytes(bytes.into()));
        self
    }

    pub fn text(self, tag: Tag, text: impl ToString) -> Self {
        self.bytes(tag, text.to_string())
    }

    pub fn shorts(self, tag: Tag, numbers: &[usize]) -> Self {
        self.bytes(tag, Vec::from_iter(numbers.iter().flat_map(|&number| (number as u16).to_le_bytes())))
    }

    pub fn decimals(self, tag: Tag, numbers: impl IntoIterator<Item = f64>) -> Self {
        let decimal = |number: f64| match format!("{number:.8}").trim_end_matches('0').trim_end_matches('.') {
            short if short.len() <= DECIMAL => short.to_owned(),
            _ => format!("{number:.8e}"),
        };
        self.text(tag, Vec::from_iter(numbers.into_iter().map(decimal)).join("\\"))
    }

    pub fn items(mut self, tag: Tag, items: impl IntoIterator<Item = Self>) -> Self {
        self.0.insert(tag, Value::Items(items.into_iter().collect()));
        self
    }

    /// Adds a sequence of one coded concept.
    pub fn code(self, tag: Tag, [scheme, value, meaning]: [&str; 3]) -> Self {
        let code = Self::default().text(tags::CODING_SCHEME_DESIGNATOR, scheme).text(tags::CODE_VALUE, value);
        self.items(tag, [code.text(tags::CODE_MEANING, meaning)])
    }

    fn encode(&self, encoder: &impl Encode) -> Result<Vec<u8>> {
        let length = |bytes: usize| {
            u32::try_from(bytes)
                .ok()
                .filter(|&length| length < u32::MAX)
                .ok_or_else(|| Error::invalid("it is too large for DICOM"))
        };
        let mut all = Vec::new();
        for (&tag, value) in &self.0 {
            let listed = StandardDataDictionary.by_tag(tag).map_or(VR::UN, |entry| entry.vr().relaxed());
            let (kind, mut sequence) = (if tag == tags::PIXEL_DATA { VR::OB } else { listed }, Vec::new());
            let bytes = match value {
                Value::Bytes(bytes) => bytes,
                Value::Items(items) => {
                    for item in items {
                        let item = item.encode(encoder)?;
                        memory::reserve(&mut sequence, item.len() + HEADER)?;
                        encoder
                            .encode_item_header(&mut sequence, length(item.len())?)
                            .map_err(Error::invalid)?;
                        sequence.extend(item);
                    }
                    &sequence
                }
            };
            // Every value has an even length.
            let padding = &if matches!(kind, VR::UI | VR::OB) { b"\0" } else { b" " }[..bytes.len() % 2];
            let header = DataElementHeader::new(tag, kind, Length(length(bytes.len() + padding.len())?));
            memory::reserve(&mut all, bytes.len() + HEADER)?;
            encoder.encode_element_header(&mut all, header).map_err(Error::invalid)?;
            all.extend_from_slice(bytes);
            all.extend_from_slice(padding);
        }
        Ok(all)
    }

    /// The file of the instance `uid` of a `class`. An explicit one holds no text of over 64 kB.
    pub fn file(self, class: &str, uid: &str, is_explicit: bool) -> Result<Vec<u8>> {
        let (data, explicit) = (
            self.text(tags::SOP_CLASS_UID, class).text(tags::SOP_INSTANCE_UID, uid),
            ExplicitVRLittleEndianEncoder::default(),
        );
        let (syntax, body) = match is_explicit {
            true => (uids::EXPLICIT_VR_LITTLE_ENDIAN, data.encode(&explicit)?),
            false => {
                (uids::IMPLICIT_VR_LITTLE_ENDIAN, data.encode(&ImplicitVRLittleEndianEncoder::default())?)
            }
        };
        let meta = Self::default()
            .bytes(tags::FILE_META_INFORMATION_VERSION, [0, 1])
            .text(tags::MEDIA_STORAGE_SOP_CLASS_UID, class)
            .text(tags::MEDIA_STORAGE_SOP_INSTANCE_UID, uid)
            .text(tags::TRANSFER_SYNTAX_UID, syntax)
            .text(tags::IMPLEMENTATION_CLASS_UID, IMPLEMENTATION)
            .encode(&explicit)?;
        let length = Self::default()
            .bytes(tags::FILE_META_INFORMATION_GROUP_LENGTH, (meta.len() as u32).to_le_bytes());
        let parts = [&[0; PREAMBLE][..], MAGIC, &length.encode(&explicit)?, &meta, &body];
        memory::written(|file| parts.iter().try_for_each(|part| file.write_all(part)))
    }
}
