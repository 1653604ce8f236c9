//! The tests of one trait: of the whole shape, at each point, and of size.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::design::Design;
use super::frame::Frame;
use super::regression::Regression;
use super::scorer::Response;
use super::{
    Contrast, Effect, Group, Groups, Map, Pair, Question, Ratio, SIGNIFICANCE, Shapes, Test, Values, Variable,
};
use crate::{Error, Progress, Result, Setting, Silent, message};

/// With more groups than this, pairs are many, slow to test and weak after correction.
const MOST_PAIRED: usize = 6;
/// From the fewest that can show p = 0.05.
const PERMUTATIONS: std::ops::RangeInclusive<usize> = 19..=1_000_000;
/// Shapes that differ by less than this share of their radius differ by rounding.
const ROUNDING: f64 = 1e-7;

/// Tests whether shape, each point, and size depend on a trait, by Freedman-Lane permutation.
///
/// Cases that lack a value are left out, and named in a note.
///
/// # Errors
/// If the cases cannot answer the question: the trait is constant, a group has one subject, a covariate is
/// collinear with the trait, or the trait varies within only a few subjects.
#[inline(never)]
pub fn test<const D: usize>(
    shapes: &Shapes<D>,
    question: &Question,
    progress: &dyn Progress,
) -> Result<Effect> {
    if !PERMUTATIONS.contains(&question.permutations) {
        let (least, most) = PERMUTATIONS.into_inner();
        return Err(Error::invalid(format!("there can be {least} to {most} permutations")));
    }
    let design = Design::new(question, &shapes.ids, &shapes.sizes, progress)?;
    let frame = &Frame::new(shapes, question.map_fit);
    let (shape, size, contrasts) = whole(frame, &design, question, progress)?;
    let map = map(frame, &design, question, &contrasts, progress)?;
    let groups = question.by.groups().map_or(Vec::new(), |all| {
        let group = |&group: &usize| {
            let units = design.units.iter().filter(|cases| all.of_case()[cases[0]] == Some(group));
            let name = all.names()[group].clone();
            Group { name, subjects: units.clone().count(), cases: units.map(Vec::len).sum() }
        };
        design.groups.iter().map(group).collect()
    });
    let pairs = match question.by.groups() {
        Some(all) => {
            pairs(frame, &Question { level: Some(design.level), ..question.clone() }, all, &groups, progress)?
        }
        None => Vec::new(),
    };
    let (by, cases, subjects) = (question.by.name.clone(), design.cases(), design.subjects());
    let Design { covariates, level, .. } = design;
    Ok(Effect { by, covariates, level, cases, subjects, groups, shape, size, contrasts, map, pairs })
}

impl Test {
    fn of(fit: &Regression) -> Self {
        let (share, null) = (fit.shares[0], &fit.maxima);
        Self {
            p: fit.corrected(share),
            f: fit.f(share),
            freedom: fit.freedom,
            r_squared: share,
            permutations: null.len() - 1,
            exact: fit.exact,
            // Arrangements that mirror each other tie, so it can be more than one over their number.
            least_p: fit
                .corrected(null.last().copied().filter(|&most| fit.exact && most > 0.0).unwrap_or(2.0)),
            null: null.iter().map(|&share| fit.f(share)).collect(),
        }
    }
}

/// The tests of the whole shape and of size, and what changes.
fn whole<const D: usize>(
    frame: &Frame<D>,
    design: &Design,
    question: &Question,
    progress: &dyn Progress,
) -> Result<(Test, Option<Test>, Vec<Contrast>)> {
    let shapes = frame.shapes;
    let (points, radius) = (shapes.mean.points.len(), shapes.radius());
    let response = Response {
        stage: "Testing the shape",
        cases: &shapes.coordinates,
        width: points * D,
        noise: ROUNDING * radius,
    };
    let fit = Regression::new(design, &response, question, progress)?;
    let size = (question.by.values != Values::Size).then(|| size(shapes, question, progress)).transpose()?;

    let contrast = |(column, vectors): (usize, &Vec<f64>)| {
        let distance = (vectors.iter().map(|x| x * x).sum::<f64>() / points as f64).sqrt();
        let vectors = frame.steadied(vectors);
        let displacements = match shapes.mean.is_bare() {
            true => vectors.chunks(D).map(|by| by.iter().map(|x| x * x).sum::<f64>().sqrt()).collect(),
            false => frame.measured(vectors.clone()),
        };
        Contrast {
            group: question.by.groups().map(|groups| groups.names()[design.groups[column + 1]].clone()),
            distance,
            procrustes_distance: distance / radius,
            size_ratio: size.as_ref().map(|size| ratio(size, column)),
            vectors,
            displacements,
        }
    };
    Ok((Test::of(&fit), size.as_ref().map(Test::of), fit.effects.iter().enumerate().map(contrast).collect()))
}

fn size<const D: usize>(
    shapes: &Shapes<D>,
    question: &Question,
    progress: &dyn Progress,
) -> Result<Regression> {
    let mut question = question.clone();
    question.covariates.retain(|covariate| !covariate.is_size());
    let design = Design::new(&question, &shapes.ids, &shapes.sizes, &Silent)?;
    let own = Variable { name: String::new(), values: Values::Size }.numbers(&shapes.sizes);
    let cases: Vec<Vec<f64>> = own.into_iter().map(Vec::from_iter).collect();
    let response = Response { stage: "Testing the size", cases: &cases, width: 1, noise: ROUNDING };
    Regression::new(&design, &response, &question, progress)
}

fn ratio(size: &Regression, column: usize) -> Ratio {
    let t = StudentsT::new(0.0, 1.0, size.freedom[1] as f64).expect("a design leaves a degree of freedom");
    let reach = t.inverse_cdf(1.0 - SIGNIFICANCE / 2.0) * size.errors[column];
    let [value, low, high] = [0.0, -reach, reach].map(|step| (size.effects[column][0] + step).exp2());
    Ratio { value, low, high }
}

fn map<const D: usize>(
    frame: &Frame<D>,
    design: &Design,
    question: &Question,
    contrasts: &[Contrast],
    progress: &dyn Progress,
) -> Result<Map> {
    let shapes = frame.shapes;
    let (cases, noise) = (frame.displacements(), ROUNDING * shapes.radius());
    let width = cases[0].len() / shapes.mean.points.len();
    let response = Response { stage: "Testing each point", cases: &cases, width, noise };
    let fit = Regression::new(design, &response, question, progress)?;
    let corrected: Vec<f64> = fit.shares.iter().map(|&share| fit.corrected(share)).collect();
    let points = 0..corrected.len();
    let reach = |point: usize| contrasts.iter().map(|c| c.displacements[point].abs()).fold(0.0, f64::max);
    let p = corrected.iter().copied().fold(1.0, f64::min);
    let surest = points.clone().filter(|&point| corrected[point] == p);
    Ok(Map {
        fit: frame.fit,
        significant: corrected.iter().filter(|&&p| p <= SIGNIFICANCE).count(),
        p,
        peak: surest.max_by(|&a, &b| reach(a).total_cmp(&reach(b))).unwrap_or(0),
        f: fit.shares.iter().map(|&share| fit.f(share)).collect(),
        uncorrected: points.map(|point| fit.p(point)).collect(),
        corrected,
    })
}

fn pairs<const D: usize>(
    frame: &Frame<D>,
    question: &Question,
    all: &Groups,
    groups: &[Group],
    progress: &dyn Progress,
) -> Result<Vec<Pair>> {
    let shapes = frame.shapes;
    if groups.len() > MOST_PAIRED {
        progress.remark(message!(
            "Pairs are not tested among more than {MOST_PAIRED} groups; pick some with ",
            Setting::Groups,
            "."
        ));
    }
    if !(3..=MOST_PAIRED).contains(&groups.len()) {
        return Ok(Vec::new());
    }
    let pair = |groups: [String; 2]| -> Result<Pair> {
        let mut question = question.clone();
        question.by.values = Values::Groups(all.only(&groups)?);
        let design = Design::new(&question, &shapes.ids, &shapes.sizes, &Silent)?;
        let (shape, size, mut contrasts) = whole(frame, &design, &question, progress)?;
        let (size, contrast) = (size.expect("the trait is not size"), contrasts.remove(0));
        Ok(Pair { groups, shape_p_corrected: shape.p, size_p_corrected: size.p, shape, size, contrast })
    };
    let mut pairs = Vec::new();
    for (at, first) in groups.iter().enumerate() {
        for names in groups[at + 1..].iter().map(|second| [first.name.clone(), second.name.clone()]) {
            match pair(names.clone()) {
                Ok(pair) => pairs.push(pair),
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                Err(cause) => progress.remark(message!(
                    "The pair ",
                    names.join(" and "),
                    " is not tested: ",
                    cause.message(),
                    "."
                )),
            }
        }
    }
    holm(pairs.iter_mut().map(|pair| &mut pair.shape_p_corrected).collect());
    holm(pairs.iter_mut().map(|pair| &mut pair.size_p_corrected).collect());
    Ok(pairs)
}

/// Corrects each p for them all (Holm 1979).
fn holm(mut all: Vec<&mut f64>) {
    all.sort_by(|a, b| a.total_cmp(b));
    let (count, mut least) = (all.len(), 0f64);
    for (rank, p) in all.into_iter().enumerate() {
        least = least.max(*p * (count - rank) as f64).min(1.0);
        *p = least;
    }
}
