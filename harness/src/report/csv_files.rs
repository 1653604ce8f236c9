//! The tables that programs read.

use serde::Serialize;
use shapefit::io::text_cell;
use shapefit::{Error, Result};

use crate::bootstrap::Interval;
use crate::compare::{Comparison, Member};
use crate::measurement::{Condition, Method, Modes};
use crate::plot::Figure;
use crate::summary::Summary;

fn table(header: &str, rows: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    writer.write_record(header.split(',')).map_err(Error::invalid)?;
    rows.into_iter().try_for_each(|row| writer.serialize(row)).map_err(Error::invalid)?;
    writer.into_inner().map_err(Error::invalid)
}

/// Means need no more than single precision, which keeps their files short.
fn cells(interval: Interval) -> [f32; 3] {
    [interval.mean, interval.low, interval.high].map(|value| value as f32)
}

pub(super) fn measurements<const D: usize>(comparison: &Comparison<D>, method: Method) -> Result<Vec<u8>> {
    let rows = comparison.measurements().filter(|row| row.condition.method == method).map(|row| {
        let (model, Condition { split, modes, .. }) = (&comparison.summary.models[row.model], row.condition);
        let errors = [row.errors.hausdorff, row.errors.hd95, row.errors.mean_distance];
        (text_cell(&model.name), split, row.fold, modes, text_cell(&row.id), errors)
    });
    table("model,split,fold,modes,id,hausdorff,hd95,mean_distance", rows)
}

pub(super) fn folds(members: &[Member]) -> Result<Vec<u8>> {
    table(
        "id,subject,fold",
        members.iter().map(|m| (text_cell(&m.id), m.subject.as_deref().map(text_cell), m.fold)),
    )
}

pub(super) fn summary(summary: &Summary) -> Result<Vec<u8>> {
    let header = "model,method,split,modes,cases,hausdorff,hausdorff_low,hausdorff_high,hd95,hd95_low,\
        hd95_high,mean_distance,mean_distance_low,mean_distance_high,hausdorff_sum";
    let rows = summary.errors.iter().map(|row| {
        let means = [row.hausdorff, row.hd95, row.mean_distance].map(cells);
        (text_cell(&row.model), row.condition, row.cases, means, row.hausdorff_sum().mean as f32)
    });
    table(header, rows)
}

pub(super) fn figure(figure: &Figure) -> Result<Vec<u8>> {
    let curves = figure.panels.iter().flat_map(|panel| panel.curves.iter().map(|curve| (panel.split, curve)));
    let rows = curves.flat_map(|(split, curve)| {
        let points = curve.points.iter().map(|&(count, value)| (Modes::Count(count), value));
        let all = points.chain(curve.floor.map(|floor| (Modes::Floor, floor)));
        all.map(move |(modes, value)| (text_cell(&curve.name), split, modes, cells(value)))
    });
    table("model,split,modes,value,low,high", rows)
}
