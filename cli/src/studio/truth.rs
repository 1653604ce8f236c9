//! Scoring a search against the case's own shape.

use shapefit::geometry::Boundary;
use shapefit::image::{Image, dice, rasterise};

/// A Dice is the mean over the parts. That of their union would not see the walls between them, nor a small one.
pub struct Truth<const D: usize> {
    /// Each with its label and its number in a search's mask, or with none for the whole.
    parts: Vec<(Boundary<D>, Option<(i64, u8)>)>,
}

impl<const D: usize> Truth<D> {
    /// For a model whose parts have these `labels`. Bare landmarks have no Dice.
    pub fn new(shape: &Boundary<D>, labels: &[i64]) -> Option<Self> {
        let numbered = |part: Boundary<D>| {
            let own = labels.iter().copied().zip(1..=u8::MAX).find(|own| part.label(0) == Some(own.0))?;
            Some((part, Some(own)))
        };
        let mut parts = Vec::from_iter(shape.parts().into_iter().filter_map(numbered));
        if parts.is_empty() {
            parts.push((shape.clone(), None));
        }
        (!shape.is_bare()).then_some(Self { parts })
    }

    pub fn count(&self) -> usize {
        self.parts.len()
    }

    /// On the voxels of `image`. A part that the shape lacks counts as 0.
    pub fn dice_of_shape(&self, shape: &Boundary<D>, image: &Image<f32, D>) -> f64 {
        let parts = shape.parts();
        self.mean(|truth, part| {
            let own = match part {
                Some((label, _)) => parts.iter().find(|own| own.label(0) == Some(label))?,
                None => shape,
            };
            let grid = image.near(&[truth.bounds(), own.bounds()].concat(), 0.0)?.grid;
            Some(dice(&rasterise(truth, &grid), &rasterise(own, &grid)))
        })
    }

    pub fn dice_of_mask(&self, mask: &Image<u8, D>) -> f64 {
        self.mean(|truth, part| {
            let own = mask.map(|&value| part.map_or(value, |(_, number)| u8::from(value == number)));
            Some(dice(&rasterise(truth, &mask.grid), &own))
        })
    }

    fn mean(&self, score: impl Fn(&Boundary<D>, Option<(i64, u8)>) -> Option<f64>) -> f64 {
        let scores = self.parts.iter().filter_map(|(truth, part)| score(truth, *part));
        scores.sum::<f64>() / self.count() as f64
    }
}

#[cfg(test)]
mod tests {
    use shapefit::geometry::Vector;
    use shapefit::image::{Grid, rasterise_parts};

    use super::*;

    /// A rectangle of 20 by 10, which is label 3 up to a `wall` and label 7 beyond it.
    fn rooms(wall: f64) -> Boundary<2> {
        let room = |(label, [left, right]): (i64, [f64; 2])| {
            let corners = [[left, 0.5], [right, 0.5], [right, 10.5], [left, 10.5]];
            let mut room = Boundary::outline(corners.map(Vector::from).into());
            room.labels = vec![label; 4];
            room
        };
        Boundary::join([(3, [0.5, wall]), (7, [wall, 20.5])].map(room))
    }

    #[test]
    fn a_misplaced_wall_and_a_missing_part_lower_the_dice() {
        let image = Image::from_fn(Grid::around([0.0, 24.0].map(Vector::repeat), 1.0, 0), |_| 0.0);
        let (truth, found) = (Truth::new(&rooms(10.5), &[3, 7]).unwrap(), rooms(15.5));
        let expected = 0.5 * (20.0 / 25.0 + 10.0 / 15.0);
        assert!((truth.dice_of_shape(&found, &image) - expected).abs() < 1e-9);
        assert!((truth.dice_of_mask(&rasterise_parts(&found, &image.grid)) - expected).abs() < 1e-9);
        assert_eq!(truth.dice_of_shape(&rooms(10.5).without_parts(&[3]), &image), 0.5);
        assert_eq!(Truth::new(&rooms(10.5), &[]).unwrap().dice_of_shape(&found, &image), 1.0);
    }
}
