//! The tables that people read, from a summary.

use crate::measurement::{Method, Modes, Role};
use crate::summary::{MeanError, Summary};
use crate::text::{MISSING, Table, number};

/// How a table sets each later model against the first.
#[derive(Clone, Copy)]
enum Contrast {
    /// The paired difference in Hausdorff error.
    Difference,
    /// The ratio of the values shown.
    Ratio,
}

/// Mean Hausdorff errors.
pub(crate) fn hausdorff(summary: &Summary, method: Method, split: Role) -> Table {
    by_modes(summary, method, split, |error| error.hausdorff.mean, &[Contrast::Difference])
}

/// Mean Hausdorff errors of the unseen shapes, with their ratios as well as their differences.
pub(crate) fn hausdorff_in_full(summary: &Summary, method: Method) -> Table {
    by_modes(
        summary,
        method,
        Role::Test,
        |error| error.hausdorff.mean,
        &[Contrast::Ratio, Contrast::Difference],
    )
}

/// Hausdorff errors summed over the training shapes.
pub(crate) fn hausdorff_sum(summary: &Summary) -> Table {
    by_modes(summary, Method::Projected, Role::Train, |error| error.hausdorff_sum().mean, &[Contrast::Ratio])
}

/// Mean distances of the unseen shapes.
pub(crate) fn mean_distance(summary: &Summary) -> Table {
    by_modes(summary, Method::Projected, Role::Test, |error| error.mean_distance.mean, &[Contrast::Ratio])
}

/// Feature size and build time.
pub(crate) fn cost(summary: &Summary) -> Table {
    let rows = summary.models.iter().map(|model| {
        let features = model.features.map_or(MISSING.into(), |count| count.to_string());
        vec![model.label.clone(), features, number(model.build_seconds)]
    });
    Table::new(&["model", "features", "seconds to build"], rows)
}

fn by_modes(
    summary: &Summary,
    method: Method,
    split: Role,
    value: fn(&MeanError) -> f64,
    contrasts: &[Contrast],
) -> Table {
    let first = &summary.models[0].label;
    let columns = || {
        contrasts.iter().flat_map(|&contrast| (1..summary.models.len()).map(move |model| (contrast, model)))
    };
    let mut header = vec!["modes".to_owned()];
    header.extend(summary.models.iter().map(|model| model.label.clone()));
    header.extend(columns().map(|(contrast, model)| match contrast {
        Contrast::Difference => format!("{} − {first} [95% interval]", summary.models[model].label),
        Contrast::Ratio => format!("{} / {first}", summary.models[model].label),
    }));

    // Given landmarks have a floor of zero, which should not show as its rounding error.
    let noise = 1e-10 * summary.errors.iter().map(value).fold(0.0, f64::max);
    let value = |error: &MeanError| Some(value(error)).filter(|value| *value > noise).unwrap_or(0.0);
    let against = |contrast, error: &MeanError, first: &MeanError| match contrast {
        Contrast::Difference => error
            .difference
            .map(|gap| format!("{} [{}, {}]", number(gap.mean), number(gap.low), number(gap.high))),
        Contrast::Ratio => (value(first) > 0.0).then(|| format!("{:.2}", value(error) / value(first))),
    };
    let row = |modes: Modes| {
        let errors: Vec<_> =
            summary.models.iter().map(|m| summary.error(&m.name, method, split, modes)).collect();
        let values = errors.iter().map(|error| error.map(value).map(number));
        let contrasts = columns().map(|(contrast, model)| against(contrast, errors[model]?, errors[0]?));
        let cells = values.chain(contrasts).map(|cell| cell.unwrap_or(MISSING.into()));
        errors.iter().any(Option::is_some).then(|| [modes.to_string()].into_iter().chain(cells).collect())
    };
    let counts = summary.setup.all_modes().map(Modes::Count);
    Table { header, rows: counts.chain([Modes::Floor]).filter_map(row).collect() }
}
