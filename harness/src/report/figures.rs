//! The report's plots, from its summary.

use crate::bootstrap::Interval;
use crate::measurement::{Method, Modes, Role};
use crate::plot::{Axis, Curve, Figure, Panel};
use crate::portrait::ModelSummary;
use crate::summary::{MeanError, Summary};

/// Every figure that has something to show.
pub(super) fn all(summary: &Summary) -> impl Iterator<Item = Figure> {
    let figures = [
        hausdorff(summary, Method::Projected),
        hausdorff_sum(summary),
        difference(summary, Method::Projected),
        hausdorff(summary, Method::Fitted),
        difference(summary, Method::Fitted),
        compactness(summary),
        generalisation(summary),
        specificity(summary),
    ];
    figures.into_iter().filter(|figure| !figure.is_empty())
}

pub(super) fn hausdorff(summary: &Summary, method: Method) -> Figure {
    let name = if method == Method::Fitted { "hausdorff_fitted" } else { "hausdorff" };
    let panels = both_splits(summary, method, |error| Some(error.hausdorff));
    Figure { name, axis: Axis::Modes, quantity: summary.setup.in_units("Mean Hausdorff error"), panels }
}

pub(super) fn hausdorff_sum(summary: &Summary) -> Figure {
    let panel = errors(summary, Method::Projected, Role::Train, |error| Some(error.hausdorff_sum()));
    Figure {
        name: "hausdorff_sum",
        axis: Axis::Modes,
        quantity: summary.setup.in_units("Summed Hausdorff error"),
        panels: vec![panel],
    }
}

pub(super) fn difference(summary: &Summary, method: Method) -> Figure {
    let name = if method == Method::Fitted { "difference_fitted" } else { "difference" };
    let quantity = summary.setup.in_units(&format!("Error less the {}'s", summary.models[0].label));
    let mut panels = both_splits(summary, method, |error| error.difference);
    panels.iter_mut().flat_map(|panel| &mut panel.curves).for_each(|curve| curve.floor = None);
    Figure { name, axis: Axis::Modes, quantity, panels }
}

pub(super) fn compactness(summary: &Summary) -> Figure {
    let percent = |share: &f64| Interval::exact(100.0 * share);
    let curves = curves(summary, |model| ((1..).zip(model.compactness.iter().map(percent)).collect(), None));
    let panel = Panel { title: "Compactness", split: Role::Train, curves };
    Figure {
        name: "compactness",
        axis: Axis::Modes,
        quantity: "Variance explained (%)".into(),
        panels: vec![panel],
    }
}

pub(super) fn generalisation(summary: &Summary) -> Figure {
    let panel = errors(summary, Method::Projected, Role::Test, |error| Some(error.mean_distance));
    let panels = vec![Panel { title: "Generalisation", ..panel }];
    Figure {
        name: "generalisation",
        axis: Axis::Modes,
        quantity: summary.setup.in_units("Mean distance"),
        panels,
    }
}

pub(super) fn specificity(summary: &Summary) -> Figure {
    let curves = curves(summary, |model| (model.specificity.clone(), None));
    let panels = vec![Panel { title: "Specificity", split: Role::Train, curves }];
    Figure {
        name: "specificity",
        axis: Axis::Modes,
        quantity: summary.setup.in_units("Mean distance"),
        panels,
    }
}

type Pick = fn(&MeanError) -> Option<Interval>;

fn both_splits(summary: &Summary, method: Method, pick: Pick) -> Vec<Panel> {
    [Role::Train, Role::Test].map(|split| errors(summary, method, split, pick)).into()
}

fn errors(summary: &Summary, method: Method, split: Role, pick: Pick) -> Panel {
    let curves = curves(summary, |model| {
        let value = |modes| summary.error(&model.name, method, split, modes).and_then(pick);
        let points = summary.setup.all_modes().filter_map(|count| Some((count, value(Modes::Count(count))?)));
        (points.collect(), value(Modes::Floor))
    });
    let title = match (split, method) {
        (Role::Train, Method::Projected) => "Training shapes",
        (Role::Test, Method::Projected) => "Unseen shapes",
        (Role::Train, Method::Fitted) => "Training shapes, fitted",
        (Role::Test, Method::Fitted) => "Unseen shapes, fitted",
    };
    Panel { title, split, curves }
}

/// A curve for each model that has `values`: its points, and perhaps a floor.
fn curves(
    summary: &Summary,
    values: impl Fn(&ModelSummary) -> (Vec<(usize, Interval)>, Option<Interval>),
) -> Vec<Curve> {
    let curve = |(place, model): (usize, &ModelSummary)| {
        let (points, floor) = values(model);
        Curve { model: place, name: model.name.clone(), label: model.label.clone(), points, floor }
    };
    summary.models.iter().enumerate().map(curve).filter(|curve| !curve.points.is_empty()).collect()
}
