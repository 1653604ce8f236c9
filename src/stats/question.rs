//! What is asked of a cohort: a trait, its covariates, and whose cases they are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::copies::{members, ranks};
use super::permutations::Draws;
use crate::words::folded;
use crate::{Error, Result, some_of};

/// Sizes that differ by less than this share are equal.
const SAME_SIZE: f64 = 1e-5;

/// Whether shape and size depend on a trait.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// The trait.
    pub by: Variable,
    /// What to adjust for.
    pub covariates: Vec<Variable>,
    /// Whom each case belongs to. A case in no group is a subject of its own.
    pub subjects: Option<Groups>,
    /// How the subjects are known, for the result to tell.
    pub subjects_from: Vec<SubjectSource>,
    /// Whether to compare between subjects or within them. With `None`, the trait's values decide.
    pub level: Option<Level>,
    /// How the cases are aligned for the map.
    pub map_fit: MapFit,
    /// How many random permutations to draw. If there are no more distinct ones than this, each is used once.
    pub permutations: usize,
    /// Fixes the permutations.
    pub seed: u64,
}

impl Question {
    /// The default number of permutations. The least p is then 0.0001.
    pub const PERMUTATIONS: usize = 9999;

    /// The question for independent cases, with no covariates.
    pub fn new(by: Variable) -> Self {
        let permutations = Self::PERMUTATIONS;
        Self {
            by,
            covariates: Vec::new(),
            subjects: None,
            subjects_from: Vec::new(),
            level: None,
            map_fit: MapFit::Plain,
            permutations,
            seed: 0,
        }
    }

    pub(super) fn draws(&self) -> Result<Draws> {
        Draws::new(self.permutations, self.seed)
    }
}

/// Which cases are independent, and how they are permuted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sampling {
    /// Whom each case belongs to. A case in no group is a subject of its own.
    pub subjects: Option<Groups>,
    /// How many random permutations to draw.
    pub permutations: usize,
    /// Fixes them.
    pub seed: u64,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { subjects: None, permutations: Question::PERMUTATIONS, seed: 0 }
    }
}

impl Sampling {
    pub(super) fn draws(&self) -> Result<Draws> {
        Draws::new(self.permutations, self.seed)
    }

    /// Some `cases`, out of so many in `all`, by subject.
    pub(super) fn by_subject(&self, cases: &[usize], all: usize) -> Result<Vec<Vec<usize>>> {
        check_subjects(self.subjects.as_ref(), all)?;
        let subject = |&case: &usize| self.subjects.as_ref().and_then(|own| own.of_case[case]).ok_or(case);
        Ok(divided(cases, &Vec::from_iter(cases.iter().map(subject))))
    }
}

pub(super) fn check_subjects(subjects: Option<&Groups>, cases: usize) -> Result<()> {
    match subjects.is_some_and(|subjects| subjects.of_case.len() != cases) {
        true => Err(Error::invalid("there must be a subject, or none, for each case")),
        false => Ok(()),
    }
}

/// The `cases` that share each of their `keys`, in the keys' order.
pub(super) fn divided<T: Ord>(cases: &[usize], keys: &[T]) -> Vec<Vec<usize>> {
    members(&ranks(keys)).iter().map(|set| set.iter().map(|&at| cases[at]).collect()).collect()
}

/// What shows that some cases belong to one subject.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SubjectSource {
    /// The column of this name.
    Column(String),
    /// Their shapes are near-copies.
    NearCopies,
}

/// What is compared with what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Subjects with each other, for a trait of the person. Whole subjects are permuted.
    Between,
    /// Each subject's cases with each other, for a trait such as side. No case leaves its subject.
    Within,
}

/// How the cases are aligned for the test at each point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MapFit {
    /// As for the whole shape, by least squares.
    Plain,
    /// Mostly by the points that vary least, so that a local change that outweighs the rest stays in place.
    Resistant,
}

/// Something known about each case.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// Its name in messages and results.
    pub name: String,
    /// One for each case.
    pub values: Values,
}

/// The values of a [`Variable`]. A case without one is left out of the test.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// A quantity.
    Numbers(Vec<Option<f64>>),
    /// A category.
    Groups(Groups),
    /// The logarithm to base 2 of the case's own size, for allometry.
    Size,
}

/// A division of cases into named groups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    pub(super) names: Vec<String>,
    pub(super) of_case: Vec<Option<usize>>,
}

impl Groups {
    /// The groups that each case's name gives, in alphabetical order, or that of their numbers. Names that
    /// differ only in letter case, spaces and Unicode form are one group, with the first spelling.
    pub fn new(names: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Self {
        let mut spellings = BTreeMap::new();
        let mut key = |name: &str| {
            let key = Some(folded(name)).filter(|key| !key.is_empty())?;
            spellings.entry(key.clone()).or_insert_with(|| name.trim().to_owned());
            Some(key)
        };
        let keys: Vec<Option<String>> = names.into_iter().map(|name| key(name?.as_ref())).collect();
        let mut order = Vec::from_iter(spellings);
        let number = |key: &str| key.parse().unwrap_or(f64::INFINITY);
        order.sort_by(|a, b| number(&a.0).total_cmp(&number(&b.0)));
        let places: BTreeMap<&String, usize> = order.iter().map(|group| &group.0).zip(0..).collect();
        let of_case = keys.iter().map(|key| Some(places[key.as_ref()?])).collect();
        Self { of_case, names: order.into_iter().map(|group| group.1).collect() }
    }

    /// Only the groups with these `names`, in their order. The others are measured from the first.
    ///
    /// # Errors
    /// If a name is no group's, or is given twice.
    pub fn only(&self, names: &[impl AsRef<str>]) -> Result<Self> {
        let mut kept = Vec::new();
        for name in names.iter().map(AsRef::as_ref) {
            let Some(group) = self.names.iter().position(|own| folded(own) == folded(name)) else {
                let all = some_of(&self.names);
                return Err(Error::invalid(format!("there is no group \"{name}\"; the groups are {all}")));
            };
            if kept.contains(&group) {
                return Err(Error::invalid(format!("the group \"{name}\" is named twice")));
            }
            kept.push(group);
        }
        Ok(Self {
            names: kept.iter().map(|&group| self.names[group].clone()).collect(),
            of_case: self.of_case.iter().map(|own| kept.iter().position(|&k| Some(k) == *own)).collect(),
        })
    }

    /// The combinations of `all` that some case has, with names such as `Jord:Symp`.
    pub fn crossed(all: &[&Self]) -> Self {
        let cell = |case: usize| all.iter().map(|own| own.of_case[case]).collect::<Option<Vec<usize>>>();
        let of_case = Vec::from_iter((0..all.first().map_or(0, |first| first.of_case.len())).map(cell));
        let cells = Vec::from_iter(std::collections::BTreeSet::from_iter(of_case.iter().flatten()));
        let name = |cell: &&Vec<usize>| {
            Vec::from_iter(all.iter().zip(*cell).map(|(own, &group)| &*own.names[group])).join(":")
        };
        Self {
            names: cells.iter().map(name).collect(),
            of_case: of_case.iter().map(|own| cells.binary_search(&own.as_ref()?).ok()).collect(),
        }
    }

    /// The name of each group that has any of these `cases`, and those of them.
    pub fn members(&self, cases: &[usize]) -> Vec<(&str, Vec<usize>)> {
        let sets = divided(cases, &Vec::from_iter(cases.iter().map(|&case| self.of_case[case])));
        sets.into_iter().filter_map(|set| Some((self.name_of(set[0])?, set))).collect()
    }

    /// The groups' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Each case's place in [`names`](Self::names), if it has a group.
    pub fn of_case(&self) -> &[Option<usize>] {
        &self.of_case
    }

    /// The name of a case's group.
    pub fn name_of(&self, case: usize) -> Option<&str> {
        Some(&self.names[self.of_case[case]?])
    }
}

impl Variable {
    /// Whether it stands for size, be that the cases' own or a column, as in the table that `build` writes.
    pub fn is_size(&self) -> bool {
        self.values == Values::Size || self.name == "size"
    }

    /// Its groups, if it is a category.
    pub fn groups(&self) -> Option<&Groups> {
        if let Values::Groups(groups) = &self.values { Some(groups) } else { None }
    }

    /// Each case's number, or that of its group, given the cases' `sizes`.
    pub fn numbers(&self, sizes: &[f64]) -> Vec<Option<f64>> {
        match &self.values {
            Values::Numbers(numbers) => numbers.iter().map(|x| x.filter(|x| x.is_finite())).collect(),
            Values::Groups(groups) => groups.of_case.iter().map(|g| g.map(|g| g as f64)).collect(),
            // Shapes that were scaled to one size keep the rounding of their files.
            Values::Size if sizes.iter().all(|size| (size / sizes[0] - 1.0).abs() < SAME_SIZE) => {
                vec![Some(sizes[0].log2()); sizes.len()]
            }
            Values::Size => sizes.iter().map(|size| Some(size.log2())).collect(),
        }
    }
}
