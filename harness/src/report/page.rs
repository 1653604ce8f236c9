//! `report.html`. It holds its pictures, runs no script, and escapes all text.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use shapefit::Result;

use super::{figures, gallery, tables};
use crate::compare::Comparison;
use crate::measurement::{Method, Modes, Role};
use crate::picture::svg_url;
use crate::plot::{Figure, colour};
use crate::portrait::{SHOWN_WEIGHT, SPECIFICITY_SAMPLES};
use crate::summary::Summary;
use crate::text::{Table, counted};
use crate::verdict::Verdict;

pub(super) fn page<const D: usize>(comparison: &Comparison<D>) -> Result<Markup> {
    let summary = &comparison.summary;
    let title = match summary.setup.title.as_str() {
        "" => "Shape models compared".into(),
        data => format!("Shape models compared: {data}"),
    };
    let body = html! {
        p.aside { (summary.setup) }
        @if let Some(warning) = &summary.warning { p.warning { (warning) } }
        p.verdict { (summary.verdict.sentence) }
        p.aside { "The rule is the same for all data. " (Verdict::RULE) }
        @if let Some(segmentation) = &summary.segmentation {
            (segmentation.section(summary, &comparison.overlays)?)
        }
        (projected(summary)?)
        (fitted(summary)?)
        (landmarks(summary))
        (statistics(summary)?)
        (shapes(comparison)?)
        (method(summary))
    };
    Ok(document(&title, body))
}

/// A whole page, in the style of every report.
pub(crate) fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { h1 { (title) } (body) }
        }
    }
}

pub(super) fn plot(figure: Figure) -> Result<Markup> {
    Ok(html! {
        @if !figure.is_empty() {
            img.plot src=(svg_url(&figure.svg()?)) alt={ (figure.quantity) ", by " (figure.axis.title().to_lowercase()) };
        }
    })
}

fn titled(summary: &Summary, title: &str, table: Table) -> Markup {
    html! { div { h3 { (summary.setup.in_units(title)) } (table) } }
}

/// The mean errors on both splits, and their paired differences.
fn errors(summary: &Summary, method: Method) -> Result<Markup> {
    Ok(html! {
        (plot(figures::hausdorff(summary, method))?)
        div.beside {
            (titled(summary, "Training shapes", tables::hausdorff(summary, method, Role::Train)))
            (titled(summary, "Unseen shapes", tables::hausdorff(summary, method, Role::Test)))
        }
        @if summary.models.len() > 1 && method == Method::Projected {
            p {
                "The bands above can overlap although the models differ, since some shapes are hard for \
                 all of them. The difference on each shape is the sharper test. Below zero, a model has a \
                 smaller Hausdorff error than the " (summary.models[0].label) "; above zero, a larger \
                 one."
            }
        }
        (plot(figures::difference(summary, method))?)
    })
}

fn projected(summary: &Summary) -> Result<Markup> {
    Ok(html! {
        h2 { "Approximation" }
        p {
            "Each shape is encoded, projected onto a number of modes, and decoded. Its Hausdorff error is \
             the largest distance between the result and the original. A model's floor is the error of \
             encoding and decoding alone."
        }
        @if summary.setup.augmented_modes.is_some() {
            p {
                "The augmented model has smooth modes after its learned ones, so its curve goes on where the \
                 others end. It has no say in the verdict."
            }
        }
        (errors(summary, Method::Projected)?)
        p {
            "Summed over the training shapes, the error is the measure in figure 3 of Liersch, Sovakar \
             and Kobbelt."
        }
        div.pair {
            (plot(figures::hausdorff_sum(summary))?)
            (titled(summary, "Summed error", tables::hausdorff_sum(summary)))
        }
    })
}

fn fitted(summary: &Summary) -> Result<Markup> {
    let first = summary.error(&summary.models[0].name, Method::Fitted, Role::Train, Modes::Count(1));
    Ok(html! {
        @if let Some(training) = first {
            h2 { "Fitted to the surface" }
            p {
                "Here pose and mode weights are fitted to the original boundary, so a model's points may \
                 slide along it, as they do in an image search. The fit lowers the squared distances, so \
                 the largest one can still grow."
                @if training.cases < summary.setup.cases {
                    " To save time, the training curve uses " (training.cases) " of the "
                    (summary.setup.cases) " shapes, drawn at random and the same for every model."
                }
            }
            (errors(summary, Method::Fitted)?)
        }
    })
}

fn landmarks(summary: &Summary) -> Markup {
    html! {
        @if let Some((title, table)) = summary.landmark_table() {
            h2 { "Correspondence" }
            p {
                "A model can follow a shape closely and still put its points in the wrong places. Here the \
                 training cases' landmarks are carried by each model's points to an unseen shape, whose own \
                 landmarks are hidden from the model, and are then compared with those."
            }
            h3 { (title) }
            (table)
        }
    }
}

fn statistics(summary: &Summary) -> Result<Markup> {
    Ok(html! {
        h2 { "Compactness, generalisation and specificity" }
        div.pair {
            (plot(figures::compactness(summary))?)
            p {
                b { "Compactness" } " is the share of a model's variance in its first modes. Each model \
                measures variance in its own features, so a higher curve need not mean a closer fit."
            }
        }
        div.pair {
            (plot(figures::generalisation(summary))?)
            div {
                p { b { "Generalisation" } " is the mean distance of an unseen shape from its projection." }
                (tables::mean_distance(summary))
            }
        }
        div.pair {
            (plot(figures::specificity(summary))?)
            p {
                b { "Specificity" } " is the mean distance from a random shape of the model to the nearest \
                training shape, over " (SPECIFICITY_SAMPLES) " such shapes. Lower means that they look more \
                like the real ones."
            }
        }
        h2 { "Feature size and build time" }
        p { "The time is the mean wall time to train on one fold, with alignment and correspondence." }
        (tables::cost(summary))
    })
}

fn shapes<const D: usize>(comparison: &Comparison<D>) -> Result<Markup> {
    let Comparison { summary, records, .. } = comparison;
    let models = || (0..).map(colour).zip(summary.models.iter().map(|model| &model.label).zip(records));
    let most = counted(summary.setup.modes.last().copied().unwrap_or(0), "mode");
    let further = summary.setup.augmented_modes.iter().flatten().last();
    Ok(html! {
        @for (colour, (label, record)) in models() {
            @if let Some(domain) = &record.portrait.domain {
                h2 { "The " (label) "'s domain" }
                p {
                    "Each ray is drawn from the smallest to the largest displacement in training. The ends \
                     make up the hull, shown again under the domain's dark outline."
                }
                (gallery::domain(domain, colour)?)
            }
        }
        h2 { "The first modes" }
        p {
            "Each mode at ±" (SHOWN_WEIGHT) " standard deviations. The mean is in the middle, and its dark \
             outline is over each."
        }
        @for (colour, (label, record)) in models() {
            @if let Some(mean) = &record.portrait.mean {
                h3 { (label) }
                (gallery::modes(&record.portrait, mean, colour)?)
            }
        }
        h2 { "The worst cases" }
        p {
            "The unseen shapes with the largest Hausdorff error at " (most)
            @if let Some(count) = further { ", or for the augmented model at " (count) }
            ". The original is grey, the \
             projection is in colour, and the ring marks the widest gap."
        }
        @for (colour, (label, record)) in models() {
            h3 { (label) }
            (gallery::worst(&record.worst, colour, summary.setup.unit.as_deref())?)
        }
    })
}

fn method(summary: &Summary) -> Markup {
    html! {
        h2 { "Method" }
        ul {
            li {
                "Every model gets the same shapes, point count and folds, and learns from the \
                 training shapes alone."
            }
            @if summary.setup.folds > 1 {
                li {
                    "The cases of one subject stay in one fold. Each case is measured once unseen, and \
                     once as a training shape of the next fold."
                }
                li { "Compactness, specificity, feature size, domain and modes are those of the first fold." }
            }
            li {
                "Bands and intervals come from resampling subjects. They show the luck of the measured \
                 shapes, not that of the training set."
            }
            li { "Made by shapefit " (env!("CARGO_PKG_VERSION")) " with seed " (summary.setup.seed) "." }
        }
        @if !summary.notes.is_empty() {
            h3 { "Notes on the data" }
            ul { @for note in &summary.notes { li { (note) } } }
        }
    }
}
