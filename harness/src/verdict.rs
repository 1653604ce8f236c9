use std::collections::BTreeSet;

use serde::Serialize;

use crate::bootstrap::{Bootstrap, Interval, mean};
use crate::text::{counted, listed, number};

/// With five subjects or fewer, even a clean sweep happens by chance more than one time in twenty.
const FEWEST_SUBJECTS: usize = 6;

/// One model's Hausdorff errors on unseen shapes.
#[derive(Clone, Debug)]
pub struct Errors {
    /// The model, as it is named after "the".
    pub label: String,
    /// For each mode count, the error of each case.
    pub by_modes: Vec<Vec<f64>>,
}

impl Errors {
    /// Each case's error, averaged over the mode counts.
    fn scores(&self) -> Vec<f64> {
        (0..self.by_modes[0].len())
            .map(|case| mean(self.by_modes.iter().map(|errors| errors[case])))
            .collect()
    }
}

/// How far the model with the lowest error is ahead of a rival.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lead {
    /// The rival's label.
    pub over: String,
    /// The rival's error less the leader's.
    pub difference: Interval,
    /// That difference as a share of the rival's error.
    pub share: f64,
    /// Whether the lead is more than chance explains.
    pub clear: bool,
}

/// Which model is better on some data, by [`Verdict::RULE`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The finding in one sentence.
    pub sentence: String,
    /// The label of the model that is clearly ahead of every other, if there is one.
    pub winner: Option<String>,
    /// The confidence of each lead's interval.
    pub confidence: f64,
    /// The leads of the model with the lowest error, smallest first.
    pub leads: Vec<Lead>,
}

impl Verdict {
    /// The rule, which does not depend on the data.
    pub const RULE: &str = "Each unseen shape gets one score from each model: the Hausdorff error of its \
        projection, averaged over all the mode counts tried. The model with the lowest mean score is called \
        better only if the bootstrap interval of its paired difference from every other model excludes zero, \
        and there are at least six unseen subjects. The intervals resample whole subjects, and share a 5% \
        chance of error between all pairs of models.";

    /// Judges one or more models, measured on the same cases at the same `modes` (one count or more).
    pub fn decide(models: &[Errors], modes: &[usize], bootstrap: Bootstrap, unit: Option<&str>) -> Self {
        // The leader is picked after seeing the data, so every pair counts as a test.
        let pairs = (models.len() * (models.len() - 1) / 2).max(1);
        let confidence = 1.0 - (1.0 - bootstrap.confidence) / pairs as f64;
        let bootstrap = Bootstrap { confidence, ..bootstrap };
        let subjects = BTreeSet::from_iter(bootstrap.subjects).len();

        let mut ranked: Vec<_> =
            models.iter().map(|model| (model, bootstrap.mean(&model.scores()))).collect();
        ranked.sort_by(|a, b| a.1.mean.total_cmp(&b.1.mean));
        let (&(leader, error), rivals) = ranked.split_first().expect("there is a model");
        let lead = |(rival, error): &(&Errors, Interval)| {
            let difference = bootstrap.difference(&rival.scores(), &leader.scores());
            let share = if error.mean > 0.0 { difference.mean / error.mean } else { 0.0 };
            let clear = difference.low > 0.0 && subjects >= FEWEST_SUBJECTS;
            Lead { over: rival.label.clone(), difference, share, clear }
        };
        let leads: Vec<_> = rivals.iter().map(lead).collect();
        let wins = !leads.is_empty() && leads.iter().all(|lead| lead.clear);

        let unit = unit.map_or(String::new(), |unit| format!(" {unit}"));
        let interval = |of: Interval| {
            let percent = (1000.0 * confidence).round() / 10.0;
            format!("{percent}% interval {} to {}{unit}", number(of.low), number(of.high))
        };
        let margin = |lead: &Lead| {
            let (size, percent) = (number(lead.difference.mean), 100.0 * lead.share);
            format!("{size}{unit} ({percent:.1}%) below the {}'s ({})", lead.over, interval(lead.difference))
        };
        let size = match leads.is_empty() {
            true => format!("{}{unit} ({})", number(error.mean), interval(error)),
            false => listed(leads.iter().map(margin)),
        };
        let range = match modes {
            [first, .., last] => format!("averaged over {first} to {last} modes"),
            _ => format!("with {}", counted(modes[0], "mode")),
        };
        let reversals = rivals.iter().filter_map(|(rival, _)| reversal(leader, rival, modes, bootstrap));
        let but = match listed(reversals.filter(|_| subjects >= FEWEST_SUBJECTS)) {
            none if none.is_empty() => none,
            some => format!(", though {some}"),
        };
        let (finding, label) = (finding(&leader.label, &leads, subjects), &leader.label);
        let sentence =
            format!("{finding}: on unseen shapes, {range}, the {label}'s Hausdorff error is {size}{but}.");
        Self { sentence, winner: wins.then(|| label.clone()), confidence, leads }
    }
}

fn finding(leader: &str, leads: &[Lead], subjects: usize) -> String {
    let level = leads.iter().filter(|lead| !lead.clear).map(|lead| format!("the {}", lead.over));
    let level: Vec<_> = std::iter::once(format!("The {leader}")).chain(level).collect();
    match (leads.len(), level.len()) {
        (0, _) => format!("Only the {leader} was measured"),
        (1, 1) => format!("The {leader} is better here"),
        (_, 1) => format!("The {leader} is best here"),
        _ if subjects < FEWEST_SUBJECTS => {
            format!("{} cannot be told apart with only {}", listed(level), counted(subjects, "subject"))
        }
        _ => format!("{} cannot be told apart here", listed(level)),
    }
}

/// Where `rival` clearly beats the leader, which an average over mode counts would hide.
fn reversal(leader: &Errors, rival: &Errors, modes: &[usize], bootstrap: Bootstrap) -> Option<String> {
    let is_ahead = |&k: &usize| bootstrap.difference(&leader.by_modes[k], &rival.by_modes[k]).low > 0.0;
    let counts: Vec<_> = (0..modes.len()).filter(is_ahead).map(|k| modes[k]).collect();
    let noun = if counts == [1] { "mode" } else { "modes" };
    (!counts.is_empty()).then(|| format!("the {} is ahead at {} {noun}", rival.label, listed(counts)))
}
