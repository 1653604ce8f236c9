//! Runs every job on a data set with images, and prints the results as JSON. The Python package's tests hold
//! them against the command's and Python's.
//!
//! `every_job MANIFEST SHAPE IMAGE FOLDER LABELS [parts]`. SHAPE and IMAGE are of the other hand, and are mirrored.

use std::path::Path;

use serde_json::json;
use shapefit::training::Kind;
use shapefit::{
    AppearanceKind, BuildOptions, CompleteOptions, InspectOptions, Model, ProjectOptions, ReadOptions,
    Result, SegmentOptions, StatsOptions, convert, measure,
};
use shapefit_harness::{CompareOptions, FoldCount, compare_data};

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let [_, data, shape, image, folder, labels, parts @ ..] =
        &Vec::from_iter(args.iter().map(String::as_str))[..]
    else {
        return Err(shapefit::Error::invalid("give MANIFEST SHAPE IMAGE FOLDER LABELS [parts]"));
    };
    let (data, shape, image, folder) = (*data, *shape, *image, Path::new(folder));
    let labels = labels.split(',').map(|label| label.parse().expect("a label is a number")).collect();
    let read = ReadOptions { labels, parts: !parts.is_empty(), ..Default::default() };

    let appearance = Some(AppearanceKind::Profile);
    let build = BuildOptions {
        kind: Some(Kind::Ddm),
        points: Some(150),
        appearance,
        read: read.clone(),
        ..Default::default()
    };
    Model::build(data, &build)?.save(folder.join("m.shapefit"))?;
    let model = Model::load(folder.join("m.shapefit"))?;

    // The labels and the parts are now the model's own.
    let mirrored = ReadOptions { mirror: true, ..Default::default() };
    let projected = model.project(shape, &ProjectOptions { read: mirrored.clone(), ..Default::default() })?;
    let completed = model.complete(shape, &CompleteOptions { read: mirrored, ..Default::default() })?;
    let found = model.segment(image, &SegmentOptions { mirror: true, ..Default::default() })?;
    let study = model.stats(data, &StatsOptions { by: Some("age".into()), ..Default::default() })?;
    convert(projected.shape.into_input("projected"), folder.join("projected.ply"), &Default::default())?;
    completed.shape.save(folder.join("completed.ply"))?;
    found.shape.save(folder.join("found.ply"))?;
    found.mask.save(folder.join("found.nii.gz"))?;
    let measures = measure(folder.join("found.ply"), shape, &InspectOptions { read, ..Default::default() });

    let build = BuildOptions { appearance: Some(AppearanceKind::None), ..build };
    let compare =
        CompareOptions { folds: FoldCount::Exactly(2), models: vec![Kind::Ddm], build, ..Default::default() };
    let results = json!({
        "project": projected.summary.scores,
        "complete": completed.summary.scores,
        "segment": [found.summary.quality, found.summary.size],
        "sample": model.sample(&Default::default())?.weights.row(0).to_vec(),
        "stats": study.effect().map(|effect| [effect.shape.f, effect.shape.p]),
        "measure": measures?[0].distances.hausdorff,
        "compare": compare_data(data.into(), &compare)?.0.verdict.sentence,
    });
    println!("{results}");
    Ok(())
}
