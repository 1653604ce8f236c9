//! The layout of figures with shapes in them, at their size in print.

use maud::{Markup, html};
use shapefit::geometry::{Boundary, Vector};
use shapefit::training::Conventions;
use shapefit::{Analysis, Result};

use super::maps::largest;
use crate::picture::{
    Camera, FigureOptions, PIXELS_A_MILLIMETRE, Plate, Ramp, Sketch, Sketcher, Viewpoints, foot, sheet,
};
use crate::plot::{Chart, colour};
use crate::text::round_down;

/// The usual widths in millimetres: of two columns of a journal for shapes, and of one and a half for a plain plot.
const PAGE: f64 = 174.0;
const PLOT: f64 = 122.0;
/// The least width of a view in a map, in pixels as shown: of a surface, of one with landmarks, and of a line drawing.
const LEAST_VIEWS: [u32; 3] = [150, 210, 280];
/// With only one view, a map has as many panels in a row as leave each shape this area, in pixels as shown.
const LEAST_AREA: f64 = 170.0 * 170.0;
const MOST_COLUMNS: u32 = 3;
/// The most that a view's height may be of its width, and that of a shape at the end of an axis.
const TALLEST: [f64; 2] = [1.1, 0.8];
/// The share of a page's width that a shape at the end of an axis takes.
const END_SHARE: f64 = 0.26;
/// In a figure of fewer millimetres, those shapes would squeeze the chart, so they stand under it.
const NARROW: f64 = 120.0;
/// The height of the line of text under such a shape.
const NAME: u32 = 18;
/// A change is magnified until its largest movement is up to this share of the radius.
const VISIBLE: f64 = 0.25;
const MOST_MAGNIFIED: f64 = 20.0;

/// What a change is multiplied by to be seen, given its `longest` movement. A true difference is never shown smaller,
/// and rounding is never made to look like one.
pub(super) fn magnification(longest: f64, radius: f64) -> f64 {
    round_down((VISIBLE * radius / longest).clamp(1.0, MOST_MAGNIFIED))
}

/// A `shape`, moved by so many `times` some `vectors`, one coordinate after another.
pub(super) fn moved<const D: usize>(shape: &Boundary<D>, vectors: &[f64], times: f64) -> Boundary<D> {
    let moves = shape.points.iter().zip(vectors.as_chunks::<D>().0);
    shape.with_points(moves.map(|(point, &by)| point + Vector::from(by) * times).collect())
}

/// One shape in a figure.
pub(super) struct Panel<const D: usize> {
    pub title: String,
    pub sketch: Sketch<D>,
    pub ramp: Option<Ramp>,
}

/// How a figure's panels are set.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// With letters, and in 3D each from all sides in a row.
    Map,
    /// So many in a row, each with its views under each other.
    Series(u32),
}

/// What the shapes in a figure are changes of.
#[derive(Clone, Copy)]
pub(super) struct Change<'a> {
    pub start: &'a str,
    /// What they have been multiplied by.
    pub factor: f64,
}

impl Change<'_> {
    pub const OF_MEAN: Self = Self { start: "the mean shape", factor: 1.0 };
}

/// The shape at one end of a chart's axis.
pub(super) struct End<const D: usize> {
    name: String,
    shape: Boundary<D>,
}

impl<const D: usize> End<D> {
    /// Those at the least and the greatest of some `scores`.
    pub fn both(
        scores: impl Iterator<Item = f64>,
        name: &dyn Fn(f64) -> String,
        shape: &dyn Fn(f64) -> Boundary<D>,
    ) -> [Self; 2] {
        let ends = scores.fold([f64::MAX, f64::MIN], |[low, high], score| [low.min(score), high.max(score)]);
        ends.map(|score| Self { name: name(score), shape: shape(score) })
    }
}

/// Draws the figures of one study.
pub(super) struct Figures<'a, const D: usize> {
    pub sketcher: Sketcher<'a, D>,
    viewpoints: Viewpoints,
    unit: Option<&'static str>,
    /// That of the mean shape.
    radius: f64,
    /// In millimetres, if the user has set it.
    width: Option<f64>,
}

impl<'a, const D: usize> Figures<'a, D> {
    pub fn new(study: &'a Analysis<D>, conventions: &'a Conventions, options: &FigureOptions) -> Self {
        Self {
            sketcher: Sketcher::new(study, &conventions.landmark_names),
            viewpoints: Viewpoints::new(study, conventions.y_axis, options),
            unit: study.unit,
            radius: study.cohort.shapes.radius(),
            width: options.width,
        }
    }

    /// The user's width or a `usual` one, in pixels as shown.
    fn width(&self, usual: f64) -> u32 {
        (self.width.unwrap_or(usual) * PIXELS_A_MILLIMETRE).round() as u32
    }

    /// An empty chart of the width of a plain plot.
    pub fn chart(&self) -> Chart {
        Chart { width: self.width(PLOT), ..Chart::default() }
    }

    /// The scale bar of a figure, over what a reader must know of its `sketches` and of any `views` that have no caption.
    fn foot<'s>(
        &self,
        width: u32,
        camera: &Camera<D>,
        views: &[Camera<D>],
        mut sketches: impl Iterator<Item = &'s Sketch<D>>,
        Change { start, factor }: Change,
    ) -> (u32, Markup) {
        let captions = Vec::from_iter(views.iter().map(|own| &*own.caption).filter(|own| !own.is_empty()));
        let notes = [
            match captions[..] {
                [] => None,
                [only] => Some(format!("View: {only}.")),
                _ => Some(format!("Views, from the top: {}.", captions.join("; "))),
            },
            sketches.find_map(Sketch::look_of_start).map(|look| format!("{look}: {start}.")),
            (factor > 1.0).then(|| format!("Changes are magnified {factor:.0} times.")),
        ];
        foot(width, camera, self.unit, &Vec::from_iter(notes.into_iter().flatten()))
    }

    /// A figure of some `panels`, all at one scale, with its bar.
    pub fn plate(&self, panels: &[Panel<D>], layout: Layout, change: Change) -> Result<String> {
        let (width, is_solid) = (self.width(PAGE), self.sketcher.is_solid());
        let has_landmarks = panels[0].sketch.has_landmarks();
        let angles = self.viewpoints.usually(match (layout, is_solid) {
            // A landmark can be seen from more than one side.
            (Layout::Map, true) if has_landmarks => 3,
            (Layout::Map, true) => 4,
            (Layout::Series(_), true) => 1,
            // Landmarks hide nothing, so two views of them show all.
            (_, false) => 2,
        });
        let least = LEAST_VIEWS[if is_solid { usize::from(has_landmarks) } else { 2 }];
        let points = Vec::from_iter(panels.iter().flat_map(|panel| panel.sketch.points()).copied());
        let cameras = |columns: u32| {
            let each = f64::from(width / columns);
            let room = [each, TALLEST[0] * each.min(f64::from(width) / 2.0)];
            Camera::for_print(angles, &points, room, has_landmarks && layout == Layout::Map)
        };
        let (columns, across) = match layout {
            Layout::Series(columns) => (columns, 1),
            Layout::Map if angles.len() == 1 => {
                let has_room = |columns: &u32| cameras(*columns)[0].area_of(&points) >= LEAST_AREA;
                ((2..=MOST_COLUMNS.min(panels.len() as u32)).rfind(has_room).unwrap_or(1), 1)
            }
            Layout::Map => {
                let rows = angles.len().div_ceil((width / least).max(1) as usize);
                (angles.len().div_ceil(rows) as u32, angles.len().div_ceil(rows))
            }
        };
        let (cameras, mut plate) = (cameras(columns), Plate::new(width));
        // In a series, the same captions would stand under every shape.
        plate.has_captions = layout == Layout::Map;
        plate.is_lettered = layout == Layout::Map && panels.len() > 1;
        let views = if plate.has_captions { &[] } else { &cameras[..] };
        plate.foot = Some(self.foot(width, &cameras[0], views, panels.iter().map(|own| &own.sketch), change));
        for Panel { title, sketch, ramp } in panels {
            plate.add(
                title,
                &cameras,
                across,
                &|camera| self.sketcher.draw(sketch, camera),
                ramp.as_ref(),
            )?;
        }
        Ok(plate.svg())
    }

    /// A `chart` with the shapes at the `ends` of its axes, as changes of a `mean`. Those of the horizontal one stand
    /// above it, and the others to its right. In a narrow figure, each axis has a row under it.
    pub fn with_ends(
        &self,
        chart: Chart,
        mean: &Boundary<D>,
        ends: [Option<[End<D>; 2]>; 2],
    ) -> Result<String> {
        let [has_across, has_up] = ends.each_ref().map(Option::is_some);
        let ends = Vec::from_iter(ends.into_iter().flatten().flatten());
        if ends.is_empty() {
            return chart.svg();
        }
        let change = |end: &End<D>| {
            Vec::from_iter(
                end.shape.points.iter().zip(&mean.points).flat_map(|(own, mean)| (own - mean).data.0[0]),
            )
        };
        let changes = Vec::from_iter(ends.iter().map(change));
        let factor = magnification(largest(changes.iter().flatten()), self.radius);
        let sketch =
            |own: &Vec<f64>| self.sketcher.changed(mean, moved(mean, own, factor), colour(0)).simplified();
        let sketches = Vec::from_iter(changes.iter().map(sketch));
        let points = Vec::from_iter(sketches.iter().flat_map(Sketch::points).copied());

        let (width, is_narrow) =
            (self.width(if has_up { PAGE } else { PLOT }), self.width.is_some_and(|own| own < NARROW));
        let each =
            if is_narrow { f64::from(width / 2) } else { (END_SHARE * f64::from(self.width(PAGE))).round() };
        let cameras =
            Camera::for_print(&self.viewpoints.usually(1)[..1], &points, [each, TALLEST[1] * each], false);
        let (each, tall) = (cameras[0].size[0], cameras[0].size[1] + NAME);
        let chart = Chart { width: if has_up && !is_narrow { width - each } else { width }, ..chart };
        let ((size, drawing), top) = (chart.drawing()?, if has_across && !is_narrow { tall } else { 0 });
        let [[left, right], [bottom, _]] = chart.ends();
        let places = if is_narrow {
            Vec::from_iter((0..ends.len() as u32).map(|at| [at % 2 * each, size[1] + at / 2 * tall]))
        } else {
            let above = [[left.saturating_sub(each / 4), 0], [(right + each / 4).min(width) - each, 0]];
            let beside =
                [[chart.width, top + (bottom + NAME).saturating_sub(tall).max(tall)], [chart.width, top]];
            let those = [(has_across, above), (has_up, beside)].into_iter().filter(|own| own.0);
            those.flat_map(|own| own.1).collect()
        };
        let height = places.iter().map(|place| place[1] + tall).fold(top + size[1], u32::max);
        let (foot_height, foot) =
            self.foot(width, &cameras[0], &cameras, sketches.iter(), Change { factor, ..Change::OF_MEAN });
        let at = |[x, y]: [u32; 2], part: Markup| html! { g transform={ "translate(" (x) " " (y) ")" } { (part) } };
        let figure = html! {
            (at([0, top], drawing))
            @for ((place, end), sketch) in places.into_iter().zip(&ends).zip(&sketches) {
                (at(place, html! {
                    (self.sketcher.draw(sketch, &cameras[0])?)
                    text x=(each / 2) y=(tall - NAME / 2) font-size="9.4" { (end.name) }
                }))
            }
            (at([0, height], foot))
        };
        Ok(sheet([width, height + foot_height], figure))
    }
}
