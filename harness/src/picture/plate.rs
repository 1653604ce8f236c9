//! Figures of several panels.

use maud::{Markup, html};
use rayon::prelude::*;
use shapefit::Result;

use super::{Camera, Colour, DARK, FAMILY, hex};
use crate::text::{round_down, wrapped};

/// Lengths in a figure are in the pixels of CSS, of which 96 make an inch.
pub(crate) const PIXELS_A_MILLIMETRE: f64 = 96.0 / 25.4;
/// The size of text, which is 8 points in print, and the mean width of its letters.
const TEXT: f64 = 10.7;
const LETTER: f64 = 6.1;
/// The heights of a line of text, of the room above a title, of a scale of colours, and of a scale bar.
const LINE: u32 = 14;
const GAP: u32 = 8;
const SCALE: u32 = 38;
const FOOT: u32 = 30;
/// The most room that a scale of colours takes.
const BAR: [u32; 2] = [180, 9];
/// A scale bar is up to this share of a view's width.
const LONGEST_BAR: f64 = 0.4;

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

    fn draw(&self, id: usize, width: u32) -> Markup {
        let spread = |at: usize, count: usize| at as f64 / (count - 1) as f64;
        html! {
            linearGradient id={ "ramp" (id) } {
                @for (at, colour) in self.colours.iter().enumerate() {
                    stop offset=(spread(at, self.colours.len())) stop-color=(hex(*colour)) {}
                }
            }
            rect width=(width) height=(BAR[1]) fill={ "url(#ramp" (id) ")" } stroke=(hex(DARK)) stroke-width="0.5" {}
            @for (at, label) in self.labels.iter().enumerate() {
                text x=(f64::from(width) * spread(at, self.labels.len())) y=(BAR[1] + LINE - 1) { (label) }
            }
        }
    }
}

/// An SVG file of a `drawing` of this size, which states how large it is in print.
pub(crate) fn sheet([width, height]: [u32; 2], drawing: Markup) -> String {
    let in_print = |length: u32| format!("{:.1}mm", f64::from(length) / PIXELS_A_MILLIMETRE);
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(in_print(width)) height=(in_print(height))
            viewBox={ "0 0 " (width) " " (height) } font-family=(FAMILY) font-size=(TEXT) text-anchor="middle"
        {
            rect width=(width) height=(height) fill="#fff" {}
            (drawing)
        }
    };
    svg.into_string()
}

/// What stands under a figure of this `width`, with its height: a bar of a round length at the scale of a `camera`,
/// and some `notes` on how to read the shapes.
pub(crate) fn foot<const D: usize>(
    width: u32,
    camera: &Camera<D>,
    unit: Option<&str>,
    notes: &[String],
) -> (u32, Markup) {
    let length = round_down(LONGEST_BAR * f64::from(camera.size[0]) / camera.scale());
    let (half, decimals) = (length * camera.scale() / 2.0, (-length.log10().floor()).max(0.0) as usize);
    let mut lines = wrapped(&notes.join(" "), (f64::from(width) / LETTER) as usize);
    lines.retain(|line| !line.is_empty());
    let drawing = html! {
        g transform={ "translate(" (width / 2) " " (FOOT - GAP) ")" } {
            path.scale-bar d=(format!("M {:.2},0 H {half:.2}", -half)) stroke=(hex(DARK)) stroke-width="2" {}
            text y="-5" { (format!("{length:.decimals$} {}", unit.unwrap_or(if length == 1.0 { "unit" } else { "units" }))) }
            @for (at, line) in (1..).zip(&lines) { text y=(at * LINE + 2) fill="#555" { (line) } }
        }
    };
    (FOOT + LINE * lines.len() as u32, drawing)
}

/// A title over some views, each with its height.
struct Panel {
    width: u32,
    title: (u32, Markup),
    body: (u32, Markup),
}

/// Titled pictures in rows, as one SVG figure.
pub(crate) struct Plate {
    width: u32,
    panels: Vec<Panel>,
    /// Whether the panels have letters, for a legend to refer to.
    pub is_lettered: bool,
    /// Whether each view has its caption under it.
    pub has_captions: bool,
    /// What stands under them all, with its height.
    pub foot: Option<(u32, Markup)>,
}

impl Plate {
    pub fn new(width: u32) -> Self {
        Self { width, panels: Vec::new(), is_lettered: false, has_captions: true, foot: None }
    }

    /// Adds a panel of what `view` draws through each of `cameras`, so many `across`, with the scale of its colours.
    pub fn add<const D: usize>(
        &mut self,
        title: &str,
        cameras: &[Camera<D>],
        across: usize,
        view: &(dyn Fn(&Camera<D>) -> Result<Markup> + Sync),
        ramp: Option<&Ramp>,
    ) -> Result<()> {
        let (each, views) = (cameras[0].size[0], cameras.par_iter().map(view).collect::<Result<Vec<_>>>()?);
        let width = each * across.min(cameras.len()) as u32;
        let letter = ('A'..='Z').nth(self.panels.len()).filter(|_| self.is_lettered);
        let indent = letter.map_or(0, |_| LINE + 4);
        let lines = wrapped(title, (f64::from(width - 2 * indent) / LETTER) as usize);
        let (mut bottom, mut rows) = (0, Vec::new());
        for (cameras, views) in cameras.chunks(across).zip(views.chunks(across)) {
            let tallest = cameras.iter().map(|camera| camera.size[1]).fold(0, u32::max);
            let caption = |camera: &Camera<D>| match self.has_captions && !camera.caption.is_empty() {
                true => wrapped(&camera.caption, (f64::from(each) / LETTER) as usize),
                false => Vec::new(),
            };
            let captions = Vec::from_iter(cameras.iter().map(caption));
            rows.push(html! {
                @for (at, ((camera, view), caption)) in (0..).zip(cameras.iter().zip(views).zip(&captions)) {
                    g transform={ "translate(" (at * each) " " (bottom + (tallest - camera.size[1]) / 2) ")" } { (view) }
                    @for (row, line) in (1..).zip(caption) {
                        text x=(at * each + each / 2) y=(bottom + tallest + row * LINE - 4) fill="#555" { (line) }
                    }
                }
            });
            bottom += tallest + LINE * captions.iter().map(Vec::len).fold(0, usize::max) as u32;
        }
        let bar = BAR[0].min(width * 2 / 3);
        let title = html! {
            @if let Some(letter) = letter { text x=(indent / 2) y=(GAP + LINE - 3) font-weight="bold" font-size="13" { (letter) } }
            @for (at, line) in (1..).zip(&lines) { text x=(width / 2) y=(GAP + at * LINE - 3) { (line) } }
        };
        let body = html! {
            @for row in rows { (row) }
            @if let Some(ramp) = ramp {
                g transform={ "translate(" ((width - bar) / 2) " " (bottom + GAP) ")" } { (ramp.draw(self.panels.len(), bar)) }
            }
        };
        let (title, body) =
            ((GAP + LINE * lines.len() as u32, title), (bottom + ramp.map_or(0, |_| SCALE), body));
        self.panels.push(Panel { width, title, body });
        Ok(())
    }

    /// The figure, with as many panels in a row as fit.
    pub fn svg(&self) -> String {
        let (mut placed, mut height) = (Vec::new(), 0);
        for row in self.panels.chunks((self.width / self.panels[0].width).max(1) as usize) {
            let left = self.width.saturating_sub(row[0].width * row.len() as u32) / 2;
            for part in [|panel| &panel.title, |panel| &panel.body] as [fn(&Panel) -> &(u32, Markup); 2] {
                placed.extend(
                    (0..).zip(row).map(|(at, panel)| (left + at * panel.width, height, &part(panel).1)),
                );
                height += row.iter().map(|panel| part(panel).0).fold(0, u32::max);
            }
        }
        if let Some((tall, foot)) = &self.foot {
            placed.push((0, height, foot));
            height += tall;
        }
        let drawing = html! {
            @for (x, y, drawing) in placed { g transform={ "translate(" (x) " " (y) ")" } { (drawing) } }
        };
        sheet([self.width, height], drawing)
    }
}
