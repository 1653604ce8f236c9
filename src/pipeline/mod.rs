//! One call for each job, in either dimension. The command, the studio and Python do their work through these.
//!
//! A job on cases comes in three forms: [`Model::project`] takes one case, [`Model::project_all`] takes many
//! and returns each one's result or error, and [`Model::project_into`] writes the results into a folder.

/// A running example, in a folder with the files of `examples/study` and a `model` of them.
macro_rules! example {
    ($($line:literal),* $(,)?) => {
        concat!(
            "```\n# mod study { include!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/examples/study/mod.rs\")); }\n",
            "# use shapefit::*;\n# let _folder = study::enter()?;\n",
            "# let model = Model::build(\"cases\", &BuildOptions { appearance: Some(AppearanceKind::Profile), ..Default::default() })?;\n",
            $($line, "\n",)*
            "# Ok::<(), Error>(())\n```"
        )
    };
}

mod arrays;
mod batch;
mod build;
mod cohort;
mod complete;
mod convert;
mod describe;
mod export;
mod fidelity;
mod measure;
mod model;
mod morphometrics;
mod project;
mod question;
mod region;
mod review;
mod sample;
mod scores;
mod screening;
mod segment;
mod source;
mod stats;
mod table;
mod train;
mod transfer;

pub use arrays::{Encoding, Labels, Mask, Shape};
pub use batch::{Outcome, Outcomes};
pub use build::BuildFiles;
pub use complete::{CompleteOptions, Completion, CompletionSummary};
pub use convert::{ConvertOptions, convert};
pub use describe::{DataInfo, Description, ImageInfo, MeshInfo, PointsInfo, describe};
pub use measure::{InspectOptions, Measures, measure};
pub use model::{Model, ModelInfo};
pub use morphometrics::Morphometrics;
pub use project::{ProjectOptions, Projection, ProjectionSummary};
pub use question::StatsOptions;
pub use review::{CaseReview, Review};
pub use sample::{SampleFiles, SampleOptions, Samples};
pub use scores::{MeanScore, Score, Scores, measure_all, measure_into};
pub use screening::screen;
pub use segment::{SegmentOptions, Segmentation, SegmentationSummary};
pub use source::Source;
pub use stats::{Analysis, Study};
pub use train::{AppearanceKind, BuildOptions, Modes, Trained, train};
pub use transfer::{
    TemplateCheck, Transfer, TransferOptions, TransferPicture, Transfers, transfer, transfer_into,
};
