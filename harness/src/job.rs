//! The comparison of a data set, from its files to the report.

use std::path::PathBuf;

use shapefit::appearance::AppearanceOptions;
use shapefit::dataset::{Data, Dataset, Listing};
use shapefit::io::OutputDir;
use shapefit::training::Kind;
use shapefit::{BuildOptions, Error, Result, Setting, Source, message, screen};

use crate::report::{JOB, REPORT_FILES};
use crate::{FoldCount, Measurement, Settings, Split, Starts, Summary, compare};

/// How to compare the kinds of model on a data set.
#[derive(Clone, Debug, Default)]
pub struct CompareOptions<'a> {
    /// Train on all of the data, and test on these cases.
    pub test: Option<Source>,
    /// The folds, where there is no test set.
    pub folds: FoldCount,
    /// The kinds. With none, all that suit the data.
    pub models: Vec<Kind>,
    /// The folder for the report, if one is wanted.
    pub output: Option<PathBuf>,
    /// How to read the cases and build each model. Its `kind`, `modes` and `export` are not used, and
    /// `augment` adds one more model.
    pub build: BuildOptions<'a>,
}

/// Compares the kinds of model on `data`, and gives the means and every error behind them.
///
/// # Errors
/// If a case cannot be used, the cases are of two kinds or two hands, or the report would replace a file that it must not.
pub fn compare_data(data: Source, options: &CompareOptions) -> Result<(Summary, Vec<Measurement>)> {
    let BuildOptions { ref read, progress, .. } = options.build;
    let training = data.shapes(read, progress)?;
    let test = options.test.clone().map(|test| test.shapes(read, progress)).transpose()?;
    if let Some(output) = &options.output {
        let inputs = training.inputs().chain(test.iter().flat_map(Listing::inputs));
        // Finds a folder that cannot be used now, and not after the comparison.
        OutputDir::new(output, JOB)?.protecting(inputs).check(REPORT_FILES)?;
    }
    let (title, training) = (title(&training), Data::read(&training, progress));
    let decided = training.as_ref().ok().and_then(Data::points_as);
    let test = test.map(|mut test| {
        test.options.points_as = decided.or(test.options.points_as);
        Data::read(&test, progress)
    });
    match &mut Error::gather([training].into_iter().chain(test))?[..] {
        [Data::Plane(cases)] => of_cases(cases, None, title, options),
        [Data::Space(cases)] => of_cases(cases, None, title, options),
        [Data::Plane(cases), Data::Plane(test)] => of_cases(cases, Some(test), title, options),
        [Data::Space(cases), Data::Space(test)] => of_cases(cases, Some(test), title, options),
        _ => Err(Error::Invalid(message!("one of the data and ", Setting::Test, " is 2D, and the other 3D"))),
    }
}

fn of_cases<const D: usize>(
    cases: &mut Dataset<D>,
    mut test: Option<&mut Dataset<D>>,
    title: String,
    options: &CompareOptions,
) -> Result<(Summary, Vec<Measurement>)> {
    let build = &options.build;
    screen(&mut Vec::from_iter([&mut *cases].into_iter().chain(test.as_deref_mut())), build)?;
    let (cases, test) = (&*cases, test.as_deref());
    let appearance = build.appearance_for(&Vec::from_iter([cases].into_iter().chain(test)))?;
    let learned = matches!(appearance, Some(AppearanceOptions::Learned(_)));
    if learned {
        build.progress.remark(message!(
            "Each model learns the appearance anew in each fold, which can take minutes. ",
            Setting::Appearance.to("profile"),
            " or none is far quicker."
        ));
    }
    let settings = Settings {
        title,
        unit: cases.unit().map(str::to_owned),
        models: options.models.clone(),
        augment: build.augment,
        options: build.shape_options(),
        seed: build.seed,
        segment: appearance.map(|_| if learned { Starts::Found } else { Starts::MeanPose }),
        appearance: appearance.unwrap_or_default(),
    };
    let split = test.map_or(Split::Folds(options.folds), |test| Split::Test(test));
    let comparison = compare(cases, split, &settings, build.progress)?;
    options.output.iter().try_for_each(|output| comparison.write(output))?;
    let summary = comparison.summary();
    build.points_overruled(summary.setup.plan.points);
    Ok((summary, comparison.measurements().cloned().collect()))
}

/// The data's name, without the path that a shared report should not show.
pub(crate) fn title(listing: &Listing) -> String {
    const NAMELESS: [&str; 7] = ["all", "train", "test", "manifest", "data", "labels", "masks"];
    let [data] = &listing.sources[..] else { return "shapes".to_owned() };
    let path = data.canonicalize().unwrap_or_else(|_| data.to_owned());
    let own = if path.is_dir() { path.file_name() } else { path.file_stem() };
    let is_telling = |name: &&std::ffi::OsStr| !NAMELESS.iter().any(|word| name.eq_ignore_ascii_case(word));
    own.filter(is_telling)
        .or(path.parent().and_then(|p| p.file_name()))
        .unwrap_or_default()
        .display()
        .to_string()
}
