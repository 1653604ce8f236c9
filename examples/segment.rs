//! Learns from masks and their images, saves the model, and finds the object in a new image.
//!
//! `cargo run --release -p shapefit --example segment`

mod study;

use shapefit::{Model, Result, measure};

fn main() -> Result<()> {
    let _folder = study::enter()?;

    let model = Model::build("cases", &Default::default())?;
    model.save("organ.shapefit")?;
    let found = Model::load("organ.shapefit")?.segment("scan.png", &Default::default())?;

    found.mask.save("found.png")?;
    let dice = measure("found.png", "truth.png", &Default::default())?[0].dice.expect("both are masks");
    println!(
        "{:?}: the predicted Dice is {:.3}, and the true one {dice:.3}",
        found.summary.status, found.summary.quality
    );
    assert!(dice > 0.9);
    Ok(())
}
