//! Matching landmarks by their names.

use std::collections::HashMap;

use super::codes::Code;
use crate::geometry::Vector;
use crate::io::Specimen;
use crate::io::table::is_number;
use crate::training::TracedCurve;
use crate::words::{folded, some_of};
use crate::{Error, Finding, Result};

/// What a file says about each of its points, beside where it lies. Either list may be empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tags {
    pub names: Vec<String>,
    /// For each point, the number by which it may be marked as missing.
    pub codes: Vec<Option<Code>>,
    /// The curves that its last points trace.
    pub curves: Vec<TracedCurve>,
}

/// How a file's points relate to the landmarks that are wanted.
enum Match {
    /// The names say nothing, so the order counts.
    ByOrder,
    /// Both have names, and none in common.
    Unrelated,
    /// Where each wanted landmark is in the file, if it is there.
    Places(Vec<Option<usize>>),
}

impl Tags {
    /// Those of a specimen that is not yet laid on its picture, which would disguise the codes.
    pub fn of(specimen: &mut Specimen) -> Self {
        let names = std::mem::take(&mut specimen.names);
        let names = if specimen.is_counted { Vec::new() } else { names };
        Self { names, codes: Code::all_of(specimen), curves: specimen.curves.clone() }
    }

    /// Whether most of its names are more than numbers.
    pub fn has_words(&self) -> bool {
        has_words(&self.names)
    }

    /// Whether each point has a name of its own.
    pub fn are_distinct(&self) -> bool {
        !self.names.is_empty() && self.places().is_some_and(|places| places.len() == self.names.len())
    }

    /// The place of each name, ignoring case, spaces and Unicode form, unless one repeats. A spreadsheet's blank rows have none.
    fn places(&self) -> Option<HashMap<String, usize>> {
        let named = self.names.iter().zip(0..).filter(|(name, _)| !name.is_empty());
        let places: HashMap<_, _> = named.clone().map(|(name, at)| (folded(name), at)).collect();
        (places.len() == named.count()).then_some(places)
    }

    /// Matches its names with the `wanted` ones.
    ///
    /// # Errors
    /// If it lacks some and has others instead, which may be the same landmarks or not.
    fn matching(&self, wanted: &[String]) -> Result<Match> {
        if wanted.is_empty() || self.names == wanted {
            return Ok(Match::ByOrder);
        }
        let Some(mut others) = self.places().filter(|own| !own.is_empty()) else { return Ok(Match::ByOrder) };
        let places = Vec::from_iter(wanted.iter().map(|name| others.remove(&folded(name))));
        if places.iter().all(Option::is_none) {
            return Ok(if self.has_words() && has_words(wanted) { Match::Unrelated } else { Match::ByOrder });
        }
        // Numbers may only count the rows, from 0 or from 1, and a file may name just some of its points.
        let counts_rows =
            |from: usize| self.names.iter().zip(from..).all(|(name, at)| *name == at.to_string());
        let is_whole = places.iter().all(Option::is_some) && others.is_empty();
        let only_counts = !self.has_words() && (!others.is_empty() || counts_rows(0) || counts_rows(1));
        if !is_whole && (only_counts || (self.names.len() == wanted.len() && !self.are_distinct())) {
            return Ok(Match::ByOrder);
        }
        if others.is_empty() || places.iter().all(Option::is_some) {
            return Ok(Match::Places(places));
        }
        let mut others = Vec::from_iter(others.into_values());
        others.sort_unstable();
        Err(Error::invalid(format!(
            "it has the landmark {}, and lacks {}; landmarks are matched by name, so spell the names alike",
            some_of(others.into_iter().map(|at| &self.names[at])),
            self.lacking(wanted).unwrap_or_default()
        )))
    }

    /// Puts `points` and their tags in the order of the `wanted` names, and returns what is to be noted. A point
    /// that it lacks becomes NaN if there may be `gaps`.
    ///
    /// # Errors
    /// As for [`matching`](Self::matching), and if it lacks a point that it must have.
    pub fn arrange<const D: usize>(
        &mut self,
        points: &mut Vec<Vector<D>>,
        wanted: &[String],
        gaps: bool,
    ) -> Result<Option<Finding>> {
        let ends_early = (1..wanted.len()).contains(&self.names.len()) && wanted.starts_with(&self.names);
        let places = match self.matching(wanted)? {
            // Numbered points that end early lack the last ones.
            Match::ByOrder if gaps && ends_early => {
                (0..wanted.len()).map(|at| (at < points.len()).then_some(at)).collect()
            }
            Match::ByOrder => return Ok(None),
            Match::Unrelated => return Ok((points.len() == wanted.len()).then_some(Finding::OtherNames)),
            Match::Places(places) => places,
        };
        if let Some(lacking) = self.lacking(wanted).filter(|_| !gaps) {
            return Err(Error::invalid(format!("point {lacking} is missing")));
        }
        *points =
            places.iter().map(|place| place.map_or(Vector::repeat(f64::NAN), |at| points[at])).collect();
        self.codes = places.iter().map(|&place| *self.codes.get(place?)?).collect();
        self.names = wanted.to_vec();
        Ok(None)
    }

    /// Which of the `wanted` names it lacks, if it has names and lacks any.
    pub fn lacking(&self, wanted: &[String]) -> Option<String> {
        let own = self.places().filter(|own| !own.is_empty())?;
        let lacking = Vec::from_iter(wanted.iter().filter(|name| !own.contains_key(&folded(name))));
        (!lacking.is_empty()).then(|| some_of(lacking))
    }

    /// A point's number, from 1, with its name if that says more.
    pub fn describe(&self, point: usize) -> String {
        match self.names.get(point).filter(|name| !name.is_empty()) {
            Some(name) if is_number(name) => name.clone(),
            Some(name) => format!("{} ({name})", point + 1),
            None => (point + 1).to_string(),
        }
    }
}

fn has_words(names: &[String]) -> bool {
    let named = names.iter().filter(|name| !name.is_empty());
    2 * named.clone().filter(|name| !is_number(name)).count() > named.count()
}
