//! Tests whether two groups differ in shape, and prints the notes on the way.
//!
//! `cargo run --release -p shapefit --example groups`

mod study;

use shapefit::{BuildOptions, Model, Note, Progress, ReadOptions, Result, StatsOptions};

struct Printer;

impl Progress for Printer {
    fn note(&self, note: &Note) {
        println!("{note}");
    }
}

fn main() -> Result<()> {
    let _folder = study::enter()?;

    let model = Model::build("cases/labels", &BuildOptions { progress: &Printer, ..Default::default() })?;
    let read = ReadOptions { table: Some("groups.csv".into()), ..Default::default() };
    let options =
        StatsOptions { by: Some("diagnosis".into()), read, progress: &Printer, ..Default::default() };
    let study = model.stats("cases/labels", &options)?;

    let test = &study.effect().expect("a trait was given").shape;
    println!(
        "The diagnosis accounts for {:.0}% of the variation (p = {:.4}).",
        100.0 * test.r_squared,
        test.p
    );
    assert!(test.p < 0.05);
    Ok(())
}
