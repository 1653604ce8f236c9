use super::Image;
use crate::parameters::parameters;

parameters! {
    struct WindowParameters {
        /// One value in so many is left out at each end.
        clip_one_in: usize = 200,
        /// About so many voxels stand for the histogram in a display.
        display_sample: usize = 200_000,
        /// The same in winsorising.
        outlier_sample: usize = 2000,
        /// An outlier lies this many widths of the window beyond it.
        outlier_widths: f32 = 8.0,
    }
}

/// The greys to show as black and as white. A few extreme voxels, such as metal, do not dim the rest.
pub(super) fn window<'a>(greys: impl Iterator<Item = &'a f32>) -> [f32; 2] {
    let mut greys: Vec<f32> = greys.copied().filter(|grey| grey.is_finite()).collect();
    let Some(last) = greys.len().checked_sub(1) else { return [0.0, 1.0] };
    let mut between =
        |cut: usize| [cut, last - cut].map(|rank| *greys.select_nth_unstable_by(rank, f32::total_cmp).1);
    // In a sparse mask the extreme voxels are the object, so there nothing is left out.
    [between(last / WindowParameters::default().clip_one_in), between(0)]
        .into_iter()
        .find(|[black, white]| black < white)
        .unwrap_or([greys[0], greys[0] + 1.0])
}

impl<const D: usize> Image<f32, D> {
    /// The greys to show as black and as white, which leave out a few extreme voxels.
    pub fn window(&self) -> [f32; 2] {
        window(self.subsample(WindowParameters::default().display_sample))
    }

    /// About `count` of the values. The stride is odd, so that it does not alias with the rows.
    pub(super) fn subsample(&self, count: usize) -> impl Iterator<Item = &f32> {
        self.values.iter().step_by((self.values.len() / count) | 1)
    }

    /// The image with its far outliers clipped. One such voxel, as from a
    /// faulty detector, would set the contrast of everything around it.
    pub(crate) fn winsorised(mut self) -> Self {
        let WindowParameters { outlier_sample, outlier_widths, .. } = Default::default();
        let [black, white] = window(self.subsample(outlier_sample));
        let [least, most] =
            [black - outlier_widths * (white - black), white + outlier_widths * (white - black)];
        self.values.iter_mut().for_each(|value| *value = value.max(least).min(most));
        self
    }
}
