//! Finds the subjects that a question does not name, so that replicates do not count as independent.

use std::collections::BTreeSet;

use faer::{Col, ColRef};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::case_fit::CaseFit;
use super::copies::{members, merge, near_copies, ranks};
use super::design::Design;
use super::{Groups, Question, Resolution, Shapes, SubjectSource};
use crate::parameters::parameters;
use crate::{Finding, Progress, Result, Setting, Silent, message};

parameters! {
    struct ReplicateParameters {
        /// More coordinates than this are projected at random onto so many, which keeps distances to about 5%.
        features: usize = 256,
        /// A column groups near-copies if it explains this share of the variance within the trait.
        near_copies: f64 = 0.8,
        /// With fewer values than this, a column is more likely a trait, such as a subtype, than a list of subjects.
        fewest_subjects: usize = 6,
        /// A column must group the cases better than all of this many permutations of it.
        permutations: usize = 199,
        /// Similar cases that are in several groups, and more than this many in one, are a kind of shape, such as a
        /// species with both sexes. That makes the groups no likelier to differ.
        most_in_mixed_set: usize = 6,
        /// A set in several groups counts only if this many sets within one group show that there are replicates.
        unmixed_sets: usize = 3,
        /// Shapes that are nearer than this share of their radius differ by the rounding of their files.
        rounding: f64 = 1e-5,
    }
}

/// The cases that take part in a test, as the search for replicates sees them.
struct Residuals {
    /// Their places among all the cases. Everything else is in this order.
    cases: Vec<usize>,
    /// What the trait and the covariates leave of their shapes.
    features: Vec<Vec<f64>>,
    /// The degrees of freedom of those.
    freedom: usize,
    /// Their groups or, for a number, zeros.
    groups: Vec<usize>,
    /// A label for each of the trait's values.
    values: Vec<usize>,
}

/// Joins the subjects of a `question` where one of the other `columns` groups cases that are not independent, and
/// where cases are near-copies. Notes what it joined.
///
/// # Errors
/// If the cases cannot answer the question.
#[inline(never)]
pub(crate) fn find_subjects<const D: usize>(
    shapes: &Shapes<D>,
    resolutions: Option<&[Resolution]>,
    columns: &[(String, Groups)],
    question: &mut Question,
    progress: &dyn Progress,
) -> Result<()> {
    let parameters = ReplicateParameters::default();
    // The test itself tells why a design fails, after the notes that lead up to it.
    let Ok(design) = Design::new(question, &shapes.ids, &shapes.sizes, &Silent) else { return Ok(()) };
    let residuals = Residuals::new(shapes, &design, question);
    let (cases, named) = (&residuals.cases, question.subjects.clone());
    let subject = |case: usize| named.as_ref().and_then(|named| named.of_case[case]);
    let mut labels = ranks(&Vec::from_iter((0..shapes.ids.len()).map(|case| subject(case).ok_or(case))));
    let mut join = |set: &[usize]| merge(&mut labels, &Vec::from_iter(set.iter().map(|&at| cases[at])));
    let (sources, are_named) = (question.subjects_from.len(), design.subjects() < cases.len());

    let judged =
        columns.iter().filter_map(|(name, column)| Some((name, residuals.judge(column, are_named)?)));
    if let Some((name, (sets, share))) = judged.max_by(|a, b| a.1.1.total_cmp(&b.1.1))
        && sets.iter().filter(|set| join(set)).count() > 0
    {
        question.subjects_from.push(SubjectSource::Column(name.clone()));
        let percent = 100.0 * share;
        progress.remark(message!(
            "Cases with one `{name}` are not independent: it explains {percent:.0}% of the variation in shape that \
             the trait leaves. They count as one subject (",
            Setting::Subject,
            " overrules this)."
        ));
    }

    let per_point = (shapes.mean.points.len() as f64).sqrt();
    let rounding = parameters.rounding * shapes.radius() * per_point;
    let mut steps = vec![0.0; cases.len()];
    if let Some(resolutions) = resolutions.filter(|_| !shapes.mean.is_bare()) {
        let (scales, area) = (shapes.scales(), shapes.mean.area());
        for (step, &case) in steps.iter_mut().zip(cases) {
            // One voxel more moves its largest face by its shortest edge.
            let [thin, thick] =
                resolutions[case].voxel_range::<D>().unwrap_or_default().map(|x| x * scales[case]);
            *step = thin * (thick * thin.powi(D as i32 - 2) / area).sqrt() * per_point;
        }
    }
    let mut copies = Vec::new();
    let sets = near_copies(&residuals.features, rounding, &steps);
    let by_group = |set: &[usize]| members(&Vec::from_iter(set.iter().map(|&at| residuals.groups[at])));
    let is_replicated = sets.iter().filter(|set| by_group(set).len() == 1).count() >= parameters.unmixed_sets;
    for set in &sets {
        let parts = by_group(set);
        let may_be_copies = |part: &&Vec<usize>| {
            parts.len() == 1 || (is_replicated && part.len() <= parameters.most_in_mixed_set)
        };
        for part in parts.iter().filter(may_be_copies) {
            let group = residuals.groups[set[part[0]]];
            let part = Vec::from_iter(part.iter().map(|&at| cases[set[at]]));
            // Most of a group, all alike, is a group that varies little.
            let joined = BTreeSet::from_iter(part.iter().map(|&case| labels[case]));
            let peers = Vec::from_iter((0..cases.len()).filter(|&at| residuals.groups[at] == group));
            let count = peers.iter().filter(|&&at| joined.contains(&labels[cases[at]])).count();
            if 2 * count <= peers.len() && merge(&mut labels, &part) {
                copies.extend(part);
            }
        }
    }
    if !copies.is_empty() {
        copies.sort_by_key(|&case| (labels[case], case));
        copies.dedup();
        question.subjects_from.push(SubjectSource::NearCopies);
        progress.note(&Finding::NearCopies.about(copies.into_iter().map(|case| &shapes.ids[case])));
    }
    if question.subjects_from.len() > sources {
        let name = |cases: &Vec<usize>| {
            named
                .as_ref()
                .and_then(|named| named.name_of(cases[0]))
                .unwrap_or(&shapes.ids[cases[0]])
                .to_owned()
        };
        let of_case = ranks(&labels).into_iter().map(Some).collect();
        question.subjects = Some(Groups { names: members(&labels).iter().map(name).collect(), of_case });
    }
    crate::checkpoint()
}

impl Residuals {
    fn new<const D: usize>(shapes: &Shapes<D>, design: &Design, question: &Question) -> Self {
        let (width, most) = (shapes.coordinates[0].len(), ReplicateParameters::default().features);
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let signs = Vec::from_iter((0..width).map(|_| if random.random() { 1.0 } else { -1.0 }));
        let project = |coordinates: &Vec<f64>| {
            let mut sums = vec![0.0; width.min(most)];
            coordinates
                .iter()
                .zip(&signs)
                .enumerate()
                .for_each(|(at, (x, sign))| sums[at % most] += x * sign);
            sums
        };
        let projected: Vec<Vec<f64>> = shapes.coordinates.par_iter().map(project).collect();
        let (fit, cases) = (CaseFit::new(design, &projected), design.cases());
        let mean_at = |at: usize| projected.iter().map(|own| own[at]).sum::<f64>() / projected.len() as f64;
        let mean = Vec::from_iter((0..width.min(most)).map(mean_at));
        let numbers = question.by.numbers(&shapes.sizes);
        let values = ranks(&Vec::from_iter(cases.iter().map(|&case| numbers[case].map(f64::to_bits))));
        // An unnamed trait stands for none. Taking it out would move copies apart.
        let residual = |&case: &usize| match question.by.name.is_empty() {
            true => Vec::from_iter(projected[case].iter().zip(&mean).map(|(own, mean)| own - mean)),
            false => fit.residual(case).iter().copied().collect(),
        };
        Self {
            features: cases.iter().map(residual).collect(),
            freedom: cases.len().saturating_sub(fit.space.rank()),
            groups: if design.groups.is_empty() { vec![0; cases.len()] } else { values.clone() },
            values,
            cases,
        }
    }

    /// If a `column` divides the trait's groups into subjects, those, and their intraclass correlation.
    ///
    /// It does if it groups near-copies. Unless subjects `are_named`, it also does if it is nested in the trait and
    /// groups cases that are more alike than chance allows, as litters are.
    fn judge(&self, column: &Groups, are_named: bool) -> Option<(Vec<Vec<usize>>, f64)> {
        let (parameters, count) = (ReplicateParameters::default(), self.cases.len());
        let cells = ranks(&Vec::from_iter(self.cases.iter().map(|&case| column.of_case[case].ok_or(case))));
        let is_nested =
            members(&cells).iter().all(|set| set.iter().all(|&at| self.values[at] == self.values[set[0]]));
        let sets = members(&ranks(&Vec::from_iter(cells.iter().zip(&self.groups))));
        if sets.len() == count {
            return None;
        }
        let total: f64 = self.features.iter().flatten().map(|x| x * x).sum();
        let within = |places: &[usize]| {
            let of_set = |set: &Vec<usize>| {
                let mut sum = Col::<f64>::zeros(self.features[0].len());
                set.iter().for_each(|&at| sum += ColRef::from_slice(&self.features[places[at]]));
                sum.squared_norm_l2() / set.len() as f64
            };
            total - sets.iter().map(of_set).sum::<f64>()
        };
        let mut places = Vec::from_iter(0..count);
        let observed = within(&places);
        let share = 1.0 - (observed / (count - sets.len()) as f64) / (total / self.freedom as f64);
        let (are_many, groups) = (sets.len() >= parameters.fewest_subjects, members(&self.groups));
        let is_candidate = match share >= parameters.near_copies {
            true => are_many || (is_nested && groups.len() > 1),
            false => are_many && is_nested && !are_named && share > 0.0,
        };
        let mut random = ChaCha8Rng::seed_from_u64(0);
        // Few cases have few permutations, and those that give the same sets again say nothing against them.
        let ties = if share >= parameters.near_copies { -1.0 } else { 1.0 } * super::scorer::TIE * total;
        let beats_chance = |_| {
            for group in &groups {
                let mut others = group.clone();
                others.shuffle(&mut random);
                group.iter().zip(others).for_each(|(&at, other)| places[at] = other);
            }
            within(&places) > observed + ties
        };
        (is_candidate && (0..parameters.permutations).all(beats_chance)).then_some((sets, share))
    }
}
