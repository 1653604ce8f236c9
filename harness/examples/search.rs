//! Searches an image with a representation and an appearance of our own.
//!
//! `cargo run -p shapefit-harness --example search` prints the error at each iteration.

#[path = "own/edges.rs"]
mod edges;
#[path = "own/fourier.rs"]
mod fourier;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shapefit::geometry::{Pose, Vector, distances};
use shapefit::image::{Grid, rasterise};
use shapefit::model::State;
use shapefit::search::{Search, SearchOptions};
use shapefit::training::{Model, Options, Plan};
use shapefit::{Result, Silent};
use shapefit_harness::synth::Contours;

use self::edges::Edges;
use self::fourier::Fourier;

const PIXEL: f64 = 0.025;

/// The mean distance from the truth in pixels, at the start and after each iteration.
fn search() -> Result<Vec<f64>> {
    let mut cases = Contours { count: 41, ..Contours::default() }.generate(0);
    let unseen = cases.remove(40).shape;
    let plan = Plan::new(&cases, &Options { points: Some(64), ..Options::default() }, &Silent)?;
    let model = Model::train(Fourier::learn(&cases, &plan)?, &cases, plan.modes, &Silent)?.model;

    let mut image = rasterise(&unseen, &Grid::around(unseen.bounds(), PIXEL, 30)).map(|&v| f32::from(v));
    let mut random = ChaCha8Rng::seed_from_u64(0);
    image.values.iter_mut().for_each(|value| *value += random.random_range(0.0..0.5));

    let pose = Pose { shift: Vector::from([10.0, -6.0]) * PIXEL, ..Pose::identity() };
    let start = State { pose, weights: vec![0.0; model.shape.modes_for(0.98)] };
    let steps = Search::new(&model, &Edges, &image, start, SearchOptions::default())?;
    let shapes = [model.shape.mean().transformed(&pose)].into_iter().chain(steps.map(|step| step.shape));
    Ok(shapes.map(|shape| distances(&shape, &unseen).mean_distance / PIXEL).collect())
}

fn main() -> Result<()> {
    for (iteration, error) in search()?.iter().enumerate() {
        println!("iteration {iteration:2}: {error:.2} pixels from the truth");
    }
    Ok(())
}

#[test]
fn the_search_ends_within_a_pixel() {
    let errors = search().unwrap();
    assert!(errors[0] > 4.0 && errors[errors.len() - 1] < 1.0, "{errors:?}");
}
