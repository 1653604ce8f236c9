//! How rows hear from each other. The context stands in the last columns of a state.

use super::Rows;
use super::layer::add;

/// The rows that each row is linked to, in pairs that lie opposite each other.
pub(crate) const LINKS: usize = 4;
/// The context has the mean of some channels over the linked rows, others from each linked row by itself,
/// and the mean of yet others over all rows. Each starts at the column of the state that it is taken from.
const AROUND: usize = 0;
const EACH: usize = 16;
const ALL: usize = 48;
pub(super) const WIDTH: usize = 64;
/// The channels that one link brings. Opposite links bring the same ones, so their difference is a slope.
const BROUGHT: usize = (ALL - EACH) / LINKS;

/// For each row, the rows that it hears from.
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

    /// Adds the gradient by the context, which stands in `slopes`, to that by the state.
    pub(super) fn scatter(&self, slopes: &Rows, state: &mut Rows) {
        let (width, mut all) = (state.width, [0.0; WIDTH - ALL]);
        for (row, links) in slopes.rows().zip(&self.0) {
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
