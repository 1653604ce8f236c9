use std::fmt;

use serde::Serialize;
use shapefit::Morphometrics;
use shapefit::stats::{Departure, Effect};
use shapefit::training::Kind;

use super::{Study, classification, formula, tables, wording};

/// What the report says, for programs. It prints as the report's first lines.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The data's name.
    pub title: String,
    /// The results, in plain words.
    pub sentences: Vec<String>,
    /// The kind of model.
    pub model: Kind,
    /// 2 or 3.
    pub dimension: usize,
    /// How many cases were read.
    pub cases: usize,
    /// How many points each has in the model.
    pub points: usize,
    /// The unit of lengths, if it is known.
    pub unit: Option<&'static str>,
    /// What size is: `volume`, `area` or `centroid size`.
    pub size_measure: &'static str,
    /// Each mode's share of the model's variance.
    pub variance_shares: Vec<f64>,
    /// The ids of the outliers, worst first.
    pub outliers: Vec<String>,
    /// How many leading modes they were measured against.
    pub outlier_modes: usize,
    /// What a case must exceed to be one.
    pub outlier_limits: Departure,
    /// The tests, if there was a trait.
    pub test: Option<Finding>,
    /// The ids of the cases in which some landmarks were missing, and were estimated.
    pub estimated: Vec<String>,
    /// The other analyses that were asked for, without their shapes.
    #[serde(flatten)]
    pub morphometrics: Morphometrics,
    /// The seed of the permutations.
    pub seed: u64,
}

/// The tests of a trait.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// `groups`, or `regression` for a number.
    pub kind: &'static str,
    /// How many cases took part.
    pub cases: usize,
    /// The ids of the others.
    pub left_out: Vec<String>,
    /// The results.
    #[serde(flatten)]
    pub effect: Effect,
    /// Where the change is clearest, if it is significant anywhere.
    pub peak: Option<Peak>,
}

/// Of the points with the least corrected p, the one that moves most.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Peak {
    /// Its number, from one.
    pub point: usize,
    /// Where it lies on the mean shape.
    pub position: Vec<f64>,
    /// The group in which it moves most, or none for one unit of a number.
    pub group: Option<String>,
    /// How far it moves, for one unit if the trait is a number: outwards or, for bare landmarks, in any direction.
    pub displacement: f64,
    /// Its corrected p.
    pub p: f64,
}

impl Summary {
    pub(super) fn of<const D: usize>(study: &Study<D>, title: String) -> Self {
        let (ids, mean, outliers) = (study.ids(), study.cohort.shapes.mean(), &study.cohort.outliers);
        let finding = |effect: &Effect| {
            let point = effect.map.peak;
            let moves =
                effect.contrasts.iter().map(|contrast| (contrast.displacements[point], &contrast.group));
            let most =
                moves.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())).filter(|_| effect.map.significant > 0);
            let left_out = (0..ids.len()).filter(|case| effect.cases.binary_search(case).is_err());
            Finding {
                kind: if effect.groups.is_empty() { "regression" } else { "groups" },
                cases: effect.cases.len(),
                left_out: left_out.map(|case| ids[case].clone()).collect(),
                effect: effect.clone(),
                peak: most.map(|(displacement, group)| Peak {
                    point: point + 1,
                    position: mean.points[point].as_slice().to_vec(),
                    group: group.clone(),
                    displacement,
                    p: effect.map.corrected[point],
                }),
            }
        };
        let mut summary = Self {
            title,
            sentences: Vec::new(),
            model: study.model.encoder.kind(),
            dimension: D,
            cases: ids.len(),
            points: mean.points.len(),
            unit: study.unit,
            size_measure: study.size_name(),
            variance_shares: study.shares(),
            outliers: outliers.found().into_iter().map(|case| ids[case].clone()).collect(),
            outlier_modes: outliers.modes,
            outlier_limits: outliers.limits,
            test: study.effect().map(finding),
            estimated: ids
                .iter()
                .zip(&study.estimated)
                .filter(|own| !own.1.is_empty())
                .map(|own| own.0.clone())
                .collect(),
            morphometrics: study.morphometrics.without_shapes(),
            seed: study.seed,
        };
        summary.sentences = wording::sentences(study, &summary);
        summary
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.sentences.join("\n"))?;
        let Morphometrics { anova, symmetry, classification, .. } = &self.morphometrics;
        let pairs = self.test.as_ref().filter(|test| !test.effect.pairs.is_empty());
        let tables = [
            (
                "Each two groups, with p corrected for all the pairs",
                pairs.map(|test| tables::pairs(&test.effect, self.size_measure)),
            ),
            (
                "The terms, with sequential sums of squares",
                anova.as_ref().map(|own| formula::table(&own.table)),
            ),
            ("Individuals and sides", symmetry.as_ref().map(|own| formula::table(&own.table))),
            (
                "The groups that left-out cases were put in",
                classification.as_ref().map(classification::confusion),
            ),
        ];
        tables.iter().try_for_each(|(title, table)| {
            table.iter().try_for_each(|table| write!(out, "{title}:\n{table}"))
        })
    }
}
