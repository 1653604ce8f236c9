//! Models landmarks that are in memory, and works with the results as arrays.
//!
//! `cargo run --release -p shapefit --example arrays`

use shapefit::dataset::Given;
use shapefit::ndarray::{Array2, array};
use shapefit::{Model, Result, SampleOptions, Shape};

/// Five landmarks of a house, whose roof has this `height`.
fn house(height: f64) -> Shape {
    let points = array![[0.0, 0.0], [4.0, 0.0], [4.0, 3.0], [1.0, 3.0 + height], [0.0, 3.0]];
    Shape { points, cells: Array2::zeros((0, 2)), labels: Vec::new() }
}

fn main() -> Result<()> {
    let case = |height: f64| Given::from(house(height).into_input(&format!("roof {height}")));
    let model = Model::build(Vec::from([1.0, 1.5, 2.0, 2.5, 3.0].map(case)), &Default::default())?;
    println!(
        "The first mode moves the landmarks by\n{:.2}",
        model.basis().outer_iter().next().expect("it has one")
    );

    let scores = model.project(house(2.8).into_input("a new house"), &Default::default())?.summary.scores;
    println!("A roof of 2.8 scores {:.2}.", scores[0]);
    assert!((scores[0].abs() - 1.0).abs() < 0.1);

    let drawn = model.sample(&SampleOptions { count: 100, ..Default::default() })?;
    assert_eq!(drawn.points.dim(), (100, 5, 2));
    Ok(())
}
