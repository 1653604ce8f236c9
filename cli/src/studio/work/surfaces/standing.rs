//! How far each specimen is, and the order in which to review them.

use std::collections::BTreeMap;

use serde::Serialize;
use shapefit::Result;

use super::{Role, SurfaceFolder};

/// Those that need the user most come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Failed,
    Doubtful,
    Transferred,
    /// Some landmarks or all are still to be placed, or it is yet to be accepted.
    Draft,
    Accepted,
    Template,
}

#[derive(Serialize)]
struct Specimen {
    id: String,
    state: State,
    /// How many of its landmarks the user has placed.
    placed: usize,
    /// That of the transfer, while it is to be reviewed.
    uncertainty: Option<f64>,
    note: String,
    /// Whether the data set gives it landmarks.
    has_landmarks: bool,
}

#[derive(Serialize)]
pub struct Standing {
    /// After a transfer the worst is first, and before one they are in the data set's order.
    specimens: Vec<Specimen>,
    transfer: Option<LastTransfer>,
}

#[derive(Serialize)]
struct LastTransfer {
    templates: Vec<String>,
    /// Whether the templates are still as they were.
    is_current: bool,
    check_error: Option<f64>,
    notes: Vec<String>,
}

impl SurfaceFolder<'_> {
    pub fn standing(&self) -> Result<Standing> {
        let (scheme, last) = (self.scheme()?.scheme, self.last_transfer()?);
        let (mut specimens, mut templates) = (Vec::new(), BTreeMap::new());
        for entry in &self.listing.entries {
            let file = self.usable(entry);
            let placed = file.as_ref().cloned().unwrap_or_default();
            let (role, points) = (placed.role_under(&scheme), placed.points_under(&scheme));
            let found = last.targets.get(&entry.id).filter(|_| role == Role::Draft);
            let state = match (role, found) {
                _ if file.is_err() => State::Failed,
                (Role::Template, _) => State::Template,
                (Role::Accepted, _) => State::Accepted,
                (_, None) => State::Draft,
                (_, Some(found)) if found.points.is_empty() => State::Failed,
                (_, Some(found)) if found.is_doubtful => State::Doubtful,
                (_, Some(_)) => State::Transferred,
            };
            specimens.push(Specimen {
                id: entry.id.clone(),
                state,
                placed: points.len(),
                uncertainty: found.filter(|_| state != State::Failed).map(|found| found.uncertainty),
                note: file
                    .err()
                    .map(|error| error.to_string())
                    .or(found.map(|found| found.note.clone()))
                    .unwrap_or_default(),
                has_landmarks: entry.landmarks.is_some(),
            });
            templates.extend((state == State::Template).then(|| (entry.id.clone(), points)));
        }
        if last.templates.is_empty() {
            return Ok(Standing { specimens, transfer: None });
        }
        let doubt = |specimen: &Specimen| specimen.uncertainty.unwrap_or(0.0);
        specimens.sort_by(|a, b| a.state.cmp(&b.state).then(doubt(b).total_cmp(&doubt(a))));
        let transfer = LastTransfer {
            is_current: last.templates == templates,
            templates: last.templates.into_keys().collect(),
            check_error: last.check_error,
            notes: last.notes,
        };
        Ok(Standing { specimens, transfer: Some(transfer) })
    }
}
