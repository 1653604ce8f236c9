//! The named fields of a text header.

use std::collections::HashMap;

use crate::io::cursor::{count, value};
use crate::{Error, Result};

/// Names are matched without regard to case or spaces.
#[derive(Default)]
pub struct Fields(HashMap<String, String>);

fn key(name: &str) -> String {
    name.to_ascii_lowercase().replace([' ', '\t'], "")
}

impl Fields {
    pub fn insert(&mut self, name: &str, text: &str) {
        self.0.insert(key(name), text.trim().to_owned());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&key(name)).map(String::as_str)
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| Error::invalid(format!("its header has no `{name}`")))
    }

    /// A field's words in lower case and without quotes. There are none if it is absent.
    pub fn words(&self, name: &str) -> Vec<String> {
        self.get(name)
            .unwrap_or("")
            .to_lowercase()
            .replace('"', " ")
            .split_whitespace()
            .map(Into::into)
            .collect()
    }

    /// The numbers of the first of `names` that is there, which must be at least `least`.
    pub fn numbers(&self, names: &[&str], least: usize) -> Result<Option<Vec<f64>>> {
        let Some((name, text)) = names.iter().find_map(|name| Some((name, self.get(name)?))) else {
            return Ok(None);
        };
        match text.split_whitespace().map(|word| value(word.as_bytes())).collect::<Result<Vec<_>>>() {
            Ok(numbers) if numbers.len() >= least => Ok(Some(numbers)),
            _ => Err(Error::invalid(format!(
                "its `{name}` is \"{text:.80}\", but must be {least} or more numbers"
            ))),
        }
    }

    pub fn number(&self, name: &str) -> Result<Option<f64>> {
        Ok(self.numbers(&[name], 1)?.map(|numbers| numbers[0]))
    }

    /// The lengths in the field `sizes`, which are as many as the field `rank` says.
    pub fn lengths(&self, rank: &str, sizes: &str) -> Result<Vec<usize>> {
        self.required(rank).and(self.required(sizes))?;
        let rank = count(self.number(rank)?.unwrap_or_default())?;
        let lengths = self.numbers(&[sizes], rank)?.unwrap_or_default();
        if lengths.len() > rank {
            return Err(Error::invalid(format!("it has {rank} axes, but `{sizes}` gives {}", lengths.len())));
        }
        lengths.into_iter().map(count).collect()
    }

    /// The bytes before the data, where -1 says that the data ends with the file.
    pub fn gap(&self, name: &str) -> Result<Option<usize>> {
        Some(self.number(name)?.unwrap_or(0.0)).filter(|&gap| gap != -1.0).map(count).transpose()
    }
}

/// Numbers for a header.
pub fn joined(numbers: impl IntoIterator<Item: ToString>, between: &str) -> String {
    Vec::from_iter(numbers.into_iter().map(|number| number.to_string())).join(between)
}
