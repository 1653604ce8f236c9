//! The results in plain words.

use shapefit::stats::{
    Confounder, Effect, Level, Question, Ratio, SIGNIFICANCE, SubjectSource, Test, Values, Variable,
};
use shapefit::{Morphometrics, some_of};

use super::{Finding, Study, Summary, classification, formula, pls, symmetry};
use crate::text::{counted, listed, number};

/// The share of the variance by which a model's leading modes are counted.
const MOST_VARIANCE: f64 = 0.95;
/// The most groups that a sentence names.
const MOST_NAMED: usize = 6;
/// A group's name of no more letters than this is a code, which means nothing without its column.
const CODE_LETTERS: usize = 3;

/// A p to three figures, without the zeros at its end.
pub(super) fn p(p: f64) -> String {
    match number(p) {
        text if text.contains('e') => text,
        text => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A number with its sign, to two figures or more.
pub(super) fn signed(value: f64) -> String {
    let decimals = (1.0 - value.abs().log10().floor()).clamp(0.0, 8.0) as usize;
    format!("{value:+.decimals$}").replace('-', "−")
}

/// A factor as a change, such as "+12.0%".
pub(super) fn change(factor: f64) -> String {
    format!("{}{}%", if factor < 1.0 { '−' } else { '+' }, number(100.0 * (factor - 1.0).abs()))
}

pub(super) fn interval(ratio: Ratio) -> String {
    format!("{} to {}", change(ratio.low), change(ratio.high))
}

/// What a contrast is multiplied by to be shown: the observed range of a number, of which one unit may be far
/// more than there was.
pub(super) fn span(effect: &Effect) -> f64 {
    effect.range.map_or(1.0, |[low, high]| high - low)
}

/// A contrast's factor of size, over that span.
pub(super) fn over_span(effect: &Effect, Ratio { value, low, high }: Ratio) -> Ratio {
    let [value, low, high] = [value, low, high].map(|factor| factor.powf(span(effect)));
    Ratio { value, low, high }
}

/// What a contrast is a change over: a `group` against the first, or the observed range of a number.
pub(super) fn when<const D: usize>(study: &Study<D>, group: Option<&str>) -> String {
    let (question, effect) = study.tested.as_ref().expect("a contrast comes from a test");
    let Some(range) = effect.range else {
        return format!(
            "in group “{}”, compared with “{}”",
            group.unwrap_or_default(),
            effect.groups[0].name
        );
    };
    let is_size = question.by.values == Values::Size;
    let [low, high] =
        range.map(|end| if is_size { end.exp2() } else { end }).map(|end| exactly(end, range, is_size));
    let within = if effect.level == Level::Within { ", its widest range within a subject" } else { "" };
    format!("as {} goes from {low} to {high}{within}", trait_name(study, question))
}

/// One end of a `range`, with the decimals that tell it from the other.
fn exactly(end: f64, [low, high]: [f64; 2], is_size: bool) -> String {
    if is_size {
        return number(end);
    }
    let decimals = (2.0 - (high - low).log10().floor()).max(0.0) as usize;
    let text = format!("{end:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// The trait's name or, for the cases' own size, what that is.
pub(super) fn trait_name<'a, const D: usize>(study: &Study<D>, question: &'a Question) -> &'a str {
    variable_name(study, &question.by)
}

fn variable_name<'a, const D: usize>(study: &Study<D>, variable: &'a Variable) -> &'a str {
    if variable.values == Values::Size { study.size_name() } else { &variable.name }
}

pub(super) fn confounder(confounder: Confounder) -> &'static str {
    match confounder {
        Confounder::Pose => "pose",
        Confounder::VoxelSize => "voxel size",
        Confounder::MeshResolution => "mesh resolution",
        Confounder::PointDensity => "point density",
    }
}

pub(super) fn sentences<const D: usize>(study: &Study<D>, summary: &Summary) -> Vec<String> {
    let mut sentences = Vec::new();
    match study.tested.as_ref().zip(summary.test.as_ref()) {
        Some(((question, effect), finding)) if effect.shape.least_p <= SIGNIFICANCE => {
            sentences.extend([shape(study, question, effect), map(study, question, finding)]);
            sentences.extend(effect.spread.as_ref().map(|test| spread(study, question, effect, test)));
            sentences.extend(effect.size.as_ref().map(|test| size(study, question, effect, test)));
            sentences.extend(effect.confounders.iter().filter_map(|&cause| allowance(effect, cause)));
            sentences.extend(ambiguous_poses(effect));
        }
        Some(((_, Effect { shape, subjects, by, .. }), _)) => sentences.push(format!(
            "There are too few distinct permutations to show an effect of {by}: {} give {}, so p cannot fall \
             below {}. For the shape it is {}.",
            counted(*subjects, "subject"),
            shape.permutations + 1,
            p(shape.least_p),
            p(shape.p),
        )),
        None => sentences.push(scree(&study.shares())),
    }
    sentences.extend(study.effect().and_then(subjects));
    let Morphometrics { anova, symmetry, classification, pls, .. } = study.morphometrics;
    sentences.extend(anova.iter().flat_map(formula::sentences));
    sentences.extend(symmetry.iter().flat_map(|own| symmetry::sentences(study, own)));
    sentences.extend(classification.as_ref().map(classification::sentence));
    sentences.extend(pls.as_ref().map(pls::sentence));
    if !summary.estimated.is_empty() {
        let (count, ids) = (counted(summary.estimated.len(), "case"), some_of(&summary.estimated));
        sentences.push(format!("Missing landmarks were estimated in {count}: {ids}."));
    }
    let kept = if summary.test.is_some() || *study.morphometrics != Morphometrics::default() {
        " No case is left out for that."
    } else {
        ""
    };
    sentences.push(match summary.outliers.len() {
        0 => format!("There is no outlier among the {}.", counted(summary.cases, "case")),
        1 => format!("One case is an outlier, and worth a look: {}.{kept}", summary.outliers[0]),
        count => {
            format!("{count} cases are outliers, and worth a look: {}.{kept}", some_of(&summary.outliers))
        }
    });
    sentences
}

/// How a model's variance is spread over its modes, given each one's share of it.
pub fn scree(shares: &[f64]) -> String {
    let Some(first) = shares.first() else { return "The model has no modes.".to_owned() };
    let held = |modes: usize| shares[..modes].iter().sum::<f64>();
    let leading = match (1..=shares.len()).find(|&modes| held(modes) >= MOST_VARIANCE) {
        Some(1) => String::new(),
        Some(modes) => format!(", and it takes {modes} to reach {:.0}%", 100.0 * MOST_VARIANCE),
        None if shares.len() == 1 => String::new(),
        None => format!(", and the {} that are kept hold {}", shares.len(), percent(held(shares.len()))),
    };
    format!("The model's first mode holds {} of its variance{leading}.", percent(*first))
}

/// Such as "Volume differs between a and b", or that it does not significantly, with the p.
fn claim<const D: usize>(study: &Study<D>, subject: &str, test: &Test, covariates: &[&Variable]) -> String {
    let (question, effect) = study.tested.as_ref().expect("a claim comes from a test");
    let (by, names) = (trait_name(study, question), || effect.groups.iter().map(|group| &group.name));
    if let Some(cause) = test.cannot_be_told_from {
        return format!("{subject}: {} (allowing for that, p = {}).", undecided(by, cause), p(test.p));
    }
    let (verb, mut object) = match effect.groups.len() {
        0 => ("change", format!("with {by}")),
        2..=MOST_NAMED if names().all(|name| name.chars().count() > CODE_LETTERS) => {
            ("differ", format!("between {}", listed(names())))
        }
        2..=MOST_NAMED => ("differ", format!("between {by} {}", listed(names()))),
        count => ("differ", format!("between the {count} groups of {by}")),
    };
    if effect.level == Level::Within {
        object += " within subjects";
    }
    if !covariates.is_empty() {
        object +=
            &format!(", adjusted for {}", listed(covariates.iter().map(|own| variable_name(study, own))));
    }
    let least = match test.p <= test.least_p {
        true => format!(
            ", the least that {} can show",
            counted(test.permutations + usize::from(test.exact), "permutation")
        ),
        false => String::new(),
    };
    match test.p <= SIGNIFICANCE {
        true => format!("{subject} {verb}s {object} (p = {}{least}).", p(test.p)),
        false => format!("{subject} is not shown to {verb} {object} (p = {}).", p(test.p)),
    }
}

fn undecided(by: &str, cause: Confounder) -> String {
    format!("an effect of {by} cannot be told from {}", confounder(cause))
}

/// The covariates that were adjusted for.
fn adjusted<'a>(question: &'a Question, effect: &Effect) -> Vec<&'a Variable> {
    question.covariates.iter().filter(|covariate| effect.covariates.contains(&covariate.name)).collect()
}

pub(super) fn length<const D: usize>(study: &Study<D>, length: f64) -> String {
    format!("{} {}", number(length.abs()), study.unit.unwrap_or("units"))
}

fn shape<const D: usize>(study: &Study<D>, question: &Question, effect: &Effect) -> String {
    let claim = claim(study, "Shape as a whole", &effect.shape, &adjusted(question, effect));
    let rest = if effect.covariates.is_empty() && effect.level == Level::Between { "" } else { "remaining " };
    let distance = match &effect.contrasts[..] {
        [only] => {
            let distance = length(study, only.distance * span(effect));
            let interval = only.distance_interval.map(|ends| ends.map(|end| number(end * span(effect))));
            let interval =
                interval.map_or(String::new(), |[low, high]| format!(" (95% interval {low} to {high})"));
            match only.group {
                Some(_) => format!(", and the mean shapes lie {distance} apart{interval}"),
                None => format!(", and the points move by {distance}{interval} {}", when(study, None)),
            }
        }
        _ => String::new(),
    };
    let (by, share) = (trait_name(study, question), percent(effect.shape.r_squared));
    format!("{claim} In this sample, {by} accounts for {share} of the {rest}variation in shape{distance}.")
}

fn map<const D: usize>(
    study: &Study<D>,
    question: &Question,
    Finding { effect, peak, .. }: &Finding,
) -> String {
    let (noun, count) = (if study.is_bare() { "landmark" } else { "point" }, effect.map.f.len());
    let Some(peak) = peak else {
        let least = p(effect.map.p);
        return match effect.map.cannot_be_told_from {
            Some(cause) => {
                let undecided = undecided(trait_name(study, question), cause);
                format!("At single {noun}s: {undecided} (allowing for that, p = {least}).")
            }
            None => format!("No single {noun} stands out after correction for all {count} (p = {least})."),
        };
    };
    let way = match (study.is_bare(), peak.displacement > 0.0) {
        (true, _) => "away",
        (_, true) => "further out",
        (_, false) => "further in",
    };
    format!(
        "The change is significant at {} of the {count} {noun}s, after correction for them all. It is clearest at \
         {noun} {}, which {} {} {way} {}.",
        effect.map.significant,
        peak.point,
        if peak.group.is_some() { "lies" } else { "moves" },
        length(study, peak.displacement * span(effect)),
        when(study, peak.group.as_deref()),
    )
}

fn spread<const D: usize>(study: &Study<D>, question: &Question, effect: &Effect, test: &Test) -> String {
    let mut groups = Vec::from_iter(&effect.groups);
    groups.sort_by(|a, b| a.spread.total_cmp(&b.spread));
    let [least, most] = [groups[0], groups[groups.len() - 1]]
        .map(|group| format!("{} in “{}”", length(study, group.spread), group.name));
    let (from, to) = if groups.len() == 2 { ("", "and") } else { ("from ", "to") };
    let claim = claim(study, "The spread of the shapes", test, &adjusted(question, effect));
    format!("{claim} The distance of a case from its group's mean is typically {from}{least} {to} {most}.")
}

fn size<const D: usize>(study: &Study<D>, question: &Question, effect: &Effect, test: &Test) -> String {
    let mut covariates = adjusted(question, effect);
    covariates.retain(|covariate| !covariate.is_size());
    let claim = claim(study, &capitalised(study.size_name()), test, &covariates);
    let [only] = &effect.contrasts[..] else { return claim };
    let Some(ratio) = only.size_ratio.map(|ratio| over_span(effect, ratio)) else { return claim };
    let when = when(study, only.group.as_deref());
    format!("{claim} It changes by {} (95% interval {}) {when}.", change(ratio.value), interval(ratio))
}

pub(super) fn capitalised(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..]
}

/// What was done about a confounder and, where it overturned a result, what would settle the question.
fn allowance(effect: &Effect, cause: Confounder) -> Option<String> {
    let pairs = effect.pairs.iter().flat_map(|pair| [&pair.shape, &pair.size]);
    let tests = [&effect.shape].into_iter().chain(&effect.spread).chain(&effect.size).chain(pairs);
    let mut causes = tests.map(|test| test.cannot_be_told_from).chain([effect.map.cannot_be_told_from]);
    let has_overturned = causes.any(|own| own == Some(cause));
    match (cause, has_overturned) {
        (Confounder::Pose, false) => {
            Some("The shapes do not fix their own orientation, so each was turned to fit best.".to_owned())
        }
        (Confounder::Pose, true) => Some(
            "The shapes do not fix their own orientation, and what shows in the poses that they came in is gone once \
             each is turned to fit best. A few landmarks on each case would settle it."
                .to_owned(),
        ),
        (_, true) => Some(format!(
            "The cases' {} goes with {}, and alone could explain what was measured. Segment or mesh all of them at \
             one resolution, the coarsest, to settle it.",
            confounder(cause),
            effect.by
        )),
        (_, false) => None,
    }
}

/// What follows from poses that the shapes leave open.
fn ambiguous_poses(effect: &Effect) -> Option<String> {
    let consequence = match effect.shape.p <= SIGNIFICANCE {
        true => "the map may show the change in the wrong place",
        false => "this is no evidence that the shapes are alike",
    };
    (!effect.ambiguous_poses.is_empty()).then(|| {
        let (count, ids) = (counted(effect.ambiguous_poses.len(), "case"), some_of(&effect.ambiguous_poses));
        format!("The pose of {count} is ambiguous ({ids}), so {consequence}. A few landmarks on each would settle it.")
    })
}

/// How the cases were found to belong to fewer subjects, if they do.
fn subjects(effect: &Effect) -> Option<String> {
    let source = |source: &SubjectSource| match source {
        SubjectSource::Column(name) => format!("by the column “{name}”"),
        SubjectSource::NearCopies => "as some are near-copies of each other".to_owned(),
    };
    let (cases, subjects) = (effect.cases.len(), counted(effect.subjects, "subject"));
    (effect.subjects < cases && !effect.subjects_from.is_empty()).then(|| {
        format!("The {cases} cases count as {subjects}, {}.", listed(effect.subjects_from.iter().map(source)))
    })
}
