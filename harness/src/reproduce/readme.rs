use super::experiments::{EXPERIMENTS, Experiment, Source};
use crate::measurement::Method;
use crate::report::tables;
use crate::summary::Summary;
use crate::text::markdown_page;
use crate::verdict::Verdict;

const OPENING: &str = "# Results

`shapefit reproduce -o reports --data FOLDER` writes this page and the folders beside it. Each folder \
has the plots with their values, and a comparison's has `summary.csv` and `settings.json`. [Comparing models](../docs/comparing.md) \
explains them. [True correspondence](truth/README.md) has a page of its own.

The contours are our reconstruction of the experiment in Liersch, Sovakar and Kobbelt, \"Parameter \
Reduction and Automatic Generation of Active Shape Models\". The PDM takes each contour's 64 points as \
landmarks, and the DDM and the hybrid have a domain of 64 points. The paper gives neither its subdivision \
rule nor its deformation, so several stand side by side. It measures training shapes only; the unseen \
shapes here are a second draw.";

const SEGMENTATION: &str = "The search with the PDM is an active shape model (ASM), and the same search with \
the DDM is the paper's active displacement model (ADM). The paper reports practically no difference between \
the two. Here all models have grey-level profiles and the default settings, and the same folds and starts. “No \
search” takes the PDM's start as the result. A failed search counts in every mean, with Dice 0. The default \
appearance, which is learned, has [a page of its own](learned/README.md); `reproduce --only ingredients` measures what each of its parts adds.";

/// The verdicts, the searches, and then each experiment's tables, in Markdown.
pub(super) fn readme(results: &[(&Experiment, Summary)], kidneys: Vec<String>) -> String {
    let mut parts = vec![OPENING.into(), "## Verdicts".into(), Verdict::RULE.into()];
    let verdict = |(experiment, summary): &(&Experiment, Summary)| {
        format!("- **{}.** {}", experiment.title, summary.verdict.sentence)
    };
    parts.push(results.iter().map(verdict).collect::<Vec<_>>().join("\n"));
    if results.len() < EXPERIMENTS.len() {
        parts.push("The experiments on real data were not run: they need `--data`.".into());
    }
    let searches: Vec<_> =
        results.iter().flat_map(|(experiment, summary)| searches(experiment, summary)).collect();
    if !searches.is_empty() {
        parts.extend(["## Segmentation: ASM against ADM".into(), SEGMENTATION.into()]);
    }
    parts.extend(searches.into_iter().chain(kidneys));
    parts.extend(results.iter().flat_map(|(experiment, summary)| section(experiment, summary)));
    markdown_page(&parts)
}

fn searches(experiment: &Experiment, summary: &Summary) -> Vec<String> {
    let Some(segmentation) = &summary.segmentation else { return Vec::new() };
    vec![
        format!("### {}", experiment.title),
        segmentation.title(summary) + ":",
        segmentation.table().markdown(),
        format!(
            "![Distance to the truth against the iteration]({}/segmentation_error.svg)",
            experiment.folder
        ),
    ]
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
