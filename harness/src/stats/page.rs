//! `report.html`. It holds its pictures, runs no script, and escapes all text.

use maud::{Markup, html};
use shapefit::geometry::Alignment;
use shapefit::io::OutputDir;
use shapefit::stats::{Confounder, Effect, Level, MapFit, Question};
use shapefit::training::Representation;
use shapefit::{Morphometrics, Result};

use super::wording::{confounder, trait_name};
use super::{Study, Summary, allometry, charts, classification, formula, maps, pls, symmetry, tables};
use crate::picture::svg_url;
use crate::portrait::SHOWN_WEIGHT;
use crate::report::document;
use crate::text::{counted, model_noun};

pub(super) fn image(svg: &str, description: &str) -> Markup {
    html! { img style="display: block; margin: 1rem auto; zoom: 1.25" src=(svg_url(svg)) alt=(description); }
}

/// The page. Each section stages its own figures and tables in `output`.
pub(super) fn page<const D: usize>(
    study: &Study<D>,
    summary: &Summary,
    notes: &[String],
    output: &OutputDir,
) -> Result<Markup> {
    let Morphometrics { anova, symmetry, classification, pls, allometry } = study.morphometrics;
    let by = study.tested.as_ref().map(|(question, _)| trait_name(study, question));
    let subject = by.map_or("Shape statistics".to_owned(), |by| format!("Shape by {by}"));
    let title = if summary.title.is_empty() { subject } else { format!("{subject}: {}", summary.title) };
    let body = html! {
        p.aside {
            (counted(summary.cases, "case")) " in " (D) "D, under a " (model_noun(summary.model)) " of " (counted(summary.points, "point"))
            " and " (counted(summary.variance_shares.len(), "mode")) "."
            @if let Some(test) = &summary.test {
                " The tests use " (test.cases) " of them, from " (counted(test.effect.subjects, "subject")) "."
            }
        }
        div.verdict { @for sentence in &summary.sentences { p style="margin: 0.4rem 0" { (sentence) } } }
        @if let Some((question, effect)) = study.tested { (tests(study, question, effect, output)?) }
        @if let Some(own) = anova { (formula::section(study, own, output)?) }
        @if let Some(own) = allometry { (allometry::section(study, own, output)?) }
        @if let Some(own) = symmetry { (symmetry::section(study, own, output)?) }
        @if let Some(own) = classification { (classification::section(study, own, output)?) }
        @if let Some(own) = pls { (pls::section(study, own, output)?) }
        (variation(study, output)?)
        (outliers(study, output)?)
        (method(study, summary))
        h3 { "Notes on the data" }
        ul { @for note in notes { li { (note) } } }
    };
    Ok(document(&title, body))
}

fn tests<const D: usize>(
    study: &Study<D>,
    question: &Question,
    effect: &Effect,
    output: &OutputDir,
) -> Result<Markup> {
    output.write("tests.csv", tables::tests_csv(effect)?)?;
    Ok(html! {
        h2 { "Where the shape changes" }
        p {
            @if study.is_bare() {
                "Colour shows how far each landmark moves, and its whole vector is tested. "
            } @else {
                "Colour shows the movement along the normal of the mean shape: red is outwards, and blue inwards. "
            }
            "The corrected p allows for all the points: if there is no effect, the chance that any is marked is \
             5%."
        }
        (maps::map(study, output)?)
        p.aside {
            @match effect.map.fit {
                MapFit::Resistant => "Changes are relative to the parts of the shape that vary least, since the cases are aligned mostly by those for the map.",
                MapFit::Plain => "Changes are relative to the aligned whole. A change in one place shifts the alignment, and so can show as a slight opposite change elsewhere.",
            }
        }
        h2 { "The tests" }
        div.beside {
            div { h3 { "Of the whole" } (tables::tests(study, effect)) }
            @if !effect.groups.is_empty() { div { h3 { "Groups" } (tables::groups(study, effect)) } }
            div { h3 { "How large the change is" } (tables::contrasts(study, effect)) }
            @if !effect.pairs.is_empty() {
                div { h3 { "Each two groups, with p corrected for all the pairs" } (tables::pairs(effect, study.size_name())) }
            }
        }
        p.aside {
            "F is the classical ratio, and p comes from the robust one. Partial R² is the trait's share of the variance that the covariates leave. The distance is the root \
             mean square movement of the points, and the Procrustes distance is that over the shape's radius."
        }
        div.pair {
            div {
                (charts::permutations(study, effect)?.write(output, "The robust F of the whole shape under permutation")?)
                p.aside { "What the robust F would be if the trait had no effect, and what it is." }
            }
            @if effect.size.is_some() {
                div {
                    (charts::size(study, question, effect)?.write(output, "Size against the trait")?)
                    p.aside {
                        "Sizes as measured, before any adjustment."
                        @if !effect.groups.is_empty() { " The lines are the geometric means." }
                    }
                }
            }
        }
    })
}

fn variation<const D: usize>(study: &Study<D>, output: &OutputDir) -> Result<Markup> {
    Ok(html! {
        h2 { "Modes and scores" }
        (charts::scores(study)?.write(output, "The cases' scores on the first two modes")?)
        @if study.model.shape.learned_modes() > 0 {
            p.aside {
                "Scores are in standard deviations (sd). The shapes are those at the least and the greatest score."
                @if charts::grouping(study).is_some() { " Each group lies in its convex hull." }
            }
            (charts::scree(study)?.write(output, "Each mode's share of the model's variance")?)
            p { "The model's first modes at ±" (SHOWN_WEIGHT) " standard deviations, each against the mean." }
            (maps::modes(study)?.write(output, "The first modes")?)
        }
        @if study.tested.is_none() {
            h2 { "Where the shape varies" }
            p {
                "The standard deviation of each point over these cases"
                @if !study.is_bare() { ", along the normal" } "."
            }
            (maps::map(study, output)?)
        }
    })
}

fn outliers<const D: usize>(study: &Study<D>, output: &OutputDir) -> Result<Markup> {
    Ok(html! {
        h2 { "Outliers" }
        p {
            "A case can be an extreme of the usual variation: far out within the model's leading "
            (counted(study.cohort.outliers.modes, "mode")) ". It can differ in a way that they do not hold, which \
             leaves a large residual. Or it can lie far from the mean in all. Beyond any of the three limits, it is \
             an outlier."
        }
        (charts::outliers(study)?.write(output, "Each case's residual against its Mahalanobis distance")?)
        div.beside { (tables::outliers(study)) }
    })
}

fn method<const D: usize>(study: &Study<D>, summary: &Summary) -> Markup {
    html! {
        h2 { "Method" }
        ul {
            li {
                "Each case is put on the model's points, with all its detail. Position, orientation and size are \
                 taken out of its shape"
                @match study.model.encoder.alignment() {
                    Alignment::Similarity => ". ",
                    Alignment::Affine => ", and so are stretch and shear. ",
                    Alignment::Rigid | Alignment::None => ", but scores and outliers keep what the model's alignment keeps. ",
                }
                "Lengths are at the model's mean size. Size is the " (summary.size_measure) "."
            }
            @let scheme = &study.model.conventions.scheme;
            @if scheme.semilandmarks() > 0 {
                li {
                    "Of the points, " (scheme.semilandmarks()) " are semilandmarks. They slide along their tangents to the least "
                    (scheme.slide.criterion()) " from the model's mean."
                }
            }
            @if !summary.estimated.is_empty() {
                li {
                    "A missing landmark is its expected place under the model, given the specimen's others. The tests \
                     take it as if it were measured."
                }
            }
            @if let Some(effect) = study.effect() {
                li {
                    "The tests are of a linear model, by Freedman-Lane permutation: the residuals of the covariates \
                     are rearranged, and the model is fitted again. The whole shape has an F over all its \
                     coordinates, size is tested as its logarithm, and spread as each case's distance from its \
                     group's mean. The robust F allows for groups that differ in spread, as Welch's test does, and \
                     such groups are weighted to vary alike before they are permuted."
                }
                @for &cause in &effect.confounders {
                    li {
                        @if cause == Confounder::Pose {
                            "The shapes do not fix their own orientation, so each is turned to fit best for the \
                             tests and the map. Scores and outliers are of the cases as the model poses them."
                        } @else {
                            "The cases' " (confounder(cause)) ", against their own size, may go with the trait. \
                             The most that it could explain is taken from each effect before that is tested, and \
                             is added to each interval."
                        }
                    }
                }
                li {
                    @match effect.level {
                        Level::Between if effect.subjects == effect.cases.len() => "Each case counts as a subject of its own.",
                        Level::Between => "Each subject is the mean of its cases, weighted by how sure that is, and whole subjects are permuted.",
                        Level::Within if effect.groups.is_empty() => "Each subject's own mean is taken out, and its changes are reversed at random, all together.",
                        Level::Within => "Each subject's own mean is taken out, and labels are swapped only within a subject. Its cases with one label are averaged first.",
                    }
                }
                li {
                    "Each point's robust F is held against the largest of any point in each permutation, which controls \
                     the family-wise error. Whole shape, map, spread and size are separate questions, and are not corrected \
                     for each other."
                }
            }
            li { "Made by shapefit " (env!("CARGO_PKG_VERSION")) " with seed " (summary.seed) "." }
        }
    }
}
