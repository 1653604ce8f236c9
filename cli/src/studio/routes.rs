//! What the page can ask. A request names cases, and never a path, so it reaches only the data that is open.

use serde::Deserialize;
use serde_json::json;
use shapefit::Result;

use shapefit::landmarking::{Outline, Start};

use super::Revision;
use super::bench::ModelChoice;
use super::landmarks::{self, Edit, SettingsChange};
use super::reply::Reply;
use super::searches::{SearchChoice, StepChoice};
use super::session::Session;
use super::slices::SliceChoice;
use super::studies::StudyChoice;
use super::tracker::Watch;
use super::viewpoints::Turn;
use super::work::surfaces::{Placed, Scheme, Upload};

/// `POST /api/NAME`, with the fields as a JSON object.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Progress {},
    Studio {},
    Model { model: ModelChoice },
    Instance { model: ModelChoice, weights: Vec<f64> },
    Member { model: ModelChoice, case: String },
    Volume { case: String },
    Slice(SliceChoice),
    Truth { case: String },
    Search { search: SearchChoice },
    Step(StepChoice),
    Match { search: SearchChoice, step: usize, vertex: usize },
    Standing { seen: Option<String> },
    Settings {},
    SaveSettings { revision: u64, change: SettingsChange },
    Work { case: String },
    Edit { case: String, revision: Revision, edit: Edit },
    Propose { case: String, slice: usize, start: Start },
    Curve { outline: Outline },
    Redistribute { case: String, slice: usize, outline: Outline },
    Profile { case: String, slice: usize, outline: Outline, point: usize, reach: f64 },
    ReadPoints { case: String, slice: usize, name: String, bytes: Vec<u8> },
    WritePoints { case: String, slice: usize, name: String, outline: Outline },
    Export {},
    Exported {},
    Surface { case: String },
    Scheme {},
    SaveScheme { revision: u64, scheme: Scheme },
    Specimen { case: String },
    SaveSpecimen { case: String, revision: u64, placed: Placed },
    ReadLandmarks { case: String, file: Option<Upload> },
    Turn { pairs: Vec<[[f64; 3]; 2]> },
    Transfer {},
    ExportSurfaces {},
    ExportedSurfaces {},
    Study { study: StudyChoice },
    Trend { study: StudyChoice, contrast: usize, share: f64 },
}

/// A session of either dimension.
pub trait Answers: Send + Sync {
    fn answer(&self, route: Route, progress: &Watch) -> Result<Reply>;
}

impl<const D: usize> Answers for Session<D> {
    fn answer(&self, route: Route, progress: &Watch) -> Result<Reply> {
        let (bench, work) = (|model| self.bench(model, progress), || self.work());
        match route {
            Route::Progress {} | Route::Studio {} => Ok(self.describe()),
            Route::Model { model } => Ok(bench(model)?.describe()),
            Route::Instance { model, weights } => Ok(bench(model)?.instance(&weights)),
            Route::Member { model, case } => bench(model)?.member(&case),
            Route::Volume { case } => self.volume(&case),
            Route::Slice(choice) => self.slice(&choice, progress),
            Route::Truth { case } => self.describe_truth(&case),
            Route::Search { search } => Ok(Reply::of(&self.search(&search, progress)?.summary)),
            Route::Step(StepChoice { search, step }) => {
                let names = bench(search.model)?.part_names();
                Ok(Reply::of(json!({})).with_mesh(self.search(&search, progress)?.shape(step)?, &names))
            }
            Route::Match { search, step, vertex } => self.compare_profile(&search, step, vertex, progress),
            Route::Standing { seen } => Ok(self.standing(seen.as_deref())),
            Route::Settings {} => work()?.settings().map(Reply::of),
            Route::SaveSettings { revision, change } => change.save(&*work()?, revision).map(Reply::of),
            Route::Work { case } => work()?.case(&case).map(Reply::of),
            Route::Edit { case, revision, edit } => edit.save(&*work()?, &case, revision).map(Reply::of),
            Route::Propose { case, slice, start } => work()?.propose(&case, slice, &start).map(Reply::of),
            Route::Curve { outline } => Ok(Reply::of(json!({ "curve": outline.curve()? }))),
            Route::Redistribute { case, slice, outline } => {
                work()?.conform(&case, slice, &outline).map(Reply::of)
            }
            Route::Profile { case, slice, outline, point, reach } => {
                outline.profile(landmarks::nth(&work()?.slices(&case)?, slice)?, point, reach).map(Reply::of)
            }
            Route::ReadPoints { case, slice, name, bytes } => {
                work()?.read_points(&case, slice, &name, &bytes).map(Reply::of)
            }
            Route::WritePoints { case, slice, name, outline } => {
                let bytes = work()?.write_points(&case, slice, &outline, &name)?;
                Ok(Reply::of(json!({ "text": String::from_utf8_lossy(&bytes) })))
            }
            Route::Export {} => self.export().map(Reply::of),
            Route::Exported {} => Ok(Reply::of(work()?.freshness())),
            Route::Surface { case } => self.describe_surface(&case),
            Route::Scheme {} => self.surfaces()?.scheme().map(Reply::of),
            Route::SaveScheme { revision, scheme } => {
                self.surfaces()?.save_scheme(revision, scheme).map(Reply::of)
            }
            Route::Specimen { case } => self.surfaces()?.specimen(&case).map(Reply::of),
            Route::SaveSpecimen { case, revision, placed } => {
                self.surfaces()?.save_specimen(&case, revision, placed).map(Reply::of)
            }
            Route::ReadLandmarks { case, file } => {
                Ok(Reply::of(json!({ "landmarks": self.surfaces()?.landmarks(&case, file)? })))
            }
            Route::Turn { pairs } => Turn::between(&pairs).map(Reply::of),
            Route::Transfer {} => self.surfaces()?.transfer(progress).map(|()| Reply::of(json!({}))),
            Route::ExportSurfaces {} => self.surfaces()?.export().map(|()| Reply::of(json!({}))),
            Route::ExportedSurfaces {} => Ok(Reply::of(self.surfaces()?.freshness())),
            Route::Study { study } => Ok(self.study(&study, progress)?.describe()),
            Route::Trend { study, contrast, share } => self.study(&study, progress)?.moved(contrast, share),
        }
    }
}
