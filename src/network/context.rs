//! Message passing between rows. What a row receives, its context, stands in the last columns of its state.

use super::Rows;
use super::layer::add;

/// The rows that each row is linked to, in pairs that lie opposite each other.
pub(crate) const LINKS: usize = 4;
/// The context has three ranges of channels, which start at these columns: the mean over the linked rows, each
/// linked row's own values, and the mean over all rows. Each is taken from the same columns of the state.
const AROUND: usize = 0;
const EACH: usize = 16;
const ALL: usize = 48;
pub(super) const WIDTH: usize = 64;
/// The channels that one link brings. Opposite links bring the same ones, so that a layer can take their difference.
const BROUGHT: usize = (ALL - EACH) / LINKS;

/// For each row, the rows that it receives messages from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Links(pub Vec<[u32; LINKS]>);

impl Links {
    pub(super) fn fits(&self, rows: usize) -> bool {
        self.0.len() == rows && self.0.iter().flatten().all(|&row| (row as usize) < rows)
    }

    /// Fills in the context.
    pub(super) fn gather(&self, state: &mut Rows) {
        let (width, mut context) = (state.width, [0.0; WIDTH]);
        state.rows().for_each(|row| add(&mut context[ALL..], &row[ALL..WIDTH]));
        context[ALL..].iter_mut().for_each(|sum| *sum /= self.0.len() as f32);
        for (row, links) in self.0.iter().enumerate() {
            let mut around = [0.0; EACH];
            for (k, &link) in links.iter().enumerate() {
                let from = &state.values[link as usize * width..][..ALL];
                add(&mut around, &from[AROUND..EACH]);
                context[EACH + BROUGHT * k..][..BROUGHT]
                    .copy_from_slice(&from[EACH + BROUGHT * (k / 2)..][..BROUGHT]);
            }
            context[AROUND..EACH].copy_from_slice(&around.map(|sum| sum / LINKS as f32));
            state.values[(row + 1) * width - WIDTH..][..WIDTH].copy_from_slice(&context);
        }
    }

    /// The backward pass of [`gather`](Self::gather): adds the context's part of `gradient` to the state's.
    pub(super) fn scatter(&self, gradient: &Rows, state: &mut Rows) {
        let (width, mut all) = (state.width, [0.0; WIDTH - ALL]);
        for (row, links) in gradient.rows().zip(&self.0) {
            let context = &row[width..][..WIDTH];
            let around: [f32; EACH] = std::array::from_fn(|k| context[AROUND + k] / LINKS as f32);
            for (k, &link) in links.iter().enumerate() {
                let to = &mut state.values[link as usize * width..][..ALL];
                add(&mut to[AROUND..EACH], &around);
                add(&mut to[EACH + BROUGHT * (k / 2)..], &context[EACH + BROUGHT * k..][..BROUGHT]);
            }
            add(&mut all, &context[ALL..]);
        }
        let all = all.map(|sum| sum / self.0.len() as f32);
        state.rows_mut().for_each(|row| add(&mut row[ALL..WIDTH], &all));
    }
}
