//! The tree in the HDF Group's JSON form, which newer versions of Scalismo write.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::{Array, Node, Tree, misfit};
use crate::io::limits::product;
use crate::io::source::decoded;
use crate::{Error, Result, memory};

#[derive(Deserialize)]
pub struct File {
    root: String,
    groups: BTreeMap<String, Group>,
    datasets: BTreeMap<String, Dataset>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    links: Vec<Link>,
    attributes: Vec<Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Link {
    title: String,
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    name: String,
    value: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dataset {
    shape: Shape,
    #[serde(deserialize_with = "flattened")]
    value: Vec<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Shape {
    dims: Vec<usize>,
}

/// Gathers the numbers in lists at any depth, and passes over all else.
struct Numbers<'a>(&'a mut Vec<f64>);

fn flattened<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
    let mut values = Vec::new();
    Numbers(&mut values).deserialize(deserializer).map(|()| values)
}

impl<'de> DeserializeSeed<'de> for Numbers<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Numbers<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("numbers or text")
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.0.push(value);
        Ok(())
    }

    fn visit_i64<E: serde::de::Error>(self, value: i64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: serde::de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        IgnoredAny.visit_map(map).map(drop)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(Numbers(self.0))?.is_some() {}
        Ok(())
    }
}

impl File {
    pub fn open(file: &[u8]) -> Result<Self> {
        // A number is held in a list that grows by doubling.
        let _claim = memory::claim_for::<[f64; 3]>(memchr::memchr_iter(b',', file).count())?;
        serde_json::from_str(&decoded(file)?.0)
            .map_err(|cause| Error::invalid(format!("it is not a model of Scalismo, or is damaged: {cause}")))
    }

    /// The id of whatever `path` leads to.
    fn find(&self, path: &str) -> Option<&String> {
        path.split('/').filter(|title| !title.is_empty()).try_fold(&self.root, |id, title| {
            self.groups.get(id)?.links.iter().find(|link| link.title == title).map(|link| &link.id)
        })
    }
}

impl Tree for File {
    fn array(&self, path: &str) -> Result<Option<Array>> {
        let Some(Dataset { shape, value }) = self.find(path).and_then(|id| self.datasets.get(id)) else {
            return Ok(None);
        };
        if product(&shape.dims) != value.len() {
            return Err(misfit());
        }
        Ok(Some(Array { shape: shape.dims.clone(), values: memory::collect(value.iter().copied())? }))
    }

    fn attribute(&self, group: &str, name: &str) -> Option<String> {
        let Attribute { value, .. } =
            self.groups.get(self.find(group)?)?.attributes.iter().find(|own| own.name == name)?;
        value.as_str().or(value[0].as_str()).map(str::to_owned)
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Written<'a> {
    api_version: &'static str,
    datasets: BTreeMap<String, WrittenDataset<'a>>,
    groups: BTreeMap<String, Value>,
    root: String,
}

#[derive(Serialize)]
struct WrittenDataset<'a> {
    #[serde(flatten)]
    about: Value,
    value: Values<'a>,
}

/// Numbers stay in their own type until they are text, so that those in single precision take few digits.
#[derive(Serialize)]
#[serde(untagged)]
enum Values<'a> {
    Integer(i32),
    Integers(Vec<&'a [i32]>),
    Floats(&'a [f32]),
    Rows(Vec<&'a [f32]>),
    Text([&'a str; 1]),
}

fn space(lengths: &[usize]) -> Value {
    if lengths.is_empty() {
        json!({ "class": "H5S_SCALAR" })
    } else {
        json!({ "class": "H5S_SIMPLE", "dims": lengths })
    }
}

fn text_type(text: &str) -> Value {
    json!({ "charSet": "H5T_CSET_ASCII", "class": "H5T_STRING", "length": text.len() + 1, "strPad": "H5T_STR_NULLPAD" })
}

impl<'a> Written<'a> {
    /// Adds the `node` at `path`, and gives its collection and its id.
    fn add(&mut self, path: &str, node: &'a Node, count: &mut usize) -> (&'static str, String) {
        *count += 1;
        let id = format!("00000000-0000-4000-8000-{count:012x}");
        let (lengths, kind, value) = match node {
            Node::Group { attributes, members } => {
                let attribute = |(name, text): &(&str, &str)| json!({ "name": name, "shape": space(&[1]), "type": text_type(text), "value": [text] });
                let link = |(title, member): &'a (&str, Node)| {
                    let (collection, id) =
                        self.add(&format!("{}/{title}", path.trim_end_matches('/')), member, count);
                    json!({ "class": "H5L_TYPE_HARD", "collection": collection, "id": id, "title": title })
                };
                let (attributes, links) = (
                    Vec::from_iter(attributes.iter().map(attribute)),
                    Vec::from_iter(members.iter().map(link)),
                );
                self.groups
                    .insert(id.clone(), json!({ "alias": [path], "attributes": attributes, "links": links }));
                return ("groups", id);
            }
            Node::Floats(lengths, values) => {
                let value = if let [_, columns] = lengths[..] {
                    Values::Rows(values.chunks(columns.max(1)).collect())
                } else {
                    Values::Floats(values)
                };
                (&lengths[..], json!({ "base": "H5T_IEEE_F32LE", "class": "H5T_FLOAT" }), value)
            }
            Node::Integers(lengths, values) => {
                let value = lengths.last().map_or(Values::Integer(values[0]), |&columns| {
                    Values::Integers(values.chunks(columns).collect())
                });
                (&lengths[..], json!({ "base": "H5T_STD_I32LE", "class": "H5T_INTEGER" }), value)
            }
            Node::Text(text) => (&[1][..], text_type(text), Values::Text([text])),
        };
        let properties = json!({ "allocTime": "H5D_ALLOC_TIME_LATE", "fillTime": "H5D_FILL_TIME_IFSET", "layout": { "class": "H5D_CONTIGUOUS" } });
        let about = json!({ "alias": [path], "creationProperties": properties, "shape": space(lengths), "type": kind });
        self.datasets.insert(id.clone(), WrittenDataset { about, value });
        ("datasets", id)
    }
}

pub fn write(root: &Node) -> Result<Vec<u8>> {
    let mut file = Written { api_version: "1.1.1", ..Written::default() };
    file.root = file.add("/", root, &mut 0).1;
    memory::written(|sink| serde_json::to_writer(sink, &file))
}
