//! What the folder's files share: the format number, the lock and the layout of their JSON. And the settings.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::WorkSettings;
use shapefit::io::{read_text, write_atomic};
use shapefit::landmarking::{ImageKind, Settings};
use shapefit::{Error, Result};

pub(super) const FORMAT: u64 = 1;
pub(super) const SETTINGS: &str = "landmarking.json";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SettingsFile {
    format: u64,
    ground: ImageKind,
    pub revision: u64,
    pub settings: Settings,
}

impl SettingsFile {
    /// The settings, or else the defaults.
    pub fn read(folder: &Path, ground: ImageKind) -> Result<Self> {
        let settings = Settings::default_for(ground);
        let saved = Self::read_from(&folder.join(SETTINGS), ground)?;
        Ok(saved.unwrap_or(Self { format: FORMAT, ground, revision: 0, settings }))
    }

    pub fn read_from(path: &Path, ground: ImageKind) -> Result<Option<Self>> {
        read(path, |file: &Self| match (file.ground, ground) {
            (ImageKind::Slice, ImageKind::Picture) => {
                Err(Error::invalid("it is for volumes, and these images are 2D"))
            }
            (ImageKind::Picture, ImageKind::Slice) => {
                Err(Error::invalid("it is for 2D images, and these are volumes"))
            }
            _ => check_settings(&file.settings, ground),
        })
    }

    pub fn write(path: &Path, ground: ImageKind, saved: &WorkSettings) -> Result<()> {
        let WorkSettings { revision, settings } = saved.clone();
        write(path, &Self { format: FORMAT, ground, revision, settings })
    }
}

/// Where the settings for a number of slices are kept, while there is another number.
pub(super) fn earlier_settings(folder: &Path, slices: usize) -> PathBuf {
    folder.join("settings").join(format!("{slices}.json"))
}

pub(super) fn check_settings(settings: &Settings, ground: ImageKind) -> Result<()> {
    if ground == ImageKind::Picture && settings.slices() != 1 {
        return Err(Error::invalid("a picture is one slice"));
    }
    settings.check()
}

/// Waits until nobody else is saving, and keeps them out until it is dropped or the process ends.
pub(super) fn lock(folder: &Path) -> Result<File> {
    let open = || {
        fs::create_dir_all(folder)?;
        let file = File::options().create(true).append(true).open(folder.join(".lock"))?;
        file.lock().map(|()| file)
    };
    open().map_err(|cause| Error::Unwritable(cause).in_file(folder))
}

/// What a file holds, if there is one.
pub(super) fn read<T: DeserializeOwned>(
    path: &Path,
    check: impl FnOnce(&T) -> Result<()>,
) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    if !path.try_exists().map_err(|cause| Error::Unreadable(cause).in_file(path))? {
        return Ok(None);
    }
    let text = read_text(path)?;
    let damaged = |cause| Error::invalid(format!("the file is cut short or damaged: {cause}"));
    let parse = || match serde_json::from_str::<Versioned>(&text).map_err(damaged)?.format {
        FORMAT => {
            serde_json::from_str(&text).map_err(damaged).and_then(|file| check(&file).map(|()| Some(file)))
        }
        other => Err(Error::invalid(format!(
            "it has format {other}, and this shapefit reads format {FORMAT}; a later shapefit may read it"
        ))),
    };
    parse().map_err(|error| error.in_file(path))
}

pub(super) fn write(path: &Path, file: &impl Serialize) -> Result<()> {
    write_atomic(path, laid_out(&serde_json::to_value(file).map_err(Error::invalid)?, "\n") + "\n")
}

/// Indented JSON with a point on a line, where the usual layout has a number on each.
fn laid_out(value: &Value, margin: &str) -> String {
    let inner = format!("{margin}  ");
    let block = |[open, close]: [char; 2], items: Vec<String>| {
        format!("{open}{inner}{}{margin}{close}", items.join(&format!(",{inner}")))
    };
    match value {
        Value::Array(items) if !items.iter().all(Value::is_number) => {
            block(['[', ']'], items.iter().map(|item| laid_out(item, &inner)).collect())
        }
        Value::Object(fields) if !fields.is_empty() => block(
            ['{', '}'],
            fields
                .iter()
                .map(|(name, item)| format!("{}: {}", Value::from(&**name), laid_out(item, &inner)))
                .collect(),
        ),
        _ => value.to_string(),
    }
}
