use maud::{Markup, PreEscaped, html};
use shapefit::Result;

use super::{Camera, Colour, DARK, FAMILY, Scene, flat, hex};
use crate::text::wrapped;

/// The heights of a panel's title, of each further line of it, of the names under its views, and of its scale.
const TITLE: u32 = 30;
const LINE: u32 = 16;
const SIDE: u32 = 16;
const SCALE: u32 = 44;
const BAR: [u32; 2] = [200, 12];

/// Colours evenly from one value to another.
pub(crate) struct Ramp {
    pub colours: &'static [Colour],
    pub range: [f64; 2],
    /// Written evenly along it. There are at least two.
    pub labels: Vec<String>,
}

impl Ramp {
    /// Blue, through white, to red. These two are from Brewer's schemes for colour-blind readers.
    pub const DIVERGING: &[Colour] =
        &[[33, 102, 172], [146, 197, 222], [247, 247, 247], [244, 165, 130], [178, 24, 43]];
    /// Pale yellow to dark red.
    pub const RISING: &[Colour] = &[[255, 237, 160], [254, 178, 76], [240, 59, 32], [128, 0, 38]];

    pub fn colour(&self, value: f64) -> Colour {
        let ([low, high], last) = (self.range, self.colours.len() - 1);
        let place =
            if high > low { ((value - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 } * last as f64;
        let below = (place as usize).min(last - 1);
        let (from, to, share) = (self.colours[below], self.colours[below + 1], place - below as f64);
        [0, 1, 2].map(|k| (f64::from(from[k]) * (1.0 - share) + f64::from(to[k]) * share).round() as u8)
    }

    fn draw(&self, id: usize) -> Markup {
        let spread = |at: usize, count: usize| at as f64 / (count - 1) as f64;
        html! {
            linearGradient id={ "ramp" (id) } {
                @for (at, colour) in self.colours.iter().enumerate() {
                    stop offset=(spread(at, self.colours.len())) stop-color=(hex(*colour)) {}
                }
            }
            rect width=(BAR[0]) height=(BAR[1]) fill={ "url(#ramp" (id) ")" } stroke=(hex(DARK)) stroke-width="0.5" {}
            @for (at, label) in self.labels.iter().enumerate() {
                text x=(f64::from(BAR[0]) * spread(at, self.labels.len())) y=(BAR[1] + 15) font-size="11.5" { (label) }
            }
        }
    }
}

/// Titled pictures in rows, as one SVG figure.
#[derive(Default)]
pub(crate) struct Plate {
    /// Each panel's size and drawing.
    panels: Vec<([u32; 2], Markup)>,
}

impl Plate {
    /// Adds a panel that shows `scene` through each of `cameras`, with the scale of its colours.
    pub fn add<const D: usize>(
        &mut self,
        title: &str,
        scene: &Scene<D>,
        cameras: &[Camera<D>],
        ramp: Option<&Ramp>,
    ) -> Result<()> {
        let view = |camera: &Camera<D>| {
            Ok(html! {
                @if scene.is_flat() {
                    // Landmarks have no outline to tell one view from the next.
                    @if scene.solid.0.is_bare() {
                        rect x="1" width=(camera.size[0] - 2) height=(camera.size[1]) fill="none" stroke="#ddd" {}
                    }
                    (PreEscaped(flat::draw(scene, camera)))
                } @else {
                    image href=(scene.url(camera)?) width=(camera.size[0]) height=(camera.size[1]) {}
                }
            })
        };
        self.add_views(title, cameras, &view, ramp)
    }

    /// The same for whatever `view` draws through each camera.
    pub(super) fn add_views<const D: usize>(
        &mut self,
        title: &str,
        cameras: &[Camera<D>],
        view: &dyn Fn(&Camera<D>) -> Result<Markup>,
        ramp: Option<&Ramp>,
    ) -> Result<()> {
        let each = cameras[0].size[0];
        let (width, tallest) =
            (each * cameras.len() as u32, cameras.iter().map(|c| c.size[1]).fold(0, u32::max));
        let lines = wrapped(title, width as usize / 7);
        let top = TITLE + LINE * (lines.len() as u32 - 1);
        let bottom = top + tallest + if cameras.len() > 1 { SIDE } else { 0 };
        let drawing = html! {
            @for (at, line) in (0..).zip(&lines) {
                text x=(width / 2) y=(20 + at * LINE) font-size="13" { (line) }
            }
            @for (at, camera) in (0..).zip(cameras) {
                g transform={ "translate(" (at * each) " " (top + (tallest - camera.size[1]) / 2) ")" } {
                    (view(camera)?)
                }
                @if cameras.len() > 1 {
                    text x=(at * each + each / 2) y=(bottom - 6) font-size="11.5" fill="#666" { "from " (camera.side()) }
                }
            }
            @if let Some(ramp) = ramp {
                g transform={ "translate(" ((width - BAR[0]) / 2) " " (bottom + 4) ")" } { (ramp.draw(self.panels.len())) }
            }
        };
        self.panels.push(([width, bottom + ramp.map_or(0, |_| SCALE)], drawing));
        Ok(())
    }

    /// The figure, with this many panels in a row.
    pub fn svg(&self, columns: usize) -> String {
        let (mut placed, mut width, mut height) = (Vec::new(), 0, 0);
        for row in self.panels.chunks(columns) {
            let mut x = 0;
            for (size, drawing) in row {
                placed.push((x, height, drawing));
                x += size[0];
            }
            (width, height) = (width.max(x), height + row.iter().map(|panel| panel.0[1]).fold(0, u32::max));
        }
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) } font-family=(FAMILY) text-anchor="middle"
            {
                rect width=(width) height=(height) fill="#fff" {}
                @for (x, y, drawing) in placed { g transform={ "translate(" (x) " " (y) ")" } { (drawing) } }
            }
        };
        svg.into_string()
    }
}
