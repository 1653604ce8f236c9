//! The landmarks that every specimen has.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use shapefit::geometry::Vector;
use shapefit::io::Specimen;
use shapefit::{Error, Result};

use super::{FORMAT, Points, SurfaceFolder, files};

const FILE: &str = "landmarks.json";
const MOST_LANDMARKS: usize = 2000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scheme {
    pub(super) landmarks: Vec<Landmark>,
    /// The keys of landmarks that mirror each other, the left one first.
    pub(super) pairs: Vec<[String; 2]>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Landmark {
    /// It stays when the name changes.
    pub key: String,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SchemeFile {
    format: u64,
    revision: u64,
    pub(super) scheme: Scheme,
}

impl Scheme {
    fn check(&self) -> Result<()> {
        if self.landmarks.len() > MOST_LANDMARKS {
            return Err(Error::invalid(format!("there can be at most {MOST_LANDMARKS} landmarks")));
        }
        let (mut keys, mut names) = (HashSet::new(), HashSet::new());
        for Landmark { key, name } in &self.landmarks {
            if name.trim().is_empty() || name.contains(char::is_control) {
                return Err(Error::invalid("a landmark needs a name, on one line"));
            }
            if !names.insert(name.trim().to_lowercase()) {
                return Err(Error::invalid(format!("another landmark is called \"{name}\" already")));
            }
            if !keys.insert(key) {
                return Err(Error::invalid(format!("two landmarks have the key \"{key}\"")));
            }
        }
        match self.pairs.iter().flatten().all(|key| keys.remove(key)) {
            true => Ok(()),
            false => Err(Error::invalid("a pair is of two landmarks, and neither is in another pair")),
        }
    }

    /// The point of each landmark in turn, with its name, if there are landmarks and each has one.
    pub(super) fn specimen(&self, points: &Points) -> Option<Specimen> {
        let point = |landmark: &Landmark| points.get(&landmark.key).map(|&point| Vector::from(point));
        let mut specimen =
            Specimen::of_points(&self.landmarks.iter().map(point).collect::<Option<Vec<_>>>()?);
        specimen.names = self.landmarks.iter().map(|landmark| landmark.name.clone()).collect();
        Some(specimen).filter(|_| !self.landmarks.is_empty())
    }
}

impl SurfaceFolder<'_> {
    pub fn scheme(&self) -> Result<SchemeFile> {
        let saved = files::read(&self.path(FILE), |file: &SchemeFile| file.scheme.check())?;
        Ok(saved.unwrap_or(SchemeFile { format: FORMAT, revision: 0, scheme: Scheme::default() }))
    }

    pub fn save_scheme(&self, based_on: u64, scheme: Scheme) -> Result<SchemeFile> {
        scheme.check()?;
        let _lock = files::lock(self.work)?;
        if self.scheme()?.revision != based_on {
            return Err(Error::Stale("the landmarks have been changed from elsewhere".into()));
        }
        let file = SchemeFile { format: FORMAT, revision: based_on.wrapping_add(1), scheme };
        files::write(&self.path(FILE), &file).map(|()| file)
    }
}
