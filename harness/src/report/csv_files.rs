//! The tables that programs read.

use shapefit::Result;
use shapefit::io::text_cell;

use crate::bootstrap::Interval;
use crate::compare::{Comparison, Member};
use crate::files::csv_table;
use crate::measurement::{Condition, Method, Modes};
use crate::plot::Figure;
use crate::searching::{Row, SegmentationScore};
use crate::summary::Summary;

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
    csv_table("model,split,fold,modes,id,hausdorff,hd95,mean_distance", rows)
}

pub(super) fn folds(members: &[Member]) -> Result<Vec<u8>> {
    csv_table(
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
    csv_table(header, rows)
}

pub(super) fn searches(rows: &[Row]) -> Result<Vec<u8>> {
    let rows = rows.iter().map(|row| {
        let Row { fold, status, dice, errors, size_error, seconds, start, .. } = *row;
        let values = [dice, errors.hausdorff, errors.hd95, errors.mean_distance, size_error, seconds];
        (text_cell(&row.model), fold, text_cell(&row.id), status, values, start)
    });
    csv_table("model,fold,id,status,dice,hausdorff,hd95,mean_distance,size_error,seconds,start", rows)
}

pub(super) fn parts(rows: &[Row]) -> Result<Vec<u8>> {
    let parts = rows.iter().flat_map(|row| row.parts.iter().map(move |part| (row, part)));
    let rows =
        parts.map(|(row, part)| (text_cell(&row.model), row.fold, text_cell(&row.id), row.start, part));
    csv_table("model,fold,id,start,label,dice", rows)
}

pub(super) fn part_scores(scores: &[SegmentationScore]) -> Result<Vec<u8>> {
    let parts = scores.iter().flat_map(|score| score.parts.iter().map(move |part| (score, part)));
    let rows = parts
        .map(|(score, part)| (text_cell(&score.model), part.label, cells(part.dice), part.worst_dice as f32));
    csv_table("model,label,dice,dice_low,dice_high,worst_dice", rows)
}

pub(super) fn scores(scores: &[SegmentationScore]) -> Result<Vec<u8>> {
    let means = [
        "dice",
        "hausdorff",
        "hd95",
        "mean_distance",
        "size_error",
        "dice_difference",
        "distance_difference",
    ];
    let means = means.map(|name| format!("{name},{name}_low,{name}_high")).join(",");
    let rows = scores.iter().map(|s| {
        let means = [s.dice, s.hausdorff, s.hd95, s.mean_distance, s.size_error].map(cells);
        let differences = [s.dice_difference, s.distance_difference]
            .map(|gap| gap.map_or([None; 3], |gap| cells(gap).map(Some)));
        (text_cell(&s.model), [s.searches, s.failed, s.doubtful], s.worst_dice as f32, means, differences)
    });
    csv_table(&format!("model,searches,failed,doubtful,worst_dice,{means}"), rows)
}

pub(super) fn figure(figure: &Figure) -> Result<Vec<u8>> {
    let curves = figure.panels.iter().flat_map(|panel| panel.curves.iter().map(|curve| (panel.split, curve)));
    let rows = curves.flat_map(|(split, curve)| {
        let points = curve.points.iter().map(|&(count, value)| (Modes::Count(count), value));
        let all = points.chain(curve.floor.map(|floor| (Modes::Floor, floor)));
        all.map(move |(modes, value)| (text_cell(&curve.name), split, modes, cells(value)))
    });
    csv_table(&format!("model,split,{},value,low,high", figure.axis.column()), rows)
}
