//! What a test finds.

use serde::Serialize;

use super::{Level, MapFit, SubjectSource};

/// The level at which points are counted as found, and one less the confidence of intervals.
pub const SIGNIFICANCE: f64 = 0.05;

/// How shape and size depend on a trait.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// The trait's name.
    pub by: String,
    /// The covariates that were adjusted for.
    pub covariates: Vec<String>,
    /// What was compared with what.
    pub level: Level,
    /// The cases that took part.
    #[serde(skip)]
    pub cases: Vec<usize>,
    /// How many subjects they belong to.
    pub subjects: usize,
    /// How those are known.
    pub subjects_from: Vec<SubjectSource>,
    /// What the results allow for, since it may go with the trait.
    pub confounders: Vec<Confounder>,
    /// The cases that fit about as well in another pose. A wrong pose makes no difference up, but it hides one.
    pub ambiguous_poses: Vec<String>,
    /// The groups that were compared, or none for a regression on a number.
    pub groups: Vec<Group>,
    /// For a number, the least and the greatest value that were compared; for size, their logarithms to base 2.
    /// Within subjects they are those of the subject in whom it varies most.
    pub range: Option<[f64; 2]>,
    /// The test of the whole shape.
    pub shape: Test,
    /// The test of whether groups of three subjects or more differ in how much their shapes vary.
    pub spread: Option<Test>,
    /// The test of the logarithm of size, unless size is the trait. Size is no covariate in it.
    pub size: Option<Test>,
    /// The change from the first group to each other one, or for one unit of a number.
    pub contrasts: Vec<Contrast>,
    /// The test at each point.
    pub map: Map,
    /// With three to six groups, the tests of each two on their own.
    pub pairs: Vec<Pair>,
}

impl Effect {
    /// Whether any of its tests of shape reaches [`SIGNIFICANCE`].
    pub(super) fn finds_shape(&self) -> bool {
        let pairs = self.pairs.iter().map(|pair| pair.shape_p_corrected);
        let others = [self.shape.p, self.map.p].into_iter().chain(self.spread.iter().map(|test| test.p));
        pairs.chain(others).any(|p| p <= SIGNIFICANCE)
    }
}

/// A property of the files that can pass for shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confounder {
    /// The orientation that the cases came in, where their shapes do not fix one.
    Pose,
    /// The size of a mask's voxels, against that of its object.
    VoxelSize,
    /// The coarseness of a mesh or an outline.
    MeshResolution,
    /// The density of a point cloud.
    PointDensity,
}

/// One of the groups in a test.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    /// Its name.
    pub name: String,
    /// How many of its cases took part.
    pub cases: usize,
    /// How many subjects those belong to.
    pub subjects: usize,
    /// The root mean square distance of its cases' points from its own adjusted mean.
    pub spread: f64,
}

/// A permutation test.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Test {
    /// The share of the arrangements, the given one included, whose `robust_f` is at least as large.
    pub p: f64,
    /// What alone could have made the test significant. `p` allows for it, and is not.
    pub cannot_be_told_from: Option<Confounder>,
    /// The F that is permuted. It allows for unequal spread, as Welch's does, and for the cases' resolution.
    pub robust_f: f64,
    /// The classical sums of squares of the trait and of the residuals.
    pub sums_of_squares: [f64; 2],
    /// The classical F ratio, from sums of squares over all the coordinates (Goodall's F).
    pub f: f64,
    /// The degrees of freedom of the trait and of the residuals, for one coordinate.
    pub freedom: [usize; 2],
    /// The trait's share of the variance that the covariates leave: the partial R².
    pub r_squared: f64,
    /// How many arrangements were tried besides the given one.
    pub permutations: usize,
    /// Whether those are all that there are.
    pub exact: bool,
    /// The least p that those arrangements allow.
    pub least_p: f64,
    /// The `robust_f` of each arrangement, in rising order.
    #[serde(skip)]
    pub null: Vec<f64>,
}

/// How the adjusted mean changes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contrast {
    /// The group that it leads to from the first, or none for one unit of a number.
    pub group: Option<String>,
    /// The root mean square movement of the points, as they are aligned for the whole shape.
    pub distance: f64,
    /// Its 95% interval, where there is one contrast and the permutations are enough. It starts at zero if the
    /// test of the whole shape is not significant.
    pub distance_interval: Option<[f64; 2]>,
    /// The distance over the shape's radius.
    pub procrustes_distance: f64,
    /// The factor by which size changes.
    pub size_ratio: Option<Ratio>,
    /// The movement of each point as they are aligned for the map, one coordinate after another.
    #[serde(skip)]
    pub vectors: Vec<f64>,
    /// Its part along the outward normal or, for bare landmarks, its length.
    #[serde(skip)]
    pub displacements: Vec<f64>,
}

/// A factor, and its 95% interval by Welch's t.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Ratio {
    /// The estimate.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// The test at each point: of the movement along the normal or, for bare landmarks, of the whole vector.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Map {
    /// How the cases were aligned for it.
    pub fit: MapFit,
    /// How many points have a corrected p of at most [`SIGNIFICANCE`].
    pub significant: usize,
    /// The least corrected p.
    pub p: f64,
    /// What alone could have made a point significant, where none is once that is allowed for.
    pub cannot_be_told_from: Option<Confounder>,
    /// Of the points with that p, the one that moves most.
    #[serde(skip)]
    pub peak: usize,
    /// The classical F ratio at each point.
    #[serde(skip)]
    pub f: Vec<f64>,
    /// Each point's p on its own.
    #[serde(skip)]
    pub uncorrected: Vec<f64>,
    /// Each point's p, corrected for all the points by the largest robust F of each arrangement.
    #[serde(skip)]
    pub corrected: Vec<f64>,
}

/// Two of several groups, tested on their own cases.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pair {
    /// Their names.
    pub groups: [String; 2],
    /// The test of the whole shape.
    pub shape: Test,
    /// Its p, corrected for all the pairs by Holm's method.
    pub shape_p_corrected: f64,
    /// The test of size.
    pub size: Test,
    /// Its p, corrected in the same way.
    pub size_p_corrected: f64,
    /// The change from the first to the second.
    pub contrast: Contrast,
}
