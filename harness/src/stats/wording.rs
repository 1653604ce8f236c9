//! The results in plain words.

use shapefit::some_of;
use shapefit::stats::{Effect, Level, Question, Ratio, SIGNIFICANCE, Test, Values};

use super::{Finding, Study, Summary};
use crate::text::{counted, listed, number};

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

/// A factor as a change, such as "+12.0%".
pub(super) fn change(factor: f64) -> String {
    format!("{}{}%", if factor < 1.0 { '−' } else { '+' }, number(100.0 * (factor - 1.0).abs()))
}

pub(super) fn interval(ratio: Ratio) -> String {
    format!("{} to {}", change(ratio.low), change(ratio.high))
}

/// What a contrast is a change over: the way to a `group`, or one unit of a number.
pub(super) fn when(question: &Question, effect: &Effect, group: Option<&str>) -> String {
    match (group, &question.by.values) {
        (Some(group), _) => format!("from {} to {group}", effect.groups[0].name),
        (_, Values::Size) => "for each doubling of size".to_owned(),
        _ => format!("for each unit of {}", question.by.name),
    }
}

pub(super) fn sentences<const D: usize>(study: &Study<D>, summary: &Summary) -> Vec<String> {
    let mut sentences = Vec::new();
    match study.tested.as_ref().zip(summary.test.as_ref()) {
        Some(((question, effect), finding)) if effect.shape.least_p <= SIGNIFICANCE => {
            sentences.extend([shape(study, question, effect), map(study, question, finding)]);
            sentences.extend(effect.size.as_ref().map(|test| size(study, question, effect, test)));
        }
        Some(((_, Effect { shape, subjects, by, .. }), _)) => sentences.push(format!(
            "There are too few distinct permutations to show an effect of {by}: {} give {}, so p cannot fall \
             below {}. For the shape it is {}.",
            counted(*subjects, "subject"),
            shape.permutations + 1,
            p(shape.least_p),
            p(shape.p),
        )),
        None => sentences.push(scree(study)),
    }
    let kept = if summary.test.is_some() { " No case is left out for that." } else { "" };
    sentences.push(match summary.outliers.len() {
        0 => format!("There is no outlier among the {}.", counted(summary.cases, "case")),
        1 => format!("One case is an outlier, and worth a look: {}.{kept}", summary.outliers[0]),
        count => {
            format!("{count} cases are outliers, and worth a look: {}.{kept}", some_of(&summary.outliers))
        }
    });
    sentences
}

fn scree<const D: usize>(study: &Study<D>) -> String {
    let shares = study.shares();
    let Some(first) = shares.first() else { return "The model has no modes.".to_owned() };
    let modes = study.model.shape.modes_for(0.95);
    let leading = (modes > 1)
        .then(|| format!(", and the first {modes} hold {}", percent(shares[..modes].iter().sum())));
    format!(
        "The model's first mode holds {} of its variance{}.",
        percent(*first),
        leading.unwrap_or_default()
    )
}

/// Such as "shape differs between a and b", or that there is no evidence of it, with the p.
fn claim(subject: &str, effect: &Effect, test: &Test, covariates: &[&String]) -> String {
    let names = || effect.groups.iter().map(|group| &group.name);
    let mut claim = match effect.groups.len() {
        0 => format!("changes with {}", effect.by),
        // A bare code means nothing without its column.
        2..=6 if names().all(|name| name.chars().count() > 3) => {
            format!("differs between {}", listed(names()))
        }
        2..=6 => format!("differs between {} {}", effect.by, listed(names())),
        count => format!("differs between the {count} groups of {}", effect.by),
    };
    if effect.level == Level::Within {
        claim += " within subjects";
    }
    if !covariates.is_empty() {
        claim += &format!(", adjusted for {}", listed(covariates));
    }
    let least = match test.p <= test.least_p {
        true => format!(
            ", the least that {} can show",
            counted(test.permutations + usize::from(test.exact), "permutation")
        ),
        false => String::new(),
    };
    match test.p <= SIGNIFICANCE {
        true => format!("{subject} {claim} (p = {}{least}).", p(test.p)),
        false => format!("There is no evidence that {} {claim} (p = {}).", subject.to_lowercase(), p(test.p)),
    }
}

fn length<const D: usize>(study: &Study<D>, length: f64) -> String {
    format!("{} {}", number(length.abs()), study.unit.unwrap_or("units"))
}

fn shape<const D: usize>(study: &Study<D>, question: &Question, effect: &Effect) -> String {
    let claim = claim("Shape as a whole", effect, &effect.shape, &Vec::from_iter(&effect.covariates));
    let rest = if effect.covariates.is_empty() && effect.level == Level::Between { "" } else { "remaining " };
    let distance = match &effect.contrasts[..] {
        [only] if only.group.is_some() => {
            format!(", and the mean shapes lie {} apart", length(study, only.distance))
        }
        [only] => format!(
            ", and the points move by {} {}",
            length(study, only.distance),
            when(question, effect, None)
        ),
        _ => String::new(),
    };
    format!(
        "{claim} In this sample, that accounts for {} of the {rest}variation in shape{distance}.",
        percent(effect.shape.r_squared)
    )
}

fn map<const D: usize>(
    study: &Study<D>,
    question: &Question,
    Finding { effect, peak, .. }: &Finding,
) -> String {
    let (noun, count) = (if study.is_bare() { "landmark" } else { "point" }, effect.map.f.len());
    let Some(peak) = peak else {
        return format!(
            "No single {noun} stands out after correction for all {count} (p = {}).",
            p(effect.map.p)
        );
    };
    let way = match (study.is_bare(), peak.displacement > 0.0) {
        (true, _) => "",
        (_, true) => " outwards",
        (_, false) => " inwards",
    };
    let when = when(question, effect, peak.group.as_deref());
    format!(
        "The change is significant at {} of the {count} {noun}s, after correction for them all. It is clearest at \
         {noun} {}, which moves {}{way} {when}.",
        effect.map.significant,
        peak.point,
        length(study, peak.displacement),
    )
}

fn size<const D: usize>(study: &Study<D>, question: &Question, effect: &Effect, test: &Test) -> String {
    let is_size = |name: &String| question.covariates.iter().any(|c| c.name == *name && c.is_size());
    let claim =
        claim("Size", effect, test, &Vec::from_iter(effect.covariates.iter().filter(|name| !is_size(name))));
    let [only] = &effect.contrasts[..] else { return claim };
    let Some(ratio) = only.size_ratio else { return claim };
    let when = when(question, effect, only.group.as_deref());
    format!(
        "{claim} The {} changes by {} {when} (95% interval {}).",
        study.size_name(),
        change(ratio.value),
        interval(ratio)
    )
}
