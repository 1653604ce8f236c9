use super::Image;

/// The greys to show as black and as white. A few extreme voxels, such as metal, do not dim the rest.
pub(super) fn window<'a>(greys: impl Iterator<Item = &'a f32>) -> [f32; 2] {
    let mut greys: Vec<f32> = greys.copied().filter(|grey| grey.is_finite()).collect();
    let Some(last) = greys.len().checked_sub(1) else { return [0.0, 1.0] };
    let mut between =
        |cut: usize| [cut, last - cut].map(|rank| *greys.select_nth_unstable_by(rank, f32::total_cmp).1);
    // In a mask, the few are all that there is to see.
    [between(last / 200), between(0)]
        .into_iter()
        .find(|[black, white]| black < white)
        .unwrap_or([greys[0], greys[0] + 1.0])
}

impl<const D: usize> Image<f32, D> {
    /// The greys to show as black and as white, which leave out a few extreme voxels.
    pub fn window(&self) -> [f32; 2] {
        // An odd stride does not fall into step with the rows.
        window(self.values.iter().step_by((self.values.len() / 200_000) | 1))
    }

    /// The image with any value that is far beyond all the others brought nearer. One such voxel, as from a
    /// faulty detector, would set the contrast of everything around it.
    pub(crate) fn tamed(mut self) -> Self {
        let [black, white] = window(self.values.iter().step_by((self.values.len() / 2000) | 1));
        let [least, most] = [black - 8.0 * (white - black), white + 8.0 * (white - black)];
        self.values.iter_mut().for_each(|value| *value = value.max(least).min(most));
        self
    }
}
