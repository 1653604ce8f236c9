//! The tests of one trait: of the whole shape, at each point, of spread and of size.

use super::design::Design;
use super::frame::Frame;
use super::regression::Regression;
use super::resolution::{Bias, Coarseness};
use super::scorer::Response;
use super::spread::spread;
use super::{
    Contrast, Effect, Group, Groups, Map, Pair, Question, Ratio, SIGNIFICANCE, Shapes, Test, Values, Variable,
};
use crate::{Error, Progress, Result, Setting, Silent, message};

/// With more groups than this, pairs are many, slow to test and weak after correction.
const MOST_PAIRED: usize = 6;
/// Shapes that differ by less than this share of their radius differ by rounding.
pub(super) const ROUNDING: f64 = 1e-7;

/// Tests whether shape, each point, spread and size depend on a trait, by Freedman-Lane permutation.
///
/// Cases that lack a value are left out, and named in a note. The shapes and the subjects are taken as they are
/// given: [`Model::stats`](crate::Model::stats) also looks for replicates, and allows for pose and resolution.
///
/// # Errors
/// If the cases cannot answer the question: the trait is constant, a group has one subject, a covariate is
/// collinear with the trait, or the trait varies within only a few subjects.
pub fn test<const D: usize>(
    shapes: &Shapes<D>,
    question: &Question,
    progress: &dyn Progress,
) -> Result<Effect> {
    test_allowing_for(None, shapes, question, progress)
}

/// The same, with no more counted as an effect than what the cases' `coarseness` cannot explain.
#[inline(never)]
pub(super) fn test_allowing_for<const D: usize>(
    coarseness: Option<&Coarseness<D>>,
    shapes: &Shapes<D>,
    question: &Question,
    progress: &dyn Progress,
) -> Result<Effect> {
    question.draws()?;
    let design = Design::new(question, &shapes.ids, &shapes.sizes, progress)?;
    let frame = &Frame::new(shapes, question.map_fit);
    let bias = Bias::new(coarseness, shapes, &design, question.seed)?;
    let (shape, size, contrasts) = whole(frame, &bias, &design, question, progress)?;
    let map = map(frame, &bias, &design, question, &contrasts, progress)?;
    let (spread, groups, pairs) = match question.by.groups() {
        Some(all) => {
            let (spreads, spread) = spread(shapes, &bias, &design, question, progress)?;
            let group = |((&group, units), spread): ((&usize, &Vec<usize>), f64)| {
                let cases = units.iter().map(|&unit| design.units[unit].len()).sum();
                Group { name: all.names()[group].clone(), subjects: units.len(), cases, spread }
            };
            let groups: Vec<Group> =
                design.groups.iter().zip(&design.members).zip(spreads).map(group).collect();
            let question = Question { level: Some(design.level), ..question.clone() };
            let pairs = pairs(frame, coarseness, &question, all, &groups, progress)?;
            (spread, groups, pairs)
        }
        None => Default::default(),
    };
    Ok(Effect {
        ambiguous_poses: Vec::new(),
        by: question.by.name.clone(),
        cases: design.cases(),
        subjects: design.subjects(),
        subjects_from: question.subjects_from.clone(),
        confounders: Vec::from_iter(bias.cause),
        range: design.range(),
        level: design.level,
        covariates: design.covariates,
        groups,
        shape,
        spread,
        size,
        contrasts,
        map,
        pairs,
    })
}

/// The tests of the whole shape and of size, and what changes.
fn whole<const D: usize>(
    frame: &Frame<D>,
    bias: &Bias,
    design: &Design,
    question: &Question,
    progress: &dyn Progress,
) -> Result<(Test, Option<Test>, Vec<Contrast>)> {
    let shapes = frame.shapes;
    let (per_point, radius) = ((shapes.mean.points.len() as f64).sqrt().recip(), shapes.radius());
    let response =
        Response { bias: bias.of_shape(per_point.recip()), ..shapes.response("Testing the shape") };
    let fit = Regression::new(design, &response, question.draws()?, progress)?;
    let size =
        (question.by.values != Values::Size).then(|| size(shapes, bias, question, progress)).transpose()?;

    let contrast = |(column, vectors): (usize, &Vec<f64>)| {
        let length = |vector: &[f64]| vector.iter().map(|x| x * x).sum::<f64>().sqrt();
        let (distance, vectors) = (length(vectors) * per_point, frame.realigned(vectors));
        let displacements = match shapes.mean.is_bare() {
            true => vectors.chunks(D).map(length).collect(),
            false => frame.measured(vectors.clone()),
        };
        let margin = fit.confidence_radius().map(|margin| margin * per_point);
        let ratio = |size: &Regression| {
            let margin = size.margin(column);
            let [value, low, high] =
                [0.0, -margin, margin].map(|step| (size.effects[column][0] + step).exp2());
            Ratio { value, low, high }
        };
        Contrast {
            group: question.by.groups().map(|groups| groups.names()[design.groups[column + 1]].clone()),
            distance,
            distance_interval: margin.map(|margin| [(distance - margin).max(0.0), distance + margin]),
            procrustes_distance: distance / radius,
            size_ratio: size.as_ref().map(ratio),
            vectors,
            displacements,
        }
    };
    let contrasts = fit.effects.iter().enumerate().map(contrast).collect();
    Ok((fit.test(), size.as_ref().map(Regression::test), contrasts))
}

fn size<const D: usize>(
    shapes: &Shapes<D>,
    bias: &Bias,
    question: &Question,
    progress: &dyn Progress,
) -> Result<Regression> {
    let mut question = question.clone();
    question.covariates.retain(|covariate| !covariate.is_size());
    let design = Design::new(&question, &shapes.ids, &shapes.sizes, &Silent)?;
    let own = Variable { name: String::new(), values: Values::Size }.numbers(&shapes.sizes);
    let cases: Vec<Vec<f64>> = own.into_iter().map(Vec::from_iter).collect();
    let response = Response { bias: bias.of_size(), ..Response::whole("Testing the size", &cases, ROUNDING) };
    Regression::new(&design, &response, question.draws()?, progress)
}

fn map<const D: usize>(
    frame: &Frame<D>,
    bias: &Bias,
    design: &Design,
    question: &Question,
    contrasts: &[Contrast],
    progress: &dyn Progress,
) -> Result<Map> {
    let shapes = frame.shapes;
    let (mut cases, noise) = (frame.displacements(), ROUNDING * shapes.radius());
    let width = cases[0].len() / shapes.mean.points.len();
    // Scaling a point's values changes none of its tests, and widens its bound by as much.
    let sharpness = bias.sharpness(&shapes.mean);
    for own in &mut cases {
        own.iter_mut().enumerate().for_each(|(at, value)| *value /= sharpness[at / width]);
    }
    let response =
        Response { stage: "Testing each point", cases: &cases, width, noise, bias: bias.of_point() };
    let fit = Regression::new(design, &response, question.draws()?, progress)?;
    let points = 0..shapes.mean.points.len();
    let corrected: Vec<f64> = points.clone().map(|point| fit.corrected(point)).collect();
    let movement = |point: usize| contrasts.iter().map(|c| c.displacements[point].abs()).fold(0.0, f64::max);
    let p = corrected.iter().copied().fold(1.0, f64::min);
    let surest = points.clone().filter(|&point| corrected[point] == p);
    Ok(Map {
        fit: frame.fit,
        significant: corrected.iter().filter(|&&p| p <= SIGNIFICANCE).count(),
        p,
        cannot_be_told_from: fit.cannot_be_told_from,
        peak: surest.max_by(|&a, &b| movement(a).total_cmp(&movement(b))).unwrap_or(0),
        f: points.clone().map(|point| fit.classical_f(point)).collect(),
        uncorrected: points.map(|point| fit.uncorrected(point)).collect(),
        corrected,
    })
}

fn pairs<const D: usize>(
    frame: &Frame<D>,
    coarseness: Option<&Coarseness<D>>,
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
        let bias = Bias::new(coarseness, shapes, &design, question.seed)?;
        let (shape, size, mut contrasts) = whole(frame, &bias, &design, &question, progress)?;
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
pub(super) fn holm(mut all: Vec<&mut f64>) {
    all.sort_by(|a, b| a.total_cmp(b));
    let (count, mut least) = (all.len(), 0f64);
    for (rank, p) in all.into_iter().enumerate() {
        least = least.max(*p * (count - rank) as f64).min(1.0);
        *p = least;
    }
}
