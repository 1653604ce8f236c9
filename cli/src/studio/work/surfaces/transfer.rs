//! Running `transfer`. Its results have a file of their own, so a run replaces nothing that the user has placed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shapefit::dataset::{Entry, Listing};
use shapefit::io::{Content, Input};
use shapefit::{Error, Outcome, Result, Transfer, TransferOptions, transfer};

use super::{FORMAT, Placed, Points, Role, Scheme, SurfaceFolder, files, on_its_own};
use crate::studio::tracker::Watch;
use crate::terminal::spelled;

const FILE: &str = "transfer.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TransferFile {
    format: u64,
    /// The templates as they were, by their ids.
    pub templates: BTreeMap<String, Points>,
    /// The mean error of the templates' landmarks when the other templates place them.
    pub check_error: Option<f64>,
    pub notes: Vec<String>,
    pub targets: BTreeMap<String, Transferred>,
}

/// The result on one specimen. If it failed, there are no points.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Transferred {
    pub points: Points,
    uncertainties: BTreeMap<String, f64>,
    /// Their root mean square.
    pub uncertainty: f64,
    pub is_doubtful: bool,
    pub note: String,
}

impl Transferred {
    fn new(found: &Transfer, scheme: &Scheme) -> Self {
        // Every template has the scheme's landmarks in its order, and so has each result.
        let keys = || scheme.landmarks.iter().map(|landmark| landmark.key.clone());
        Self {
            points: keys()
                .zip(found.landmarks.rows().into_iter().map(|row| [row[0], row[1], row[2]]))
                .collect(),
            uncertainties: keys().zip(found.uncertainty.iter().copied()).collect(),
            uncertainty: found.typical_uncertainty(),
            is_doubtful: !found.doubts.is_empty(),
            note: spelled(&found.note()),
        }
    }
}

impl Placed {
    /// Its role, which is that of a draft while it lacks a landmark.
    pub(super) fn role_under(&self, scheme: &Scheme) -> Role {
        scheme.specimen(&self.points).map_or(Role::Draft, |_| self.role)
    }

    /// Its points, less those of landmarks that have been removed.
    pub(super) fn points_under(&self, scheme: &Scheme) -> Points {
        let keys = scheme.landmarks.iter().map(|landmark| &landmark.key);
        keys.filter_map(|key| Some((key.clone(), *self.points.get(key)?))).collect()
    }
}

impl SurfaceFolder<'_> {
    pub(super) fn last_transfer(&self) -> Result<TransferFile> {
        Ok(files::read(&self.path(FILE), |_| Ok(()))?.unwrap_or_default())
    }

    /// Carries the templates' landmarks to every specimen that is not accepted.
    pub fn transfer(&self, progress: &Watch) -> Result<()> {
        let (scheme, mut file) = (self.scheme()?.scheme, self.last_transfer()?);
        let (mut templates, mut targets) = (Vec::new(), Vec::new());
        file.templates.clear();
        for entry in &self.listing.entries {
            // A damaged or missing file is reported with its specimen, and stops no other.
            let placed = self.usable(entry).unwrap_or_default();
            match (placed.role_under(&scheme), scheme.specimen(&placed.points)) {
                (Role::Template, Some(specimen)) => {
                    let name = format!("the landmarks of {}", entry.id);
                    let landmarks = Input::memory(&name, move || Ok(Content::Points(vec![specimen.clone()])));
                    templates.push(Entry { landmarks: Some(landmarks), ..on_its_own(entry) });
                    file.templates.insert(entry.id.clone(), placed.points_under(&scheme));
                }
                (Role::Accepted, _) => {}
                _ => targets.push(on_its_own(entry)),
            }
        }
        if templates.is_empty() {
            return Err(Error::invalid(
                "there is no template; place every landmark on a specimen, and make it one",
            ));
        } else if targets.is_empty() {
            return Err(Error::invalid("every specimen is accepted, so there is none to transfer to"));
        }
        let [templates, targets] = [templates, targets].map(|entries| {
            let mut listing: Listing = self.listing.clone();
            listing.entries = entries;
            listing
        });
        let options = TransferOptions { read: self.listing.options.clone(), progress, ..Default::default() };
        let results = transfer(templates, targets, &options)?;
        let check_error = results.check_error();
        for Outcome { id, result, .. } in results.cases {
            let failed =
                |error: Error| Transferred { note: spelled(&error.message()), ..Transferred::default() };
            file.targets.insert(id, result.map_or_else(failed, |found| Transferred::new(&found, &scheme)));
        }
        let _lock = files::lock(self.work)?;
        files::write(
            &self.path(FILE),
            &TransferFile { format: FORMAT, check_error, notes: progress.take_notes(), ..file },
        )
    }
}
