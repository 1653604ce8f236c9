//! A study's shapes as its figures show them: landmarks with their links, a template, a boundary, a deformation grid.

use maud::{Markup, PreEscaped, html};
use nalgebra::Vector3;
use shapefit::align::ThinPlate;
use shapefit::geometry::{Boundary, Vector};
use shapefit::{Analysis, Result};

use super::flat::{self, path};
use super::labels::{MOST_NUMBERED, label_of, labels};
use super::{Camera, Colour, DARK, GREY, Scene, embedded, hex, shaded};

/// The cells along a deformation grid's longer side, and the pieces that each edge is drawn in.
const GRID_CELLS: f64 = 18.0;
const GRID_PIECES: usize = 4;
/// The most points of an outline that its grid follows. With more, it would follow how they slip along it.
const OUTLINE_KNOTS: usize = 40;
/// The same for landmarks, for which the work grows with their cube.
const LANDMARK_KNOTS: usize = 600;
/// The radius of a landmark in a view of this width or more, and a semilandmark's share of that.
const DOT: (f64, f64) = (3.0, 300.0);
const SEMILANDMARK: f64 = 0.6;
/// Dots whose colour is to be read are this much larger.
const PAINTED: f64 = 1.4;
/// With more landmarks than this, the dots shrink.
const CROWD: f64 = 100.0;
/// A template's colour, once it is tinted and lit.
const BONE: Colour = [215, 205, 185];

/// A shape on the model's points, and how it is shown.
pub(crate) struct Sketch<const D: usize> {
    shape: Boundary<D>,
    colour: Colour,
    /// A colour for each point in place of that, or none.
    paint: Vec<Colour>,
    /// Whether each landmark is worth a number, or none.
    numbered: Vec<bool>,
    /// The shape that it is a change of.
    start: Option<Boundary<D>>,
    /// The template, warped with it.
    template: Option<Boundary<D>>,
    /// The lines of its deformation grid.
    grid: Vec<Vec<Vector<D>>>,
}

impl<const D: usize> Sketch<D> {
    /// The same for a small picture, where a grid alone shows the change.
    pub fn simplified(self) -> Self {
        Self { start: self.start.filter(|_| self.grid.is_empty()), ..self }
    }

    /// The same, with numbers only where they are `wanted`.
    pub fn numbering(self, wanted: impl Iterator<Item = bool>) -> Self {
        Self { numbered: wanted.collect(), ..self }
    }

    /// What the shape that it is a change of looks like, if that is drawn.
    pub fn look_of_start(&self) -> Option<&'static str> {
        self.start.as_ref().map(|start| if start.is_bare() { "Small grey dots" } else { "Black outline" })
    }

    pub fn has_landmarks(&self) -> bool {
        self.shape.is_bare()
    }

    /// All that must be in view.
    pub fn points(&self) -> impl Iterator<Item = &Vector<D>> {
        let shapes = [&self.shape].into_iter().chain(&self.start).chain(&self.template);
        shapes.flat_map(|shape| &shape.points).chain(self.grid.iter().flatten())
    }
}

/// Draws the shapes of one study.
pub(crate) struct Sketcher<'a, const D: usize> {
    mean: &'a Boundary<D>,
    template: Option<&'a Boundary<D>>,
    links: Vec<[usize; 2]>,
    slides: Vec<bool>,
    names: &'a [String],
}

impl<'a, const D: usize> Sketcher<'a, D> {
    pub fn new(study: &'a Analysis<D>, names: &'a [String]) -> Self {
        let (mean, scheme) = (study.cohort.shapes.mean(), &study.scheme);
        let (mut links, mut slides) = (Vec::new(), vec![false; mean.points.len()]);
        if mean.is_bare() {
            links = scheme.lines();
            scheme
                .sliders
                .iter()
                .map(|own| &own[1])
                .chain(&scheme.surface_points)
                .for_each(|&at| slides[at] = true);
        }
        Self { mean, template: study.template.as_ref(), links, slides, names }
    }

    /// Whether the far side of a shape is hidden.
    pub fn is_solid(&self) -> bool {
        D == 3 && (!self.mean.is_bare() || self.template.is_some())
    }

    /// The template, if there is one, warped to a `shape`.
    pub fn template_on(&self, shape: &Boundary<D>) -> Option<Boundary<D>> {
        self.template.map(|template| ThinPlate::new(&self.mean.points, &shape.points).warp(template))
    }

    /// A `shape` on its own.
    pub fn plain(&self, shape: Boundary<D>, colour: Colour) -> Sketch<D> {
        Sketch {
            template: self.template_on(&shape),
            shape,
            colour,
            paint: Vec::new(),
            numbered: Vec::new(),
            start: None,
            grid: Vec::new(),
        }
    }

    /// A `shape` with a colour for each point.
    pub fn painted(&self, shape: &Boundary<D>, paint: Vec<Colour>) -> Sketch<D> {
        Sketch { numbered: vec![true; paint.len()], paint, ..self.plain(shape.clone(), GREY) }
    }

    /// A `shape` as a change from the `start`, which in the plane also deforms a grid.
    pub fn changed(&self, start: &Boundary<D>, shape: Boundary<D>, colour: Colour) -> Sketch<D> {
        let grid = if D == 2 { grid(start, &shape) } else { Vec::new() };
        Sketch { start: Some(start.clone()), grid, ..self.plain(shape, colour) }
    }

    /// A `sketch` as part of an SVG figure.
    pub fn draw(&self, sketch: &Sketch<D>, camera: &Camera<D>) -> Result<Markup> {
        let Sketch { shape, colour, paint, start, template, grid, .. } = sketch;
        let scene =
            |solid| Scene { solid, outlines: Vec::new(), lines: Vec::new(), ring: None, paint: Vec::new() };
        let mut are_seen = vec![true; shape.points.len()];
        let body = match template {
            Some(template) if D == 2 => PreEscaped(flat::draw(&scene((template, GREY)), camera)),
            Some(template) => {
                let pixels;
                (pixels, are_seen) = shaded::draw_before((template, BONE), &shape.points, camera);
                embedded(&pixels, camera)?
            }
            None if shape.is_bare() => Markup::default(),
            None => {
                let outlines = Vec::from_iter(start.as_ref().map(|start| (start, DARK)));
                let scene = Scene { outlines, paint: paint.clone(), ..scene((shape, *colour)) };
                if D == 2 {
                    PreEscaped(flat::draw(&scene, camera))
                } else {
                    embedded(&scene.shaded(camera), camera)?
                }
            }
        };
        Ok(html! {
            @if !grid.is_empty() {
                path.grid d=(String::from_iter(grid.iter().map(|line| path(line, camera)))) fill="none" stroke="#aaa" stroke-width="0.45" {}
            }
            (body)
            @if shape.is_bare() { (self.landmarks(sketch, &are_seen, camera)) }
        })
    }

    fn landmarks(&self, sketch: &Sketch<D>, are_seen: &[bool], camera: &Camera<D>) -> Markup {
        let (points, is_painted) = (&sketch.shape.points, !sketch.paint.is_empty());
        let room = (f64::from(camera.size[0]) / DOT.1).min(CROWD / points.len() as f64).clamp(0.2, 1.0);
        let dot = DOT.0 * room.sqrt() * if is_painted { PAINTED } else { 1.0 };
        let radius = |at: usize| if self.slides[at] { SEMILANDMARK * dot } else { dot };
        let mut seen = Vec::from_iter(
            (0..points.len()).filter(|&at| are_seen[at]).map(|at| (at, camera.see(&points[at]))),
        );
        seen.sort_by(|a, b| b.1.z.total_cmp(&a.1.z));
        let links = || self.links.iter().filter(|link| link.iter().all(|&end| are_seen[end]));
        let wires = |points: &[Vector<D>]| {
            String::from_iter(links().map(|link| path(&link.map(|end| points[end]), camera)))
        };
        let circle = |spot: Vector3<f64>, radius: f64, colour: Colour| {
            html! {
                circle cx=(format!("{:.1}", spot.x)) cy=(format!("{:.1}", spot.y)) r=(format!("{radius:.2}")) fill=(hex(colour)) {}
            }
        };
        let is_numbered = !sketch.numbered.is_empty()
            && self.slides.iter().filter(|&&slides| !slides).count() <= MOST_NUMBERED;
        html! {
            g fill="none" stroke-linecap="round" {
                @if let Some(start) = &sketch.start {
                    path d=(wires(&start.points)) stroke=(hex(GREY)) stroke-width="0.8" {}
                    path d=(String::from_iter(seen.iter().map(|&(at, _)| path(&[start.points[at], points[at]], camera))))
                        stroke=(hex(DARK)) stroke-width="0.5" {}
                    @for &(at, _) in &seen { (circle(camera.see(&start.points[at]), 0.6 * radius(at), [130; 3])) }
                }
                path.links d=(wires(points)) stroke=(hex(if is_painted { [120; 3] } else { sketch.colour })) stroke-width="1.1" {}
            }
            g stroke=(hex(if is_painted { DARK } else { [255; 3] })) stroke-width="0.4" {
                @for &(at, spot) in &seen { (circle(spot, radius(at), *sketch.paint.get(at).unwrap_or(&sketch.colour))) }
            }
            @if is_numbered {
                // The nearest have the first choice of room.
                @let (spots, texts): (Vec<_>, Vec<_>) = seen.iter().rev()
                    .map(|&(at, spot)| (spot.xy(), (sketch.numbered[at] && !self.slides[at]).then(|| label_of(self.names, at)))).unzip();
                @let lines = Vec::from_iter(links().map(|link| link.map(|end| camera.see(&points[end]).xy())));
                (labels(&spots, &texts, &lines, dot, camera.size))
            }
        }
    }
}

/// The lines of a square grid over a 2D shape, once the thin-plate spline takes that `from` one form `to` another.
fn grid<const D: usize>(from: &Boundary<D>, to: &Boundary<D>) -> Vec<Vec<Vector<D>>> {
    let every = from.points.len().div_ceil(if from.is_bare() { LANDMARK_KNOTS } else { OUTLINE_KNOTS });
    let [own, moved] = [from, to].map(|shape| Vec::from_iter(shape.points.iter().copied().step_by(every)));
    let (spline, [low, high]) = (ThinPlate::new(&own, &moved), from.bounds());
    let step = (high - low).max() / (GRID_CELLS - 1.0);
    let cells = (high - low).map(|length| (length / step + 0.999).ceil().max(2.0));
    let corner = (low + high - cells * step) / 2.0;
    let line = |axis: usize, row: usize| {
        let place = |piece: usize| {
            let along = piece as f64 / GRID_PIECES as f64;
            spline
                .apply(&(corner + Vector::from_fn(|k, _| if k == axis { along } else { row as f64 }) * step))
        };
        Vec::from_iter((0..=cells[axis] as usize * GRID_PIECES).map(place))
    };
    (0..2)
        .flat_map(|axis| (0..=cells[1 - axis] as usize).map(move |row| (axis, row)))
        .map(|(axis, row)| line(axis, row))
        .collect()
}
