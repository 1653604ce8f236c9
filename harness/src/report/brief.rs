//! A comparison in a few lines, for the terminal.

use std::fmt::{self, Display};

use super::segmentation::PART_TITLE;
use super::tables;
use crate::measurement::{Method, Role};
use crate::summary::{Summaries, Summary};

impl Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.setup.title.is_empty() {
            write!(out, "{}: ", self.setup.title)?;
        }
        writeln!(out, "{}", self.setup)?;
        writeln!(out, "{}:", self.setup.in_units("Mean Hausdorff error on unseen shapes"))?;
        write!(out, "{}{}", tables::hausdorff(self, Method::Projected, Role::Test), self.verdict.sentence)?;
        if let Some((title, table)) = self.landmark_table() {
            write!(out, "\n{title}:\n{}", table.to_string().trim_end())?;
        }
        if let Some(segmentation) = &self.segmentation {
            write!(out, "\n{}:\n{}", segmentation.title(self), segmentation.table().to_string().trim_end())?;
            if let Some(table) = segmentation.part_table() {
                write!(out, "\n{PART_TITLE}:\n{}", table.to_string().trim_end())?;
            }
        }
        self.warning.iter().try_for_each(|warning| write!(out, "\n{warning}"))
    }
}

impl Display for Summaries {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let texts: Vec<_> = self.comparisons.iter().map(|filed| filed.summary.to_string()).collect();
        out.write_str(&texts.join("\n\n"))
    }
}
