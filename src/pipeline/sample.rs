//! Shapes that a model makes: random ones, or the one with given weights.

use std::path::{Path, PathBuf};

use ndarray::{Array2, Array3};
use rayon::prelude::*;

use super::model::either;
use super::table::score_columns;
use super::{Model, Shape};
use crate::io::formats::named_shape_bytes;
use crate::io::{OutputDir, csv_bytes, file_name};
use crate::{Progress, Result, Silent};

const WEIGHTS: &str = "weights.csv";

/// Which shapes to make.
#[derive(Clone, Debug)]
pub struct SampleOptions<'a> {
    /// How many to draw.
    pub count: usize,
    /// Vary so many modes, and not just all the learned ones. A larger number takes in added modes.
    pub modes: Option<usize>,
    /// Or else make the one shape with these weights of the first modes, in standard deviations.
    pub weights: Option<Vec<f64>>,
    /// For one seed, a smaller count gives the first of a larger one's shapes.
    pub seed: u64,
    /// Hears how the work is going.
    pub progress: &'a dyn Progress,
}

impl Default for SampleOptions<'_> {
    fn default() -> Self {
        Self { count: 10, modes: None, weights: None, seed: 0, progress: &Silent }
    }
}

/// Shapes with the cells and the labels of the model's [mean](Model::mean).
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    /// Indexed `[shape, mode]`, in standard deviations.
    pub weights: Array2<f64>,
    /// Indexed `[shape, point, axis]`.
    pub points: Array3<f64>,
}

/// What [`Model::sample_into`] wrote.
#[derive(Clone, Debug, PartialEq)]
pub struct SampleFiles {
    /// The weights of each shape.
    pub weights: Vec<Vec<f64>>,
    /// The file of each shape, and then the table of their weights.
    pub files: Vec<PathBuf>,
}

impl Model {
    /// The shape with these `weights` of the first modes, in standard deviations.
    ///
    /// # Errors
    /// If there are more weights than modes, or one is absurdly large.
    ///
    /// # Example
    #[doc = example!(
        "assert_eq!(model.instance(&[0.0])?, model.mean());",
    )]
    pub fn instance(&self, weights: &[f64]) -> Result<Shape> {
        either!(&self.any, |model, _| model.shape.checked_instance(weights).map(Shape::from))
    }

    /// Draws random shapes.
    ///
    /// # Example
    #[doc = example!(
        "let drawn = model.sample(&SampleOptions { count: 5, modes: Some(2), ..Default::default() })?;",
        "assert_eq!(drawn.weights.dim(), (5, 2));",
    )]
    pub fn sample(&self, options: &SampleOptions) -> Result<Samples> {
        let weights = self.sample_weights(options)?;
        let (count, points) = (weights.len(), either!(&self.any, |model, _| model.shape.mean().points.len()));
        let mut all = Array3::zeros((count, points, self.dimension()));
        let each = all.as_slice_mut().expect("it is new").par_chunks_mut(points * self.dimension());
        each.zip(&weights).try_for_each(|(own, weights)| {
            own.copy_from_slice(self.instance(weights)?.points.as_slice().expect("it is new"));
            options.progress.step()
        })?;
        let weights =
            Array2::from_shape_fn((count, weights.first().map_or(0, Vec::len)), |(i, j)| weights[i][j]);
        Ok(Samples { weights, points: all })
    }

    /// The same, and writes them into `folder` as `sample001.ply` or `sample001.csv` and so on, with `weights.csv`.
    ///
    /// # Example
    #[doc = example!(
        r#"assert!(model.sample_into("drawn", &Default::default())?.files[0].ends_with("sample001.csv"));"#,
    )]
    pub fn sample_into(&self, folder: impl AsRef<Path>, options: &SampleOptions) -> Result<SampleFiles> {
        sample_into(self, folder.as_ref(), options)
    }

    fn sample_weights(&self, options: &SampleOptions) -> Result<Vec<Vec<f64>>> {
        let modes = self.learned_modes_or(options.modes, options.progress);
        let weights = match &options.weights {
            Some(weights) => vec![weights.clone()],
            None => either!(&self.any, |model, _| model.shape.samples(options.count, modes, options.seed))?,
        };
        options.progress.stage("Sampling", weights.len());
        Ok(weights)
    }
}

fn sample_into(model: &Model, folder: &Path, options: &SampleOptions) -> Result<SampleFiles> {
    let weights = model.sample_weights(options)?;
    let digits = weights.len().to_string().len().max(3);
    let ids = Vec::from_iter((1..=weights.len()).map(|number| format!("sample{number:0digits$}")));
    let names =
        Vec::from_iter(ids.iter().map(|id| file_name(id, model.shape_extension())).chain([WEIGHTS.into()]));
    let output = OutputDir::new(folder, "sample")?.protecting(&model.path);
    output.check(&names)?;

    weights.par_iter().zip(&names).try_for_each(|(weights, name)| {
        output.write(
            name,
            either!(&model.any, |model, _| named_shape_bytes(
                &model.shape.checked_instance(weights)?,
                &model.conventions.landmark_names
            ))?,
        )?;
        options.progress.step()
    })?;
    let header =
        ["id".to_owned()].into_iter().chain(score_columns(weights.first().map_or(0, Vec::len))).collect();
    let row = |(id, weights): (String, &Vec<f64>)| {
        [id].into_iter().chain(weights.iter().map(f64::to_string)).collect()
    };
    output.write(WEIGHTS, csv_bytes([header].into_iter().chain(ids.into_iter().zip(&weights).map(row)))?)?;
    output.finish_afresh(options.progress)?;
    Ok(SampleFiles { weights, files: names.iter().map(|name| folder.join(name)).collect() })
}
