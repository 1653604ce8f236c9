//! The groups of a formula's terms: how much each varies, and how each two differ.

use serde::Serialize;

use super::anova::Tester;
use super::columns::{Span, mean};
use super::design::{Design, MANY_GROUPS};
use super::inference::holm;
use super::model_matrix::Term;
use super::spread::FEWEST_SUBJECTS;
use super::{Formula, Groups, Question, Values, Variable};
use crate::{Result, Silent};

/// The groups of one term.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pairwise {
    /// The term.
    pub term: String,
    /// Its groups, or their combinations.
    pub groups: Vec<Disparity>,
    /// Each two of them, unless they are many.
    pub pairs: Vec<Difference>,
}

/// How much a group varies.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Disparity {
    /// Its name.
    pub name: String,
    /// How many of its cases took part.
    pub cases: usize,
    /// The Procrustes variance: the mean of the squared distances of its cases from their fitted shapes.
    pub disparity: f64,
}

/// How two groups differ. Corrections are by Holm's method, for all the pairs of the term.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// Their names.
    pub groups: [String; 2],
    /// The Procrustes distance between their adjusted means.
    pub distance: f64,
    /// Its p on its own.
    pub p: Option<f64>,
    /// The same, corrected.
    pub p_corrected: Option<f64>,
    /// The p of their difference in disparity, if each has three subjects.
    pub disparity_p: Option<f64>,
    /// The same, corrected.
    pub disparity_p_corrected: Option<f64>,
}

pub(super) fn pairwise(tester: &Tester, formula: &Formula) -> Result<Vec<Pairwise>> {
    let mut distances = vec![vec![0.0]; tester.scores.len()];
    for cases in &tester.subjects {
        cases.iter().zip(tester.fit.distances(cases)).for_each(|(&case, own)| distances[case][0] = own);
    }
    let of_term = |(term, label): (&Term, String)| {
        let cells = tester.matrix.cells(term).filter(|cells| cells.names().len() > 1)?;
        let disparity = |(name, cases): &(&str, Vec<usize>)| {
            let squares: f64 = cases.iter().map(|&case| tester.fit.residual(case).squared_norm_l2()).sum();
            Disparity {
                name: (*name).to_owned(),
                cases: cases.len(),
                disparity: squares / cases.len() as f64,
            }
        };
        let groups = cells.members(tester.matrix.cases).iter().map(disparity).collect();
        Some(pairs(tester, term, &label, &cells, &distances).map(|pairs| Pairwise {
            term: label,
            groups,
            pairs,
        }))
    };
    tester.matrix.terms.iter().zip(formula.labels()).filter_map(of_term).collect()
}

fn pairs(
    tester: &Tester,
    term: &Term,
    label: &str,
    cells: &Groups,
    distances: &[Vec<f64>],
) -> Result<Vec<Difference>> {
    let (matrix, members) = (tester.matrix, cells.members(tester.matrix.cases));
    let skip = |why: String| {
        tester.progress.remark(format!("The groups of `{label}` are not compared in pairs, as {why}."));
        Ok(Vec::new())
    };
    if members.len() > MANY_GROUPS {
        return skip(format!("there are more than {MANY_GROUPS}"));
    }
    let weights = members.iter().map(|(_, cases)| matrix.weights(&matrix.settings(term, cases[0])));
    let Some(weights) = weights.collect::<Option<Vec<_>>>() else {
        return skip("their adjusted means need a combination of groups that no case has".into());
    };
    let mut pairs = Vec::new();
    for (first, second) in
        (0..members.len()).flat_map(|first| (first + 1..members.len()).map(move |second| (first, second)))
    {
        let groups = [first, second].map(|at| members[at].0.to_owned());
        let (contrast, stage) =
            (&weights[second] - &weights[first], format!("Comparing {}", groups.join(" and ")));
        let span = Span::of([&contrast].into_iter().chain(&matrix.space.span.0));
        let design = tester.design([&span.0[..1], &span.0[1..]], Some(cells));
        let p =
            design.map(|design| tester.test(&design, tester.scores, &stage)).transpose()?.map(|test| test.p);
        let design = two_groups(tester, cells, [&members[first].1, &members[second].1]);
        let disparity_p = design
            .map(|design| tester.test(&design, &widened(distances, &design), &stage))
            .transpose()?
            .map(|test| test.p);
        let distance = tester.combined(&contrast).norm_l2();
        pairs.push(Difference {
            groups,
            distance,
            p,
            p_corrected: p,
            disparity_p,
            disparity_p_corrected: disparity_p,
        });
    }
    holm(pairs.iter_mut().filter_map(|pair| pair.p_corrected.as_mut()).collect());
    holm(pairs.iter_mut().filter_map(|pair| pair.disparity_p_corrected.as_mut()).collect());
    Ok(pairs)
}

/// The `distances`, spread further about the mean of each of a design's groups. Those of a few subjects from their own
/// mean are alike by that alone, which would make the group's disparity look surer than it is.
fn widened(distances: &[Vec<f64>], design: &Design) -> Vec<Vec<f64>> {
    let mut widened = distances.to_vec();
    for units in &design.members {
        let (cases, count) =
            (Vec::from_iter(units.iter().flat_map(|&unit| &design.units[unit])), units.len() as f64);
        let (middle, factor) =
            (mean(cases.iter().map(|&&case| distances[case][0])), ((count - 1.0) / (count - 2.0)).sqrt());
        cases
            .into_iter()
            .for_each(|&case| widened[case][0] = middle + factor * (distances[case][0] - middle));
    }
    widened
}

/// The design of Levene's test between two of the `cells`, which have these `members`, if they are large enough.
fn two_groups(tester: &Tester, cells: &Groups, members: [&Vec<usize>; 2]) -> Option<Design> {
    let count = tester.scores.len();
    let mut two = Groups { of_case: vec![None; count], ..cells.clone() };
    members.into_iter().flatten().for_each(|&case| two.of_case[case] = cells.of_case[case]);
    let by = Variable { name: String::new(), values: Values::Groups(two) };
    let question = Question { subjects: tester.sampling.subjects.clone(), ..Question::new(by) };
    let design = Design::new(&question, &vec![String::new(); count], &[], &Silent).ok()?;
    design.members.iter().all(|units| units.len() >= FEWEST_SUBJECTS).then_some(design)
}
