//! Values on the mean shape: as pictures, as a table and as a mesh.

use maud::Markup;
use shapefit::Result;
use shapefit::geometry::Boundary;
use shapefit::io::{OutputDir, vtk_bytes_with};
use shapefit::stats::{Contrast, Map, SIGNIFICANCE};

use super::plates::{Change, Layout, Panel, magnification, moved};
use super::wording::{p, percent, span, when};
use super::{Exhibit, Study};
use crate::files::csv_table;
use crate::picture::{DARK, GREY, Ramp};
use crate::plot::colour;
use crate::portrait::{SHOWN_MODES, SHOWN_WEIGHT};
use crate::text::number;

/// The most contrasts that are drawn. The table and the mesh have them all.
const MOST_DRAWN: usize = 5;
/// The colour of a point that is not significant.
const NOT_SIGNIFICANT: [u8; 3] = [215; 3];

/// Named values at each point: a number, or a vector.
type Values = Vec<(String, Vec<f64>)>;

/// Some changes of a shape, and their test at each point.
pub(super) struct Changes<'a, const D: usize> {
    /// The shape that lies half way along them.
    pub mean: &'a Boundary<D>,
    /// Each with what it is, such as "change in group b".
    pub contrasts: Vec<(String, &'a Contrast)>,
    /// What they start from.
    pub start: &'a str,
    /// What they are multiplied by to be shown.
    pub span: f64,
    pub map: &'a Map,
    pub least_p: f64,
}

impl<const D: usize> Changes<'_, D> {
    pub fn values(&self) -> Values {
        let (Self { contrasts, map, .. }, mut values) = (self, Vec::new());
        let names = contrasts.iter().filter_map(|(_, contrast)| contrast.group.as_deref());
        let are_words = names.flat_map(str::chars).all(|c| c.is_ascii_alphanumeric() || c == '_');
        for ((_, contrast), place) in contrasts.iter().zip(2..) {
            let suffix = match contrast.group.as_ref().filter(|_| contrasts.len() > 1) {
                Some(name) if are_words => format!("_{name}"),
                Some(_) => format!("_group{place}"),
                None => String::new(),
            };
            values.push((format!("displacement{suffix}"), contrast.displacements.clone()));
            values.push((format!("vector{suffix}"), contrast.vectors.clone()));
        }
        if let ([(_, only)], false) = (&contrasts[..], self.mean.is_bare()) {
            values.push((
                "t".into(),
                map.f.iter().zip(&only.displacements).map(|(f, way)| f.sqrt().copysign(*way)).collect(),
            ));
        }
        let significant = map.corrected.iter().map(|&p| f64::from(p <= SIGNIFICANCE)).collect();
        let tests = [
            ("f", &map.f),
            ("p_uncorrected", &map.uncorrected),
            ("p_corrected", &map.corrected),
            ("significant", &significant),
        ];
        values.extend(tests.map(|(name, values)| (name.to_owned(), values.clone())));
        values
    }

    pub fn figure(&self, study: &Study<D>) -> Result<String> {
        let (mean, span, sketcher) = (self.mean, self.span, &study.figures.sketcher);
        let (drawn, mut panels) = (&self.contrasts[..self.contrasts.len().min(MOST_DRAWN)], Vec::new());
        let most = largest(drawn.iter().flat_map(|(_, contrast)| &contrast.displacements)) * span;
        for (what, contrast) in drawn {
            let displacements = Vec::from_iter(contrast.displacements.iter().map(|own| own * span));
            let title = super::wording::capitalised(what);
            panels.push(painted(study, mean, title, &displacements, ramp(most, !mean.is_bare(), study.unit)));
        }
        // On a logarithmic scale, from what counts as significant to the least there can be.
        let ends = [SIGNIFICANCE, self.least_p.min(SIGNIFICANCE / 5.0)];
        let sure = Ramp { colours: Ramp::RISING, range: ends.map(|p| -p.ln()), labels: ends.map(p).into() };
        let paint = self
            .map
            .corrected
            .iter()
            .map(|&p| if p <= SIGNIFICANCE { sure.colour(-p.ln()) } else { NOT_SIGNIFICANT });
        let are_significant = self.map.corrected.iter().map(|&p| p <= SIGNIFICANCE);
        let sketch = sketcher.painted(mean, paint.collect()).numbering(are_significant);
        panels.push(Panel { title: "Corrected p; grey is not significant".into(), sketch, ramp: Some(sure) });

        let longest = largest(drawn.iter().flat_map(|(_, contrast)| &contrast.vectors));
        let factor = magnification(longest * span, study.cohort.shapes.radius());
        for (what, contrast) in drawn.iter().filter(|_| D == 2 || drawn.len() == 1) {
            let [from, to] = [-0.5, 0.5].map(|share| moved(mean, &contrast.vectors, share * factor * span));
            let title =
                if factor > 1.0 { format!("{factor:.0} × the {what}") } else { format!("The {what}") };
            panels.push(Panel { title, sketch: sketcher.changed(&from, to, colour(1)), ramp: None });
        }
        study.figures.plate(&panels, Layout::Map, Change { start: self.start, factor: 1.0 })
    }
}

/// Stages a figure, and some `values` at the points of a `mean` as a table and, in 3D, as a mesh.
pub(super) fn write<const D: usize>(
    name: &'static str,
    svg: String,
    mean: &Boundary<D>,
    values: &Values,
    output: &OutputDir,
) -> Result<Markup> {
    if D == 3 {
        let named = Vec::from_iter(values.iter().map(|(name, values)| (name.as_str(), values.as_slice())));
        output.write(format!("{name}.vtk"), vtk_bytes_with(mean, &named))?;
    }
    Exhibit { name, svg, csv: table(mean, values)? }
        .write(output, "The values at each point of the mean shape")
}

const AXES: [&str; 3] = ["x", "y", "z"];

fn table<const D: usize>(mean: &Boundary<D>, values: &Values) -> Result<Vec<u8>> {
    let count = mean.points.len();
    let mut header = vec![format!("point,{}", AXES[..D].join(","))];
    header.extend(mean.label(0).map(|_| "label".to_owned()));
    for (name, values) in values {
        match values.len() == count {
            true => header.push(name.clone()),
            false => header.extend(AXES[..D].iter().map(|axis| format!("{name}_{axis}"))),
        }
    }
    let row = |point: usize| {
        let own = values
            .iter()
            .flat_map(|(_, all)| &all[point * all.len() / count..(point + 1) * all.len() / count]);
        (point + 1, mean.points[point].as_slice(), Vec::from_iter(mean.label(point)), Vec::from_iter(own))
    };
    csv_table(&header.join(","), (0..count).map(row))
}

/// The colours of distances as large as `most`: from zero, or inwards and outwards.
fn ramp(most: f64, signed: bool, unit: Option<&str>) -> Ramp {
    let with_unit = |value: f64| number(value) + &unit.map_or(String::new(), |unit| format!(" {unit}"));
    match signed {
        true => {
            let labels =
                vec![format!("−{} (in)", number(most)), with_unit(0.0), format!("+{} (out)", number(most))];
            Ramp { colours: Ramp::DIVERGING, range: [-most, most], labels }
        }
        false => {
            let labels = vec!["0".into(), number(most / 2.0), with_unit(most)];
            Ramp { colours: Ramp::RISING, range: [0.0, most], labels }
        }
    }
}

pub(super) fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| most.max(value.abs()))
}

fn painted<const D: usize>(
    study: &Study<D>,
    mean: &Boundary<D>,
    title: String,
    values: &[f64],
    ramp: Ramp,
) -> Panel<D> {
    let sketch =
        study.figures.sketcher.painted(mean, values.iter().map(|&value| ramp.colour(value)).collect());
    Panel { title, sketch, ramp: Some(ramp) }
}

/// The map of the trait's effect or, with none, of how much each point varies.
pub(super) fn map<const D: usize>(study: &Study<D>, output: &OutputDir) -> Result<Markup> {
    let (mean, deviations) = (study.mean(), study.cohort.shapes.deviations());
    let (svg, mut values) = match study.effect() {
        Some(effect) => {
            let what = |contrast: &Contrast| format!("change {}", when(study, contrast.group.as_deref()));
            let contrasts = effect.contrasts.iter().map(|own| (what(own), own)).collect();
            let (span, least_p) = (span(effect), effect.shape.least_p);
            let changes =
                Changes { mean, contrasts, start: "before the change", span, map: &effect.map, least_p };
            (changes.figure(study)?, changes.values())
        }
        None => {
            let ramp = ramp(largest(&deviations), false, study.unit);
            let panel = painted(study, mean, "Standard deviation".into(), &deviations, ramp);
            (study.figures.plate(&[panel], Layout::Map, Change::OF_MEAN)?, Vec::new())
        }
    };
    values.push(("sd".into(), deviations));
    write("map", svg, mean, &values, output)
}

/// Each of the first modes at its two extremes, with the mean between them.
pub(super) fn modes<const D: usize>(study: &Study<D>) -> Result<Exhibit> {
    let (model, shares) = (&study.model.shape, study.shares());
    let at =
        |mode: usize, weight: f64| (mode, weight, model.instance(&[vec![0.0; mode], vec![weight]].concat()));
    let shown = 0..shares.len().min(SHOWN_MODES);
    let shapes: Vec<_> =
        shown.flat_map(|mode| [-SHOWN_WEIGHT, 0.0, SHOWN_WEIGHT].map(|weight| at(mode, weight))).collect();
    let panel = |(mode, weight, shape): &(usize, f64, Boundary<D>)| {
        let (sketcher, shape) = (&study.figures.sketcher, shape.clone());
        let (title, sketch) = match weight {
            0.0 => {
                let colour = if shape.is_bare() { DARK } else { GREY };
                (format!("Mode {} ({})", mode + 1, percent(shares[*mode])), sketcher.plain(shape, colour))
            }
            _ => {
                (format!("{weight:+} sd").replace('-', "−"), sketcher.changed(model.mean(), shape, colour(0)))
            }
        };
        Panel { title, sketch, ramp: None }
    };
    let svg =
        study.figures.plate(&Vec::from_iter(shapes.iter().map(panel)), Layout::Series(3), Change::OF_MEAN)?;
    let rows = shapes.iter().flat_map(|(mode, weight, shape)| {
        shape
            .points
            .iter()
            .zip(1..)
            .map(move |(position, point)| (mode + 1, weight, point, position.as_slice()))
    });
    let csv = csv_table(&format!("mode,weight,point,{}", AXES[..D].join(",")), rows)?;
    Ok(Exhibit { name: "modes", svg, csv })
}
