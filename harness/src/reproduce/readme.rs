use super::experiments::{EXPERIMENTS, Experiment, Source};
use crate::measurement::Method;
use crate::report::tables;
use crate::summary::Summary;
use crate::verdict::Verdict;

const OPENING: &str = "# Results

`shapefit reproduce -o reports --data FOLDER` writes this page and the folders beside it. Each folder \
has the plots with their values, `summary.csv` and `settings.json`. [Comparing models](../docs/comparing.md) \
explains them.

The contours are our reconstruction of the experiment in Liersch, Sovakar and Kobbelt, \"Parameter \
Reduction and Automatic Generation of Active Shape Models\". The PDM takes each contour's 64 points as \
landmarks, and the DDM and the hybrid have a domain of 64 points. The paper gives neither its subdivision \
rule nor its deformation, so several stand side by side. It measures training shapes only; the unseen \
shapes here are a second draw.";

/// The verdicts, and then each experiment's tables, in Markdown.
pub(super) fn readme(results: &[(&Experiment, Summary)]) -> String {
    let mut parts = vec![OPENING.into(), "## Verdicts".into(), Verdict::RULE.into()];
    let verdict = |(experiment, summary): &(&Experiment, Summary)| {
        format!("- **{}.** {}", experiment.title, summary.verdict.sentence)
    };
    parts.push(results.iter().map(verdict).collect::<Vec<_>>().join("\n"));
    if results.len() < EXPERIMENTS.len() {
        parts.push("The experiments on real data were not run: they need `--data`.".into());
    }
    parts.extend(results.iter().flat_map(|(experiment, summary)| section(experiment, summary)));
    parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn section(experiment: &Experiment, summary: &Summary) -> Vec<String> {
    let mut parts = vec![format!("## {}", experiment.title), format!("{}.", summary.setup)];
    if let Source::Real { set, .. } = experiment.source {
        parts.push(format!("Data: {}.", set.credit));
    }
    parts.extend(summary.warning.clone());
    parts
        .push(format!("![Hausdorff error against the number of modes]({}/hausdorff.svg)", experiment.folder));
    let unseen = |method| tables::hausdorff_in_full(summary, method);
    let tables = [
        ("Summed Hausdorff error on the training shapes", tables::hausdorff_sum(summary)),
        ("Mean Hausdorff error on unseen shapes", unseen(Method::Projected)),
        ("The same, fitted to the surface", unseen(Method::Fitted)),
        ("Mean distance on unseen shapes", tables::mean_distance(summary)),
    ];
    for (title, table) in tables {
        parts.extend([summary.setup.in_units(title) + ":", table.markdown()]);
    }
    parts
}
