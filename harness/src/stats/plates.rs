//! The layout of figures with shapes in them, at their size in print.

use maud::{Markup, html};
use shapefit::geometry::{Boundary, Vector};
use shapefit::training::Conventions;
use shapefit::{Analysis, Result};

use crate::picture::{
    Camera, FigureOptions, PIXELS_A_MILLIMETRE, Plate, Ramp, Sketch, Sketcher, Viewpoints, scale_bar, sheet,
};
use crate::plot::{Chart, colour};
use crate::text::round_down;

/// The usual widths in millimetres: of two columns of a journal for shapes, and of one and a half for a plain plot.
const PAGE: f64 = 174.0;
const PLOT: f64 = 122.0;
/// The least width of a view in a map, in pixels as shown: of a surface, of one with landmarks, and of a line drawing.
const LEAST_VIEWS: [u32; 3] = [150, 210, 280];
/// The most that a view's height may be of its width.
const TALLEST: f64 = 1.1;
/// The share of a figure's width that a shape at the end of an axis takes.
const END_SHARE: f64 = 0.26;
/// The height of the line of text under such a shape.
const NAME: u32 = 12;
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
    /// In millimetres, if the user has set it.
    width: Option<f64>,
}

impl<'a, const D: usize> Figures<'a, D> {
    pub fn new(study: &'a Analysis<D>, conventions: &'a Conventions, options: &FigureOptions) -> Self {
        Self {
            sketcher: Sketcher::new(study, &conventions.landmark_names),
            viewpoints: Viewpoints::new(study, conventions.y_axis, options),
            unit: study.unit,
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

    /// A figure of some `panels`, all at one scale, with its bar.
    pub fn plate(&self, panels: &[Panel<D>], layout: Layout) -> Result<String> {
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
        let (columns, across) = match layout {
            Layout::Series(columns) => (columns, 1),
            Layout::Map if angles.len() == 1 => ((width / least).clamp(1, panels.len().min(3) as u32), 1),
            Layout::Map => {
                let rows = angles.len().div_ceil((width / least).max(1) as usize);
                (angles.len().div_ceil(rows) as u32, angles.len().div_ceil(rows))
            }
        };
        let each = f64::from(width / columns);
        let points = Vec::from_iter(panels.iter().flat_map(|panel| panel.sketch.points()).copied());
        let cameras = Camera::for_print(angles, &points, [each, TALLEST * each.min(f64::from(width) / 2.0)]);
        let mut plate = Plate::new(width);
        (plate.is_lettered, plate.foot) =
            (layout == Layout::Map && panels.len() > 1, Some(scale_bar(&cameras[0], self.unit)));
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
    /// above it, and the others to its right.
    pub fn with_ends(
        &self,
        chart: Chart,
        mean: &Boundary<D>,
        ends: [Option<[End<D>; 2]>; 2],
    ) -> Result<String> {
        let sketch = |End { name, shape }| (name, self.sketcher.changed(mean, shape, colour(0)).simplified());
        let [above, beside] = ends.map(|ends| Vec::from_iter(ends.into_iter().flatten().map(sketch)));
        let points = Vec::from_iter(above.iter().chain(&beside).flat_map(|own| own.1.points()).copied());
        if points.is_empty() {
            return chart.svg();
        }
        let width = self.width(if beside.is_empty() { PLOT } else { PAGE });
        let each = (END_SHARE * f64::from(self.width(PAGE))).round();
        let camera = &Camera::for_print(&self.viewpoints.usually(1)[..1], &points, [each, 0.85 * each])[0];
        let [each, tall] = camera.size;
        let chart = Chart { width: width - if beside.is_empty() { 0 } else { each }, ..chart };
        let ((size, drawing), top) = (chart.drawing()?, if above.is_empty() { 0 } else { tall + NAME });
        let lowest = (chart.height() as u32).saturating_sub(tall + 3 * NAME).max(tall + NAME);
        let places = [[NAME, 0], [chart.width - each - NAME, 0]].into_iter().zip(&above);
        let places = places.chain([[chart.width, top + lowest], [chart.width, top]].into_iter().zip(&beside));
        let bar = match (above.is_empty(), beside.is_empty()) {
            (false, true) => [width / 2, top - 2 * NAME],
            (false, false) => [chart.width + each / 2, top / 2],
            (true, _) => [chart.width + each / 2, lowest + tall + 3 * NAME],
        };
        let at = |[x, y]: [u32; 2], part: Markup| html! { g transform={ "translate(" (x) " " (y) ")" } { (part) } };
        let letters = (each / 5) as usize;
        let figure = html! {
            (at([0, top], html! { g text-anchor="start" { (drawing) } }))
            g font-size="9.4" {
                @for (place, (name, sketch)) in places {
                    (at(place, html! {
                        (self.sketcher.draw(sketch, camera)?)
                        text x=(each / 2) y=(tall + 2) { (crate::text::short(name, letters)) }
                    }))
                }
                (at(bar, html! { (scale_bar(camera, self.unit)) text y=(NAME) fill="#555" { (camera.caption) } }))
            }
        };
        Ok(sheet(
            [
                width,
                (top + size[1]).max(bar[1] + 2 * NAME).max(if beside.is_empty() {
                    0
                } else {
                    top + lowest + tall + NAME
                }),
            ],
            figure,
        ))
    }
}
