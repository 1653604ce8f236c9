//! Fits the weights of the segmenter's failure score again, and prints them beside those in use.
//!
//! `cargo run --release -p shapefit-harness --example failure_weights -- DATA...`, where each is a training set
//! with images.

use shapefit::appearance::LearnedOptions;
use shapefit::dataset::{Data, ReadOptions, read_data};
use shapefit::segment::FailureWeights;
use shapefit::{Result, Silent};
use shapefit_harness::FoldCount;
use shapefit_harness::failure_weights::searches;

fn main() -> Result<()> {
    let (mut groups, options) = (Vec::new(), LearnedOptions::default());
    for path in std::env::args().skip(1) {
        groups.extend(match read_data(path, &ReadOptions::default(), &Silent)? {
            Data::Plane(cases) => searches(&cases, FoldCount::Auto, options, &Silent)?,
            Data::Space(cases) => searches(&cases, FoldCount::Auto, options, &Silent)?,
        });
    }
    let (fitted, all) = (FailureWeights::fit(&groups)?, groups.concat());
    println!(
        "{} of {} searches failed.\nfitted  in use",
        all.iter().filter(|search| search.1).count(),
        all.len()
    );
    for ((fitted, in_use), name) in
        fitted.0.iter().zip(FailureWeights::default().0).zip(FailureWeights::NAMES)
    {
        println!("{fitted:6.2}  {in_use:6.2}  {name}");
    }
    Ok(())
}
