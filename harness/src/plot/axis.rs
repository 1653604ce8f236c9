/// What a figure's horizontal axis counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    /// From one, on a logarithmic scale.
    Modes,
    /// The same.
    Cases,
    Iterations,
    /// How far a search's start is from the truth.
    Offset,
}

impl Axis {
    pub fn title(self) -> &'static str {
        match self {
            Self::Modes => "Number of modes",
            Self::Cases => "Training cases",
            Self::Iterations => "Iteration",
            Self::Offset => "Offset (voxels and degrees)",
        }
    }

    /// Its name in a CSV file.
    pub fn column(self) -> &'static str {
        match self {
            Self::Modes => "modes",
            Self::Cases => "cases",
            Self::Iterations => "iteration",
            Self::Offset => "offset",
        }
    }

    fn is_logarithmic(self) -> bool {
        matches!(self, Self::Modes | Self::Cases)
    }

    /// Where a count is drawn, on a linear scale.
    pub(super) fn place(self, count: usize) -> f64 {
        if self.is_logarithmic() { (count as f64).ln() } else { count as f64 }
    }

    /// The count that is drawn at `place`.
    pub(super) fn count(self, place: f64) -> f64 {
        if self.is_logarithmic() { place.exp() } else { place }
    }

    /// The room beyond each end of an axis that goes up to `most`.
    pub(super) fn margin(self, most: usize) -> f64 {
        if self.is_logarithmic() { 0.16 } else { 0.04 * most.max(1) as f64 }
    }

    /// The counts that get a label.
    pub(super) fn ticks(self, most: usize) -> Vec<usize> {
        if self.is_logarithmic() {
            // The largest count, and the powers of two whose labels have room beside it.
            let powers = (0..=most.ilog2()).map(|power| 1 << power);
            return powers.filter(|power| power * 13 < most * 10).chain([most]).collect();
        }
        let step = [1, 2, 5, 10, 20, 50].into_iter().find(|step| most / step <= 6).unwrap_or(most / 5);
        (0..=most).step_by(step).collect()
    }

    /// Whether a curve has a marker at this count. One on every point would hide a dense curve.
    pub(super) fn marks(self, count: usize, most: usize) -> bool {
        match self {
            Self::Modes => count.is_power_of_two() || count == most,
            Self::Iterations => self.ticks(most).contains(&count),
            Self::Cases | Self::Offset => true,
        }
    }
}
