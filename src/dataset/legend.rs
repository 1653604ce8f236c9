//! What the `dataset.json` of nnU-Net and of the Decathlon says about labels.

use serde_json::Value;

use crate::io::Input;
use crate::io::formats::parse_file;
use crate::io::paths::{lower_name, parent};
use crate::io::table::text;
use crate::label::same_name;
use crate::{Error, Result};

/// The names of a data set's labels. A region's name stands for several.
#[derive(Default)]
pub(super) struct Legend(Vec<(String, i64)>);

impl Legend {
    /// That of the data set that `mask` lies in: beside it, or beside its `labelsTr/` or the like.
    pub fn of(mask: &Input) -> Result<Self> {
        let Some(Ok(path)) = mask.on_disk().map(std::path::absolute) else { return Ok(Self::default()) };
        let (folder, name) = (parent(&path), lower_name(parent(&path)));
        let above = (name.starts_with("labels") || name == "gt_segmentations").then(|| parent(folder));
        let mut files = [folder].into_iter().chain(above).map(|folder| folder.join("dataset.json"));
        files
            .find(|file| file.is_file())
            .map_or_else(|| Ok(Self::default()), |file| parse_file(&file, Self::parse))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let json: Value = serde_json::from_str(&text(bytes)?)
            .map_err(|cause| Error::invalid(format!("it is not valid JSON: {cause}")))?;
        let number = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
        let mut names = Vec::new();
        for (key, value) in json.get("labels").and_then(Value::as_object).into_iter().flatten() {
            match (key.parse(), value) {
                // The Decathlon, and nnU-Net's first version, give a name for each number.
                (Ok(label), Value::String(name)) => names.push((name.clone(), label)),
                (_, Value::Array(region)) => {
                    names.extend(region.iter().filter_map(number).map(|label| (key.clone(), label)));
                }
                _ => names.extend(number(value).map(|label| (key.clone(), label))),
            }
        }
        Ok(Self(names))
    }

    /// The labels that `name` stands for.
    pub fn numbers(&self, name: &str) -> Vec<i64> {
        self.0.iter().filter(|(own, _)| same_name(own, name)).map(|&(_, label)| label).collect()
    }

    /// The name of `label`. Of several regions that hold it, that of the narrowest.
    pub fn name(&self, label: i64) -> Option<&str> {
        let names = self.0.iter().filter(|(_, own)| *own == label).map(|(name, _)| name.as_str());
        names.min_by_key(|name| self.numbers(name).len())
    }

    /// The label of the voxels that nobody has labelled.
    pub fn ignored(&self) -> Option<i64> {
        self.numbers("ignore").first().copied()
    }

    /// The labels that are neither that nor the background.
    pub fn structures(&self) -> impl Iterator<Item = i64> {
        let ignored = self.ignored();
        self.0.iter().map(|&(_, label)| label).filter(move |&label| label != 0 && Some(label) != ignored)
    }
}
