use std::borrow::Cow;

use shapefit::Result;
use shapefit::geometry::Boundary;
use shapefit::training::{Case, Cases};
use shapefit_harness::synth::Contours;

pub fn contours(count: usize) -> Vec<Case<2>> {
    Contours { count, ..Contours::default() }.generate(7)
}

/// Cases with a subject each.
pub struct Cohort(pub Vec<(Case<2>, String)>);

impl Cohort {
    /// Contours whose subjects have this many cases each.
    pub fn of(sizes: &[usize]) -> Self {
        let subjects =
            sizes.iter().enumerate().flat_map(|(subject, &size)| vec![format!("s{subject}"); size]);
        Self(contours(sizes.iter().sum()).into_iter().zip(subjects).collect())
    }
}

impl Cases<2> for Cohort {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn id(&self, index: usize) -> &str {
        &self.0[index].0.id
    }

    fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<2>>> {
        Ok(Cow::Borrowed(&self.0[index].0.shape))
    }

    fn subject(&self, index: usize) -> Option<&str> {
        Some(&self.0[index].1)
    }
}
