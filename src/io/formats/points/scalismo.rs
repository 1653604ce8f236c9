//! Scalismo's landmark files: a JSON list of `{"id", "coordinates"}`, in LPS.

use super::{MISSING, claim_json, gather, slicer, text_of};
use crate::geometry::Vector;
use crate::io::formats::{Content, Specimen};
use crate::io::source::Source;
use crate::{Error, Result};

#[derive(serde::Deserialize)]
struct Landmark {
    id: String,
    coordinates: Vec<Option<f64>>,
}

pub fn parse(source: Source) -> Result<Content> {
    let text = text_of(source)?;
    // Older versions of Slicer let its markups go by this extension too.
    if text.trim_start().starts_with('{') && text.contains("\"markups\"") {
        return slicer::parse_markups(source);
    }
    let _claim = claim_json(&text)?;
    let landmarks: Vec<Landmark> = serde_json::from_str(&text)
        .map_err(|cause| Error::invalid(format!("it is not a list of Scalismo landmarks: {cause}")))?;
    let longest = landmarks.iter().map(|landmark| landmark.coordinates.len()).max();
    let dimension = longest.ok_or_else(|| Error::invalid("it has no landmarks"))?.clamp(2, 3);
    let point = |Landmark { id, coordinates }: &Landmark| {
        if source.gaps && (coordinates.is_empty() || coordinates.contains(&None)) {
            return Ok(MISSING);
        }
        if coordinates.len() != dimension || coordinates.contains(&None) {
            return Err(Error::invalid(format!("landmark {id} does not have {dimension} coordinates")));
        }
        Ok(Vector::from_fn(|k, _| coordinates.get(k).copied().flatten().unwrap_or(0.0)))
    };
    let points = gather(landmarks.iter().map(point))?;
    let names = landmarks.into_iter().map(|landmark| landmark.id).collect();
    Ok(Specimen { dimension, points, names, ..Specimen::default() }.into())
}
