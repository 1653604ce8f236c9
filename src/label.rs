//! A structure in a mask, by its number or by its name.

use std::convert::Infallible;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A structure in a mask. Numbers and texts convert into it.
///
/// ```
/// use shapefit::{Label, ReadOptions};
///
/// let options = ReadOptions { labels: vec![2.into(), "spleen".into()], ..Default::default() };
/// assert_eq!(options.labels, [Label::Number(2), Label::Name("spleen".into())]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Label {
    /// The value of its voxels.
    Number(i64),
    /// The name of its segment, of its file in a folder of one mask an organ, or that a `dataset.json` gives it.
    /// Letter case is ignored.
    Name(String),
}

impl Label {
    /// Its name, if it is given by one.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Number(_) => None,
            Self::Name(name) => Some(name),
        }
    }

    /// Whether it is given by this name.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name().is_some_and(|own| same_name(own, name))
    }
}

pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

impl From<i64> for Label {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

/// A whole number is read as one, and any other text is a name.
impl From<&str> for Label {
    fn from(text: &str) -> Self {
        text.trim().parse().map_or_else(|_| Self::Name(text.trim().to_owned()), Self::Number)
    }
}

impl FromStr for Label {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}
