//! The arrays of a study, by name.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use shapefit::ndarray::Array2;
use shapefit::stats::{Configurations, Contrast, Map};
use shapefit::{Analysis, Morphometrics, Study};

use crate::model::{Object, array, list};

fn rows<'py>(py: Python<'py>, rows: &[impl AsRef<[f64]>]) -> Object<'py> {
    let width = rows.first().map_or(0, |row| row.as_ref().len());
    array(py, Array2::from_shape_fn((rows.len(), width), |(row, at)| rows[row].as_ref()[at]))
}

pub fn arrays<'py>(py: Python<'py>, study: &Study) -> PyResult<Bound<'py, PyDict>> {
    match study {
        Study::Plane(own) => of(py, own),
        Study::Space(own) => of(py, own),
    }
}

fn of<'py, const D: usize>(py: Python<'py>, study: &Analysis<D>) -> PyResult<Bound<'py, PyDict>> {
    let (all, shapes) = (PyDict::new(py), &study.cohort.shapes);
    let ids = |cases: &mut dyn Iterator<Item = usize>| Vec::from_iter(cases.map(|case| &shapes.ids()[case]));
    let named = |name: &str, own: &Configurations| all.set_item(name, (&own.ids, rows(py, &own.coordinates)));
    let mapped = |name: &str, contrasts: &[Contrast], map: &Map| {
        let vectors = rows(py, &Vec::from_iter(contrasts.iter().map(|own| &own.vectors)));
        let displacements = rows(py, &Vec::from_iter(contrasts.iter().map(|own| &own.displacements)));
        all.set_item(name, (vectors, displacements, list(py, map.corrected.clone())))
    };
    all.set_item("ids", shapes.ids())?;
    all.set_item("sizes", list(py, shapes.sizes().to_vec()))?;
    all.set_item("scores", rows(py, &study.cohort.scores))?;
    all.set_item("aligned", rows(py, shapes.coordinates()))?;
    all.set_item("estimated", &study.estimated)?;
    if let Some((_, effect)) = &study.tested {
        mapped("map", &effect.contrasts, &effect.map)?;
    }
    let Morphometrics { anova, symmetry, classification, pls, allometry } = &study.morphometrics;
    if let Some(own) = anova {
        named("residuals", &own.residuals)?;
        named("fitted", &own.fitted)?;
    }
    if let Some(own) = symmetry {
        named("symmetric", &own.symmetric)?;
        named("asymmetric", &own.asymmetric)?;
        mapped("directional", std::slice::from_ref(&own.directional), &own.map)?;
        let each = Vec::from_iter(own.individuals.iter().map(|own| [own.total, own.fluctuating]));
        all.set_item(
            "asymmetry",
            (Vec::from_iter(own.individuals.iter().map(|own| &own.name)), rows(py, &each)),
        )?;
    }
    if let Some(own) = classification {
        let (ids, cases) = (ids(&mut own.cases.iter().map(|own| own.case)), own.cases.iter());
        all.set_item(
            "predicted",
            (&ids, Vec::from_iter(cases.clone().map(|case| &own.groups[case.predicted]))),
        )?;
        all.set_item("canonical", (&ids, rows(py, &Vec::from_iter(cases.map(|case| &case.scores)))))?;
    }
    if let Some(own) = pls {
        all.set_item(
            "pls",
            (ids(&mut own.members.iter().map(|cases| cases[0])), rows(py, &own.axes[0].scores)),
        )?;
    }
    if let Some(own) = allometry {
        all.set_item("allometry", (ids(&mut own.cases.iter().copied()), &own.scores))?;
    }
    Ok(all)
}
