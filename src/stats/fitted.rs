//! The shapes that a formula's fit gives at chosen values of its terms.

use std::str::FromStr;

use super::design::MANY_GROUPS;
use super::model_matrix::ModelMatrix;
use super::{Configurations, Shapes, Values};
use crate::io::table::{column_name, number};
use crate::words::{folded, rounded, some_of};
use crate::{Error, Progress, Result, Setting, message};

/// Values for some of a formula's columns, such as `age=10,sex=f`: each column's name, and a number or a group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct At(pub Vec<(String, String)>);

impl FromStr for At {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut values: Vec<(String, String)> = Vec::new();
        for piece in text.split(',') {
            match (piece.split_once('='), values.last_mut()) {
                (Some((name, value)), _) => values.push((name.trim().into(), value.trim().into())),
                // A group's name may hold a comma.
                (None, Some(last)) => last.1 += &format!(",{piece}"),
                (None, None) => {
                    return Err(Error::invalid(format!("\"{text}\" is not of the form age=10,sex=f")));
                }
            }
        }
        Ok(Self(values))
    }
}

impl std::fmt::Display for At {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&Vec::from_iter(self.0.iter().map(|(name, value)| format!("{name}={value}"))).join(","))
    }
}

/// The fitted shape `at` each of some values. With none, it is that of each group of the last term that has few, and at
/// the least and the greatest value of each number.
pub(super) fn fitted<const D: usize>(
    matrix: &ModelMatrix,
    shapes: &Shapes<D>,
    at: &[At],
    progress: &dyn Progress,
) -> Result<Configurations> {
    let mut all = Configurations::default();
    let asked =
        at.iter().map(|at| Ok((at.to_string(), settings(matrix, at, progress)?))).collect::<Result<_>>()?;
    for (name, settings) in if at.is_empty() { usual_settings(matrix) } else { asked } {
        match matrix.weights(&settings) {
            Some(weights) => {
                all.coordinates.push(shapes.combined(weights.iter().copied().enumerate()));
                all.ids.push(name);
            }
            None if at.is_empty() => {}
            None => {
                let cause =
                    "needs a combination of values that the cases do not determine; name more of the terms";
                return Err(Error::Invalid(message!(Setting::At.to(name), " {cause}")));
            }
        }
    }
    Ok(all)
}

fn range(matrix: &ModelMatrix, predictor: usize) -> [f64; 2] {
    let values = matrix.cases.iter().map(|&case| matrix.values[predictor][case]);
    values.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
}

/// A predictor's `value` as the user knows it: size as itself, and not as its logarithm.
fn shown(matrix: &ModelMatrix, predictor: usize, value: f64) -> String {
    match matrix.variables[predictor].values {
        Values::Size => rounded(value.exp2()),
        _ if value.fract() == 0.0 => value.to_string(),
        _ => rounded(value),
    }
}

fn usual_settings(matrix: &ModelMatrix) -> Vec<(String, Vec<Option<f64>>)> {
    let mut cells = matrix.terms.iter().rev().filter_map(|term| Some((term, matrix.cells(term)?)));
    let mut all = Vec::new();
    if let Some((term, cells)) = cells.find(|(_, cells)| cells.names().len() <= MANY_GROUPS) {
        let members = cells.members(matrix.cases).into_iter();
        all.extend(members.map(|(name, cases)| (name.to_owned(), matrix.settings(term, cases[0]))));
    }
    for (at, variable) in matrix.variables.iter().enumerate().filter(|(_, own)| own.groups().is_none()) {
        let is_same = |other: usize| matrix.variables[other] == *variable;
        let end = |value: f64| {
            let settings = (0..matrix.variables.len()).map(|other| is_same(other).then_some(value));
            (format!("{}={}", variable.name, shown(matrix, at, value)), settings.collect())
        };
        if !(0..at).any(is_same) {
            all.extend(range(matrix, at).map(end));
        }
    }
    all
}

fn settings(matrix: &ModelMatrix, at: &At, progress: &dyn Progress) -> Result<Vec<Option<f64>>> {
    let fault = |cause: String| Error::Invalid(message!("in ", Setting::At.to(at), ", {cause}"));
    let mut settings = vec![None; matrix.variables.len()];
    for (name, text) in &at.0 {
        let is_named = |&place: &usize| matrix.variables[place].name == column_name(name);
        let places = Vec::from_iter((0..settings.len()).filter(is_named));
        if places.is_empty() {
            let known = some_of(matrix.variables.iter().map(|variable| &variable.name));
            return Err(fault(format!("`{name}` is not in the formula, which has {known}")));
        }
        for place in places {
            let variable = &matrix.variables[place];
            let value = match variable.groups().map(|groups| groups.names()) {
                Some(names) => {
                    let is_it = |own: &String| {
                        folded(own) == folded(text)
                            || number(own).is_some_and(|own| Some(own) == number(text))
                    };
                    let known =
                        || format!("`{name}` has no group \"{text}\"; its groups are {}", some_of(names));
                    names.iter().position(is_it).ok_or_else(|| fault(known()))? as f64
                }
                None => number(text)
                    .map(|value| if variable.values == Values::Size { value.log2() } else { value })
                    .filter(|&value| matrix.transformed(place, value).is_finite())
                    .ok_or_else(|| {
                        fault(format!("\"{text}\" is no value of `{name}`; each shape takes one number"))
                    })?,
            };
            let [low, high] = range(matrix, place);
            if variable.groups().is_none() && !(low..=high).contains(&value) {
                let [low, high] = [low, high].map(|end| shown(matrix, place, end));
                progress.remark(format!(
                    "The shape at {at} is extrapolated: `{name}` goes from {low} to {high}."
                ));
            }
            if settings[place].replace(value).is_some() {
                return Err(fault(format!("`{name}` is given twice; ask for each shape on its own")));
            }
        }
    }
    Ok(settings)
}
