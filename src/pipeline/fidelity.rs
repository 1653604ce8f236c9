//! What a job says, and does, about how closely a model follows its cases.

use super::screening::ids;
use crate::training::{Cases, Fidelity, Kind, Model, Quality, Representation, SetFidelity};
use crate::words::{rounded, some_of};
use crate::{Error, Finding, Message, Result, Setting, message};

impl SetFidelity {
    /// Its figures in words.
    pub fn describe(&self) -> String {
        let Fidelity { distance, size_ratio, folded_share, .. } = self.median;
        let size = ["length", "area", "volume"][self.power - 1];
        format!(
            "distance {}, {size} ratio {size_ratio:.2} ({:.2} for the mean), {:.1}% of cells folded",
            distance.map_or_else(|| "not measured".to_owned(), rounded),
            self.mean_size_ratio,
            100.0 * folded_share
        )
    }
}

/// How closely a `model` follows `cases` of this `quality`: as a whole, and then by part. If they are its `own`, its
/// mean must also be like them in size.
///
/// # Errors
/// If it does not follow them.
pub(super) fn check_fidelity<const D: usize>(
    model: &Model<D>,
    cases: &dyn Cases<D>,
    quality: &[Quality],
    are_own: bool,
) -> Result<Vec<SetFidelity>> {
    let all = SetFidelity::of(&model.shape, quality);
    let (mut failed, mut faults) = (Vec::new(), Vec::new());
    for (at, set) in all.iter().enumerate() {
        let unfollowed = model.unfollowed(quality, at);
        let has_wrong_mean = are_own && set.has_wrong_mean(model.encoder.alignment());
        let own = if has_wrong_mean { quality.to_vec() } else { unfollowed };
        if !own.is_empty() {
            let part = set.median.label.map_or_else(String::new, |label| format!("label {label}: "));
            faults.push(format!("({part}{})", SetFidelity::of(&model.shape, &own)[at].describe()));
            failed.extend(own.iter().map(|case| case.index));
        }
    }
    if failed.is_empty() {
        return Ok(all);
    }
    failed.sort_unstable();
    failed.dedup();
    let note = Finding::NotFollowed.about(ids(cases, failed));
    let reason = message!(
        format!("the model does not follow {} of the {} cases: ", note.cases.len(), cases.count()),
        format!("{} {}. ", some_of(&note.cases), some_of(faults)),
        if are_own {
            remedy(model)
        } else {
            "Check that they are the model's object, or build a model of them".into()
        }
    );
    Err(Error::Refused { note: note.into(), reason })
}

/// What may give a model that follows its cases.
fn remedy<const D: usize>(model: &Model<D>) -> Message {
    if model.encoder.aligner().is_none() {
        return message!("Their points seem not to correspond; see ", Setting::Correspondence.to("find"));
    }
    let (points, mean) = (model.shape.mean().points.len(), model.shape.mean());
    let kind = if model.encoder.kind() == Kind::Pdm { message!() } else { message!(", a PDM") };
    let parts = match mean.labels.is_empty() {
        true => message!(),
        false => message!(", leaving such parts out with ", Setting::Labels),
    };
    message!(
        "They are too thin, too intricate or too varied for it. Try more than its {points} points (",
        Setting::Points,
        ")",
        kind,
        parts,
        ", or a `landmarks` column to guide the registration"
    )
}
