//! The peer's results, as `benchmarks/unet.py` wrote them.

use serde::Deserialize;
use shapefit::{Error, Result};

#[derive(Deserialize)]
pub(super) struct Row {
    set: String,
    manifest: String,
    /// The CPU seconds that it trained for.
    pub budget: f64,
    id: String,
    /// Zero for the whole object.
    label: usize,
    pub dice: f64,
    pub seconds: f64,
}

/// One label's row for each of `ids`.
pub(super) fn rows<'a>(
    set: &str,
    manifest: &str,
    label: usize,
    ids: impl Iterator<Item = &'a str>,
) -> Result<Vec<Row>> {
    let table = csv::Reader::from_reader(include_str!("../../../peers/unet.csv").as_bytes());
    let mut rows: Vec<Row> = table.into_deserialize().collect::<Result<_, _>>().map_err(Error::invalid)?;
    let take = |id: &str| {
        let place = rows
            .iter()
            .position(|row| (&*row.set, &*row.manifest, row.label, &*row.id) == (set, manifest, label, id));
        Ok(rows.swap_remove(
            place.ok_or_else(|| Error::invalid(format!("the U-Net was not run on {id} of {set}")))?,
        ))
    };
    ids.map(take).collect()
}
