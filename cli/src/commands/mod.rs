//! One module a command.

mod build;
mod compare;
mod complete;
mod convert;
mod demo;
mod info;
mod measure;
mod project;
mod reproduce;
mod sample;
mod segment;
mod stats;
mod studio;
mod synth;
mod transfer;

use shapefit::{Progress, Result};

use crate::terminal::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compare the models on synthetic contours and kidneys; needs no files
    Demo(demo::Args),
    /// Report which kind of model suits a data set
    Compare(compare::Args),
    /// Build a shape model
    Build(build::Args),
    /// Approximate shapes with a model, and give their scores
    Project(project::Args),
    /// Find the modelled object in images
    Segment(segment::Args),
    /// Write random shapes from a model, or one with given weights
    Sample(sample::Args),
    /// Infer a whole shape, with its uncertainty, from a part of it or from landmarks
    Complete(complete::Args),
    /// Carry landmarks from a few templates to other shapes
    Transfer(transfer::Args),
    /// Report scores and outliers, and test whether shape depends on a group or a number
    Stats(stats::Args),
    /// Measure the distances between two shapes, where they lie
    Measure(measure::Args),
    /// Describe an image, a mesh, points, a data set or a model
    Info(info::Args),
    /// Write an image, a mesh or points in another format, or turn a mask into a mesh and back
    Convert(convert::Args),
    /// See models and searches, and landmark images, in the browser
    Studio(studio::Args),
    /// Make a synthetic data set
    #[command(subcommand)]
    Synth(synth::Set),
    /// Regenerate the project's reports
    Reproduce(reproduce::Args),
}

impl Command {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        match self {
            Self::Demo(args) => args.run(seed, progress),
            Self::Compare(args) => args.run(seed, progress),
            Self::Build(args) => args.run(seed, progress),
            Self::Project(args) => args.run(progress),
            Self::Segment(args) => args.run(progress),
            Self::Sample(args) => args.run(seed, progress),
            Self::Complete(args) => args.run(progress),
            Self::Transfer(args) => args.run(progress),
            Self::Stats(args) => args.run(seed, progress),
            Self::Measure(args) => args.run(progress),
            Self::Info(args) => args.run(progress),
            Self::Convert(args) => args.run(progress),
            Self::Studio(args) => args.run(seed, progress),
            Self::Synth(set) => set.run(seed),
            Self::Reproduce(args) => args.run(progress),
        }
    }
}
