//! Compares a representation of our own with the library's: elliptic Fourier descriptors.
//!
//! `cargo run -p shapefit-harness --example fourier -- DIR` writes the report into DIR.

#[path = "own/fourier.rs"]
mod fourier;

use shapefit::{Result, Silent};
use shapefit_harness::synth::Contours;
use shapefit_harness::{FoldCount, Linear, Settings, Split, compare_with};

use self::fourier::Fourier;

fn main() -> Result<()> {
    let dir = std::env::args().nth(1).unwrap_or("fourier-report".into());
    let cases = Contours { count: 100, ..Contours::default() }.generate(0);
    let settings = Settings { title: "synthetic contours".into(), ..Settings::default() };

    let fourier = Linear::new("Fourier model", Fourier::learn);
    let comparison = compare_with(&[&fourier], &cases, Split::Folds(FoldCount::Auto), &settings, &Silent)?;

    comparison.write(dir.as_ref())?;
    println!("{}\nThe report is {dir}/report.html", comparison.summary());
    Ok(())
}
