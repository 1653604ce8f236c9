//! The Procrustes ANOVA of individuals and sides (Klingenberg and McIntyre 1998), and the two components of shape.

use faer::{Col, ColRef};
use serde::Serialize;

use super::fit::mean_of;
use super::permutations::{Draws, Permutation, Permutations, runs};
use super::subjects::complete_cases;
use super::tangent::Tangent;
use super::{
    AnovaRow, Configurations, Contrast, Groups, Level, Map, MirrorImages, Question, Sampling, Shapes, Values,
    Variable,
};
use crate::words::{counted, some_of};
use crate::{Error, Progress, Result, Setting, message};

/// With fewer, the individuals' differences from their own mean mirror each other.
const FEWEST_INDIVIDUALS: usize = 3;

/// How a structure is symmetric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SymmetryKind {
    /// It has a left and a right half, as a skull has.
    Object,
    /// There is one on each side, as with wings.
    Matching,
}

/// How the sides differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Symmetry {
    /// Of one object, or of matching sides.
    pub kind: SymmetryKind,
    /// What is compared: the second side is measured from the first.
    pub sides: [String; 2],
    /// The individual, the side, their interaction and, with replicates, the error.
    pub table: Vec<AnovaRow>,
    /// The mean difference between the sides: the directional asymmetry.
    pub directional: Contrast,
    /// Its test at each point.
    pub map: Map,
    /// The asymmetry of each.
    #[serde(skip)]
    pub individuals: Vec<Individual>,
    /// The coordinates of the symmetric mean.
    #[serde(skip)]
    pub mean: Vec<f64>,
    /// The mean of the two sides, at their own size: for each case of one object, or each individual with two.
    #[serde(skip)]
    pub symmetric: Configurations,
    /// Half of their difference, added to the symmetric mean.
    #[serde(skip)]
    pub asymmetric: Configurations,
}

impl Symmetry {
    pub(crate) fn without_shapes(&self) -> Self {
        Self {
            kind: self.kind,
            sides: self.sides.clone(),
            table: self.table.clone(),
            directional: self.directional.clone(),
            map: self.map.clone(),
            individuals: self.individuals.clone(),
            mean: Vec::new(),
            symmetric: Configurations::default(),
            asymmetric: Configurations::default(),
        }
    }
}

/// The asymmetry of one individual, as Procrustes distances.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Individual {
    /// Its subject's name, or its case's.
    pub name: String,
    /// The places of its cases.
    #[serde(skip)]
    pub cases: Vec<usize>,
    /// Between its sides.
    pub total: f64,
    /// The same, once the directional asymmetry is taken out.
    pub fluctuating: f64,
}

/// An individual's name, and its rows on each side.
type Sides = (String, [Vec<usize>; 2]);

fn name_of(sampling: &Sampling, ids: &[String], case: usize) -> String {
    sampling.subjects.as_ref().and_then(|subjects| subjects.name_of(case)).unwrap_or(&ids[case]).to_owned()
}

/// The symmetry of one object. The cases of one subject are its replicates.
///
/// # Errors
/// If there are fewer than three subjects.
pub fn object_symmetry<const D: usize>(
    MirrorImages { shapes, dimensions }: &MirrorImages<D>,
    sampling: &Sampling,
    progress: &dyn Progress,
) -> Result<Symmetry> {
    let count = shapes.ids.len() / 2;
    let sides = |cases: Vec<usize>| {
        (name_of(sampling, &shapes.ids, cases[0]), [cases.iter().map(|case| case + count).collect(), cases])
    };
    let individuals =
        Vec::from_iter(sampling.by_subject(&Vec::from_iter(0..count), count)?.into_iter().map(sides));
    let each =
        Vec::from_iter((0..count).map(|case| (shapes.ids[case].clone(), [vec![case + count], vec![case]])));
    let sides = ["mirror image", "specimen"].map(String::from);
    Study { shapes, kind: SymmetryKind::Object, individuals, dimensions: *dimensions }
        .run(sides, &each, sampling, progress)
}

/// The symmetry of two matching objects, of which one `side` has been reflected. A subject's cases of one side are
/// replicates. Subjects that lack a side are left out, and named in a note.
///
/// # Errors
/// Unless there are two sides, and three subjects with both.
pub fn matching_symmetry<const D: usize>(
    shapes: &Shapes<D>,
    side: &Variable,
    sampling: &Sampling,
    progress: &dyn Progress,
) -> Result<Symmetry> {
    let cases = complete_cases([side], &shapes.ids, &shapes.sizes, progress)?;
    let Some((groups, [first, second])) = side.groups().and_then(|own| Some((own, own.names().as_array()?)))
    else {
        let found = side.groups().map_or("numbers".into(), |groups| some_of(groups.names()));
        let cause = format!(" needs two sides in `{}`, which has {found}", side.name);
        return Err(Error::Invalid(message!(Setting::Symmetry, cause)));
    };
    let sides = |cases: Vec<usize>| -> Sides {
        let on =
            |side: usize| cases.iter().copied().filter(|&case| groups.of_case[case] == Some(side)).collect();
        (name_of(sampling, &shapes.ids, cases[0]), [0, 1].map(on))
    };
    let all = sampling.by_subject(&cases, shapes.ids.len())?.into_iter().map(sides);
    let (individuals, lacking): (Vec<_>, Vec<_>) =
        all.partition(|own| own.1.iter().all(|rows| !rows.is_empty()));
    if individuals.is_empty() {
        let cause =
            " finds no subject with both sides; say whose each case is in a column `subject`, or with ";
        return Err(Error::Invalid(message!(Setting::Symmetry, cause, Setting::Subject)));
    } else if !lacking.is_empty() {
        let (count, names) =
            (counted(lacking.len(), "subject", "subjects"), some_of(lacking.iter().map(|own| &own.0)));
        progress.remark(format!("The analysis of symmetry leaves out {count} with only one side: {names}."));
    }
    let study =
        Study { shapes, kind: SymmetryKind::Matching, individuals: individuals.clone(), dimensions: 1.0 };
    study.run([first.clone(), second.clone()], &individuals, sampling, progress)
}

struct Study<'a, const D: usize> {
    shapes: &'a Shapes<D>,
    kind: SymmetryKind,
    individuals: Vec<Sides>,
    /// As in [`MirrorImages`].
    dimensions: f64,
}

/// What the difference of the means of two sides counts for: one over its variance.
fn weight([first, second]: &[Vec<usize>; 2]) -> f64 {
    (first.len() * second.len()) as f64 / (first.len() + second.len()) as f64
}

fn values(column: Col<f64>) -> Vec<f64> {
    column.iter().copied().collect()
}

impl<const D: usize> Study<'_, D> {
    /// `each` are the rows of the two components.
    #[inline(never)]
    fn run(
        &self,
        sides: [String; 2],
        each: &[Sides],
        sampling: &Sampling,
        progress: &dyn Progress,
    ) -> Result<Symmetry> {
        let (count, draws) = (self.individuals.len(), sampling.draws()?);
        if count < FEWEST_INDIVIDUALS {
            return Err(Error::Invalid(message!(
                Setting::Symmetry,
                " needs at least {FEWEST_INDIVIDUALS} subjects"
            )));
        }
        let scores = Tangent::new(self.shapes).scores()?;
        let means = Vec::from_iter(self.rows().map(|rows| rows.each_ref().map(|own| mean_of(own, &scores))));
        let differences = Vec::from_iter(means.iter().map(|[first, second]| second - first));
        let (weights, zero) = (Vec::from_iter(self.rows().map(weight)), Col::<f64>::zeros(scores[0].len()));
        let all = weights.iter().sum::<f64>();
        let directional =
            differences.iter().zip(&weights).fold(zero, |sum, (own, &weight)| sum + own * weight) / all;
        let individuals =
            Vec::from_iter(self.individuals.iter().zip(&differences).map(|((name, rows), own)| Individual {
                name: name.clone(),
                cases: if self.kind == SymmetryKind::Object { rows[1].clone() } else { rows.concat() },
                total: own.norm_l2(),
                fluctuating: (own - &directional).norm_l2(),
            }));

        let scatter = |rows: &Vec<usize>| {
            let mean = mean_of(rows, &scores);
            rows.iter().map(|&row| (ColRef::from_slice(&scores[row]) - &mean).squared_norm_l2()).sum::<f64>()
        };
        let every = Vec::from_iter(self.rows().flatten().flatten().copied());
        let (total, within) = (scatter(&every), self.rows().map(|rows| scatter(&rows.concat())).sum::<f64>());
        let fluctuating =
            individuals.iter().zip(&weights).map(|(own, weight)| weight * own.fluctuating.powi(2)).sum();
        let interaction = AnovaRow::new("individual:side", count - 1, fluctuating, total);
        let error =
            AnovaRow::new("error", every.len() - 2 * count, self.rows().flatten().map(scatter).sum(), total);
        let individual = AnovaRow::new("individual", count - 1, total - within, total).against(&interaction);
        let side = AnovaRow::new("side", 1, all * directional.squared_norm_l2(), total).against(&interaction);

        let (cells, question) = self.cells(sides.clone(), draws)?;
        let mut effect = super::test(&cells, &question, progress)?;
        let mut table = vec![
            AnovaRow { p: Some(self.p_of_individuals(&means, draws, progress)?), ..individual },
            AnovaRow { p: Some(effect.shape.p), ..side },
        ];
        match error.df {
            0 => table.push(interaction),
            _ => {
                let p = Some(self.p_of_interaction(&scores, &directional, draws, progress)?);
                table.extend([AnovaRow { p, ..interaction.against(&error) }, error]);
            }
        }
        let mean = super::cohort::flattened(&cells.mean.points);
        let [symmetric, asymmetric] = self.components(each, &mean);
        let mut directional = effect.contrasts.remove(0);
        directional.size_ratio.take_if(|_| self.kind == SymmetryKind::Object);
        Ok(Symmetry {
            kind: self.kind,
            sides,
            table,
            directional,
            map: effect.map,
            individuals,
            mean,
            symmetric,
            asymmetric,
        })
    }

    fn rows(&self) -> impl Iterator<Item = &[Vec<usize>; 2]> {
        self.individuals.iter().map(|own| &own.1)
    }

    /// The mean of each side of each individual, and the question whether those differ.
    fn cells(&self, sides: [String; 2], draws: Draws) -> Result<(Shapes<D>, Question)> {
        let (shapes, cells) = (self.shapes, Vec::from_iter(self.rows().flatten()));
        let size =
            |rows: &&Vec<usize>| super::columns::mean(rows.iter().map(|&row| shapes.sizes[row].ln())).exp();
        let means = Shapes::new(
            &shapes.mean,
            cells.iter().map(|rows| shapes.ids[rows[0]].clone()).collect(),
            cells.iter().map(|rows| values(mean_of(rows, &shapes.coordinates))).collect(),
            cells.iter().map(size).collect(),
        )?;
        let groups = |names, of: fn(usize) -> usize| Groups {
            names,
            of_case: (0..cells.len()).map(|at| Some(of(at))).collect(),
        };
        let by = Variable { name: "side".into(), values: Values::Groups(groups(sides.into(), |at| at % 2)) };
        let subjects = Some(groups(self.individuals.iter().map(|own| own.0.clone()).collect(), |at| at / 2));
        let (level, permutations, seed) = (Some(Level::Within), draws.count, draws.seed);
        Ok((means, Question { subjects, level, permutations, seed, ..Question::new(by) }))
    }

    /// Whether individuals differ by more than their own sides do. If not, an individual's symmetric component is as
    /// likely to lie nearer to the mean as its asymmetric one, for each dimension.
    fn p_of_individuals(
        &self,
        means: &[[Col<f64>; 2]],
        draws: Draws,
        progress: &dyn Progress,
    ) -> Result<f64> {
        let zero = Col::<f64>::zeros(means[0][0].nrows());
        let middle = [0, 1]
            .map(|side| means.iter().fold(zero.clone(), |sum, own| sum + &own[side]) / means.len() as f64);
        let excess = |own: &[Col<f64>; 2]| {
            let [first, second] = [0, 1].map(|side| &own[side] - &middle[side]);
            (&first + &second).squared_norm_l2() - self.dimensions * (first - second).squared_norm_l2()
        };
        let excesses = Vec::from_iter(means.iter().map(excess));
        let scale = excesses.iter().map(|own| own.abs()).sum::<f64>().max(f64::MIN_POSITIVE);
        let sum =
            |rows: &Permutation| rows.iter().map(|&(row, sign)| sign * excesses[row]).sum::<f64>() / scale;
        let singly = runs(means.iter().map(|_| 1));
        Permutations::new(&singly, true, |_| Vec::new(), draws).p(&sum, "Testing the individuals", progress)
    }

    /// Whether there is more fluctuating asymmetry than error. If not, the asymmetries of one object's cases can be
    /// exchanged between individuals, and an individual's matching cases between its sides.
    fn p_of_interaction(
        &self,
        scores: &[Vec<f64>],
        directional: &Col<f64>,
        draws: Draws,
        progress: &dyn Progress,
    ) -> Result<f64> {
        // Each row of the design adds to one individual's difference, with a factor.
        let (mut units, mut design, row) =
            (Vec::new(), Vec::new(), |at: usize| ColRef::from_slice(&scores[at]));
        for (individual, rows @ [first, second]) in self.rows().enumerate() {
            if self.kind == SymmetryKind::Object {
                units.extend(
                    first
                        .iter()
                        .zip(second)
                        .map(|(&a, &b)| values((row(b) - row(a) - directional) / 2f64.sqrt())),
                );
                design.extend(first.iter().map(|_| (individual, 2f64.sqrt() / first.len() as f64)));
                continue;
            }
            let share = second.len() as f64 / (first.len() + second.len()) as f64;
            let middle = mean_of(&rows.concat(), scores) - directional * share;
            for (own, side) in rows.iter().zip([0.0, 1.0]) {
                units.extend(own.iter().map(|&at| values(row(at) - &middle - directional * side)));
                design.extend(own.iter().map(|_| (individual, (2.0 * side - 1.0) / own.len() as f64)));
            }
        }
        let (weights, width) = (Vec::from_iter(self.rows().map(weight)), scores[0].len());
        let total = units.iter().flatten().map(|x| x * x).sum::<f64>().max(f64::MIN_POSITIVE);
        let share = |rows: &Permutation| {
            let (mut differences, mut sum) = (vec![0.0; weights.len() * width], vec![0.0; width]);
            for (own, &(row, _)) in units.iter().zip(rows) {
                let (individual, factor) = design[row];
                differences[individual * width..].iter_mut().zip(own).for_each(|(sum, x)| *sum += factor * x);
            }
            let mut squares = 0.0;
            for (own, weight) in differences.chunks(width).zip(&weights) {
                sum.iter_mut().zip(own).for_each(|(sum, x)| *sum += weight * x);
                squares += weight * ColRef::from_slice(own).squared_norm_l2();
            }
            let side = ColRef::from_slice(&sum).squared_norm_l2() / weights.iter().sum::<f64>();
            (squares - side) / (total - side)
        };
        let blocks = match self.kind {
            SymmetryKind::Object => runs([units.len()].into_iter()),
            SymmetryKind::Matching => runs(self.rows().map(|[first, second]| first.len() + second.len())),
        };
        let row = |at: usize| vec![design[at].0 as f64, design[at].1];
        Permutations::new(&blocks, false, row, draws).p(&share, "Testing the fluctuating asymmetry", progress)
    }

    fn components(&self, each: &[Sides], mean: &[f64]) -> [Configurations; 2] {
        let scales = self.shapes.scales();
        let of = |(_, rows): &Sides| {
            let [first, second] = rows.each_ref().map(|own| mean_of(own, &self.shapes.coordinates) / 2.0);
            let scale = super::columns::mean(rows.concat().into_iter().map(|row| scales[row]));
            (values((&first + &second) / scale), values(second - first + ColRef::from_slice(mean)))
        };
        let (symmetric, asymmetric) = each.iter().map(of).unzip();
        let ids = Vec::from_iter(each.iter().map(|own| own.0.clone()));
        [symmetric, asymmetric].map(|coordinates| Configurations { ids: ids.clone(), coordinates })
    }
}
