//! What the report shows of the searches: a table, a plot, and its part of the page.

use std::collections::BTreeSet;

use maud::{Markup, html};
use shapefit::Result;
use shapefit::appearance::AppearanceOptions;

use super::page::plot;
use crate::measurement::Role;
use crate::picture::data_url;
use crate::plot::{Axis, Curve, Figure, Panel};
use crate::searching::{Overlay, SegmentationScore, SegmentationSummary};
use crate::summary::Summary;
use crate::text::{MISSING, Table, number};

pub(super) const PART_TITLE: &str =
    "Dice of each part, with the worst in brackets; the Dice above is the mean over the parts";

impl SegmentationSummary {
    /// The table's title.
    pub(crate) fn title(&self, summary: &Summary) -> String {
        let unit = summary.setup.unit.as_deref().unwrap_or("data units");
        format!(
            "Segmentation of unseen images from {} (distances in {unit})",
            self.starts.described(summary.setup.dimension)
        )
    }

    pub(crate) fn table(&self) -> Table {
        let contrast = format!("Dice − {} [95% interval]", self.scores[0].label);
        let header = [
            "model",
            "Dice",
            &contrast,
            "worst",
            "Hausdorff",
            "HD95",
            "mean distance",
            "size error",
            "failed",
        ];
        let row = |score: &SegmentationScore| {
            let gap = score.dice_difference.map(|d| format!("{:.3} [{:.3}, {:.3}]", d.mean, d.low, d.high));
            vec![
                score.label.clone(),
                format!("{:.3}", score.dice.mean),
                gap.unwrap_or(MISSING.into()),
                format!("{:.3}", score.worst_dice),
                number(score.hausdorff.mean),
                number(score.hd95.mean),
                number(score.mean_distance.mean),
                format!("{:.1}%", 100.0 * score.size_error.mean),
                format!("{} of {}", score.failed, score.searches),
            ]
        };
        Table::new(&header, self.scores.iter().map(row))
    }

    /// A row for each part and a column for each model, if there are parts.
    pub(super) fn part_table(&self) -> Option<Table> {
        let labels =
            BTreeSet::from_iter(self.scores.iter().flat_map(|score| &score.parts).map(|part| part.label));
        let row = |&label: &i64| {
            let parts = self.scores.iter().map(|score| score.parts.iter().find(|part| part.label == label));
            let cells = parts.map(|part| {
                part.map_or(MISSING.into(), |part| format!("{:.3} ({:.3})", part.dice.mean, part.worst_dice))
            });
            [label.to_string()].into_iter().chain(cells).collect()
        };
        let header =
            Vec::from_iter(["label"].into_iter().chain(self.scores.iter().map(|score| &*score.label)));
        (!labels.is_empty()).then(|| Table::new(&header, labels.iter().map(row)))
    }

    /// The error against the iteration.
    pub(super) fn figure(&self, summary: &Summary) -> Figure {
        let models = &summary.models;
        let curve = |score: &SegmentationScore| Curve {
            model: models.iter().position(|model| model.name == score.model).unwrap_or(models.len()),
            name: score.model.clone(),
            label: score.label.clone(),
            points: score.by_iteration.iter().copied().enumerate().collect(),
            floor: None,
        };
        let panel = Panel {
            title: "Unseen images",
            split: Role::Test,
            curves: self.scores.iter().map(curve).collect(),
        };
        let quantity = summary.setup.in_units("Distance to the truth");
        Figure { name: "segmentation_error", quantity, axis: Axis::Iterations, panels: vec![panel] }
    }

    pub(super) fn section(&self, summary: &Summary, overlays: &[Overlay]) -> Result<Markup> {
        Ok(html! {
            h2 { "Segmentation" }
            p {
                "Each model learns " (if matches!(self.appearance, AppearanceOptions::Profile(_)) { "grey-level profiles" } else { "small networks" })
                " from its training fold, and searches the unseen images. “No search” takes the " (self.scores[0].label)
                "'s mean shape, in the mean training pose or at the given start, as the result. A failed search counts \
                 in every mean: as Dice 0, a size error of 100%, and the image's diagonal for each distance."
            }
            h3 { (self.title(summary)) }
            (self.table())
            @if let Some(table) = self.part_table() { h3 { (PART_TITLE) } (table) }
            div.pair {
                (plot(self.figure(summary))?)
                p {
                    "The mean distance from a model's points to the true boundary, over all levels of the \
                     search. A search that has ended keeps its last value."
                }
            }
            p { "Each model's best, median and worst search, by Dice. The truth is red, and the result has its model's colour." }
            @for group in overlays.chunk_by(|a, b| a.model == b.model) {
                h3 { (summary.models[group[0].model].label) }
                div.(if summary.setup.dimension == 2 { "shapes" } else { "volumes" }) {
                    @for Overlay { caption, png, .. } in group {
                        figure { img src=(data_url("png", png)) alt=(caption); figcaption { (caption) } }
                    }
                }
            }
        })
    }
}
