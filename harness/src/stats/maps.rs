//! Values on the mean shape: as pictures, as a table and as a mesh.

use shapefit::Result;
use shapefit::geometry::{Boundary, Vector};
use shapefit::io::vtk_bytes_with;
use shapefit::stats::{Contrast, Effect, SIGNIFICANCE};

use super::wording::{p, percent, span, when};
use super::{Exhibit, Study};
use crate::files::csv_table;
use crate::picture::{Camera, DARK, GREY, Plate, Ramp, Scene};
use crate::plot::colour;
use crate::portrait::{SHOWN_MODES, SHOWN_WEIGHT};
use crate::text::number;

/// The most contrasts that are drawn. The table and the mesh have them all.
const MOST_DRAWN: usize = 5;
/// A change is magnified until its largest movement is up to this share of the radius.
const VISIBLE: f64 = 0.25;
const MOST_MAGNIFIED: f64 = 20.0;

/// The named values at each point: a number, or a vector.
fn values<const D: usize>(study: &Study<D>) -> Vec<(String, Vec<f64>)> {
    let mut values = Vec::new();
    if let Some(Effect { contrasts, map, .. }) = study.effect() {
        let names = contrasts.iter().filter_map(|contrast| contrast.group.as_deref());
        let are_words = names.flat_map(str::chars).all(|c| c.is_ascii_alphanumeric() || c == '_');
        for (contrast, place) in contrasts.iter().zip(2..) {
            let suffix = match contrast.group.as_ref().filter(|_| contrasts.len() > 1) {
                Some(name) if are_words => format!("_{name}"),
                Some(_) => format!("_group{place}"),
                None => String::new(),
            };
            values.push((format!("displacement{suffix}"), contrast.displacements.clone()));
            values.push((format!("vector{suffix}"), contrast.vectors.clone()));
        }
        if let ([only], false) = (&contrasts[..], study.is_bare()) {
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
    }
    values.push(("sd".into(), study.cohort.shapes.deviations()));
    values
}

/// `map.vtk`.
pub(super) fn mesh<const D: usize>(study: &Study<D>) -> Vec<u8> {
    let values = values(study);
    let named: Vec<_> = values.iter().map(|(name, values)| (name.as_str(), values.as_slice())).collect();
    vtk_bytes_with(study.cohort.shapes.mean(), &named)
}

const AXES: [&str; 3] = ["x", "y", "z"];

fn table<const D: usize>(study: &Study<D>) -> Result<Vec<u8>> {
    let (mean, values) = (study.cohort.shapes.mean(), values(study));
    let count = mean.points.len();
    let mut header = vec![format!("point,{}", AXES[..D].join(","))];
    header.extend(mean.label(0).map(|_| "label".to_owned()));
    for (name, values) in &values {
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

/// The colours of values as large as `most`: from zero, or either side of it.
fn ramp(most: f64, signed: bool) -> Ramp {
    match signed {
        true => {
            let labels = vec![format!("−{}", number(most)), "0".into(), format!("+{}", number(most))];
            Ramp { colours: Ramp::DIVERGING, range: [-most, most], labels }
        }
        false => Ramp { colours: Ramp::RISING, range: [0.0, most], labels: vec!["0".into(), number(most)] },
    }
}

fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| most.max(value.abs()))
}

pub(super) fn map<const D: usize>(study: &Study<D>) -> Result<Exhibit> {
    let (mean, mut plate) = (study.cohort.shapes.mean(), Plate::default());
    // Landmarks hide nothing, so two views of them show all.
    let sides = |shapes: &[&Boundary<D>]| {
        Vec::from_iter(Camera::around(shapes, 4).into_iter().take(if study.is_bare() { 2 } else { 4 }))
    };
    let cameras = sides(&[mean]);
    let painted = |values: &[f64], ramp: &Ramp| {
        Scene::painted(mean, values.iter().map(|&value| ramp.colour(value)).collect())
    };
    let Some(effect) = study.effect() else {
        let deviations = study.cohort.shapes.deviations();
        let ramp = ramp(largest(&deviations), false);
        plate.add(
            &study.in_units("Standard deviation"),
            &painted(&deviations, &ramp),
            &cameras,
            Some(&ramp),
        )?;
        return Ok(Exhibit { name: "map", svg: plate.svg(1), csv: table(study)? });
    };

    let drawn = &effect.contrasts[..effect.contrasts.len().min(MOST_DRAWN)];
    let most = largest(drawn.iter().flat_map(|contrast| &contrast.displacements)) * span(effect);
    let moved = ramp(most, !study.is_bare());
    for contrast in drawn {
        let title = study.in_units(&format!("Change {}", when(study, contrast.group.as_deref())));
        let displacements = Vec::from_iter(contrast.displacements.iter().map(|own| own * span(effect)));
        plate.add(&title, &painted(&displacements, &moved), &cameras, Some(&moved))?;
    }
    // On a logarithmic scale, from what counts as significant to the least there can be.
    let ends = [SIGNIFICANCE, effect.shape.least_p.min(SIGNIFICANCE / 5.0)];
    let sure = Ramp { colours: Ramp::RISING, range: ends.map(|p| -p.ln()), labels: ends.map(p).into() };
    let paint =
        effect.map.corrected.iter().map(|&p| if p <= SIGNIFICANCE { sure.colour(-p.ln()) } else { [215; 3] });
    plate.add(
        "Corrected p; grey is not significant",
        &Scene::painted(mean, paint.collect()),
        &cameras,
        Some(&sure),
    )?;
    for contrast in drawn.iter().filter(|_| D == 2 || drawn.len() == 1) {
        let (title, [from, to]) = magnified(study, effect, contrast);
        let mut scene = Scene::new((&to, colour(1)), (&from, DARK));
        if study.is_bare() {
            scene.lines = from.points.iter().zip(&to.points).map(|(from, to)| [*from, *to]).collect();
        }
        plate.add(&title, &scene, &sides(&[mean, &from, &to]), None)?;
    }
    Ok(Exhibit { name: "map", svg: plate.svg(if D == 2 { 3 } else { 1 }), csv: table(study)? })
}

/// The shapes at the two ends of a change that is made large enough to see, and their title.
fn magnified<const D: usize>(
    study: &Study<D>,
    effect: &Effect,
    contrast: &Contrast,
) -> (String, [Boundary<D>; 2]) {
    let shapes = &study.cohort.shapes;
    let room = VISIBLE * shapes.radius() / (largest(&contrast.vectors) * span(effect));
    let decade = 10f64.powf(room.log10().floor());
    let factor =
        [5.0, 2.0].map(|lead| lead * decade).into_iter().find(|&factor| factor <= room).unwrap_or(decade);
    // A true difference is never shown smaller, and rounding never made to look like one.
    let factor = factor.clamp(1.0, MOST_MAGNIFIED);
    let moves = contrast.vectors.as_chunks::<D>().0;
    let end = |sign: f64| {
        let points = shapes
            .mean()
            .points
            .iter()
            .zip(moves)
            .map(|(point, &by)| point + Vector::from(by) * sign * factor * span(effect) / 2.0);
        shapes.mean().with_points(points.collect())
    };
    (format!("{factor:.0} × the change {}", when(study, contrast.group.as_deref())), [end(-1.0), end(1.0)])
}

/// Each of the first modes at its two extremes, with the mean between them.
pub(super) fn modes<const D: usize>(study: &Study<D>) -> Result<Exhibit> {
    let (model, shares) = (&study.model.shape, study.shares());
    let at =
        |mode: usize, weight: f64| (mode, weight, model.instance(&[vec![0.0; mode], vec![weight]].concat()));
    let shown = 0..shares.len().min(SHOWN_MODES);
    let shapes: Vec<_> =
        shown.flat_map(|mode| [-SHOWN_WEIGHT, 0.0, SHOWN_WEIGHT].map(|weight| at(mode, weight))).collect();
    let camera = [Camera::framing(
        &Vec::from_iter([model.mean()].into_iter().chain(shapes.iter().map(|shown| &shown.2))),
        None,
    )];
    let mut plate = Plate::default();
    for (mode, weight, shape) in &shapes {
        let (title, colour) = match weight {
            0.0 => (format!("mode {}: {}", mode + 1, percent(shares[*mode])), GREY),
            _ => (format!("{weight:+} sd").replace('-', "−"), colour(0)),
        };
        plate.add(&title, &Scene::new((shape, colour), (model.mean(), DARK)), &camera, None)?;
    }
    let rows = shapes.iter().flat_map(|(mode, weight, shape)| {
        shape
            .points
            .iter()
            .zip(1..)
            .map(move |(position, point)| (mode + 1, weight, point, position.as_slice()))
    });
    let csv = csv_table(&format!("mode,weight,point,{}", AXES[..D].join(",")), rows)?;
    Ok(Exhibit { name: "modes", svg: plate.svg(3), csv })
}
