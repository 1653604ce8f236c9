//! The tree as HDF5.

use hdf5_pure::{AttrValue, FileBuilder, FormatError, GroupBuilder};

use super::{Array, Node, Tree, misfit};
use crate::io::limits::{BEST_COMPRESSION, BYTES, product};
use crate::io::source::damaged;
use crate::{Error, Result, memory};

pub struct File {
    tree: hdf5_pure::File,
    length: usize,
}

impl File {
    pub fn open(file: Vec<u8>) -> Result<Self> {
        Ok(Self { length: file.len(), tree: hdf5_pure::File::from_bytes(file).map_err(damaged)? })
    }
}

impl Tree for File {
    fn array(&self, path: &str) -> Result<Option<Array>> {
        let dataset = match self.tree.dataset(path) {
            Err(hdf5_pure::Error::Format(FormatError::PathNotFound(_))) => return Ok(None),
            other => other.map_err(damaged)?,
        };
        let shape =
            Vec::from_iter(dataset.shape().map_err(damaged)?.into_iter().map(|length| length as usize));
        let count = product(&shape);
        if count / BEST_COMPRESSION > self.length {
            return Err(damaged(format!("it does not hold the numbers that {path} claims")));
        }
        // As they are stored, and as they are used.
        let _claim = memory::claim(2 * BYTES.check(count * size_of::<f64>())?)?;
        let values = dataset.read_f64().map_err(damaged)?;
        if values.len() == count { Ok(Some(Array { shape, values })) } else { Err(misfit()) }
    }

    fn attribute(&self, group: &str, name: &str) -> Option<String> {
        Some(self.tree.group(group).ok()?.attrs().ok()?.get(name)?.as_str()?.to_owned())
    }
}

pub fn write(root: &Node) -> Result<Vec<u8>> {
    let (mut file, Node::Group { members, .. }) = (FileBuilder::new(), root) else {
        unreachable!("a tree is a group")
    };
    // The builder holds a copy of the arrays beside the file.
    let _claim = memory::claim(2 * length(root))?;
    for (name, member) in members {
        let mut group = file.create_group(name);
        fill(&mut group, member)?;
        file.add_group(group.finish());
    }
    file.finish().map_err(Error::invalid)
}

fn length(node: &Node) -> usize {
    match node {
        Node::Group { members, .. } => members.iter().map(|(_, member)| length(member)).sum(),
        Node::Floats(shape, _) | Node::Integers(shape, _) => size_of::<f32>() * product(shape),
        Node::Text(text) => text.len(),
    }
}

fn fill(group: &mut GroupBuilder, node: &Node) -> Result<()> {
    let Node::Group { attributes, members } = node else { unreachable!("the root holds only groups") };
    for &(name, text) in attributes {
        group.set_attr(name, AttrValue::AsciiStringArray(vec![text.to_owned()]));
    }
    let lengths = |shape: &[usize]| Vec::from_iter(shape.iter().map(|&length| length as u64));
    for (name, member) in members {
        match member {
            Node::Floats(shape, values) => {
                _ = group.create_dataset(name).with_f32_data(values).with_shape(&lengths(shape))
            }
            Node::Integers(shape, values) => {
                _ = group.create_dataset(name).with_i32_data(values).with_shape(&lengths(shape))
            }
            Node::Text(text) => {
                _ = group.create_dataset(name).with_ascii_strings(&[text]).map_err(Error::invalid)?
            }
            Node::Group { .. } => {
                let mut inner = group.create_group(name);
                fill(&mut inner, member)?;
                group.add_group(inner.finish());
            }
        }
    }
    Ok(())
}
