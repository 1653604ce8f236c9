//! Points with normals, and the search for the one that is most like another.

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use crate::geometry::{Matrix, Pose, Vector, resize};

/// A point on a surface.
#[derive(Clone, Copy)]
pub(super) struct Sample<const D: usize> {
    pub point: Vector<D>,
    pub normal: Vector<D>,
    /// The way to the nearest rim, or zero if the surface has none.
    pub to_rim: Vector<D>,
}

impl<const D: usize> Sample<D> {
    /// The sample under a similarity. Its normal is multiplied by `factor`, which must undo the scale.
    pub fn moved(&self, pose: &Pose<D>, factor: f64) -> Self {
        Self {
            point: pose.apply(&self.point),
            normal: pose.linear * self.normal * factor,
            to_rim: pose.linear * self.to_rim,
        }
    }
}

/// A sample, and the one that is most like it on another surface.
#[derive(Clone, Copy)]
pub(super) struct Pair<const D: usize> {
    /// The index of the one that was found.
    pub found: usize,
    /// From the sample to that one.
    pub offset: Vector<D>,
    /// Halfway between their normals. Along it, two points of one curved surface are no distance apart
    /// (Rusinkiewicz 2019).
    pub normal: Vector<D>,
    /// The squared difference of their normals.
    pub turn: f64,
    /// Their distance in position and weighted normal together.
    pub gap: f64,
    /// Whether the sample lies past the other surface's rim, where nothing is known.
    pub is_beyond: bool,
}

impl<const D: usize> Pair<D> {
    /// Cauchy's robust weight, which is a half at a gap of `reach`.
    pub fn weight(&self, reach: f64) -> f64 {
        (1.0 + (self.gap / reach).powi(2)).recip()
    }

    /// That weight along the normal, and the share `sliding` of it in every direction.
    pub fn stiffness(&self, sliding: f64, reach: f64) -> Matrix<D> {
        (self.normal * self.normal.transpose() + Matrix::identity() * sliding) * self.weight(reach)
    }
}

/// A k-d tree over positions and normals together, so that the two sides of a thin part stay apart.
pub(super) struct SampleIndex {
    tree: ImmutableKdTree<f32, 6>,
    /// The distance that a unit difference of normals counts as.
    normal_weight: f64,
}

impl SampleIndex {
    /// There must be at least one sample.
    pub fn new<const D: usize>(samples: &[Sample<D>], normal_weight: f64) -> Self {
        let keys: Vec<_> = samples.iter().map(|sample| key(sample, normal_weight)).collect();
        Self::of_keys(&keys, normal_weight)
    }

    #[inline(never)]
    fn of_keys(keys: &[[f32; 6]], normal_weight: f64) -> Self {
        Self { tree: ImmutableKdTree::new_from_slice(keys).expect("indices fit 32 bits"), normal_weight }
    }

    #[inline(never)]
    fn nearest(&self, key: &[f32; 6]) -> (f32, usize) {
        let found = self.tree.query(key).nearest_one::<SquaredEuclidean<f32>>().execute();
        (found.distance, found.item as usize)
    }

    /// Pairs `sample` with one of `samples`, which are those that were indexed. Unless `is_oriented`, a normal
    /// and its opposite count as the same.
    pub fn pair<const D: usize>(
        &self,
        samples: &[Sample<D>],
        sample: &Sample<D>,
        is_oriented: bool,
    ) -> Pair<D> {
        let (mut normal, mut best) = (sample.normal, self.nearest(&key(sample, self.normal_weight)));
        if !is_oriented {
            let opposite = self.nearest(&key(sample, -self.normal_weight));
            if opposite.0 < best.0 {
                (normal, best) = (-normal, opposite);
            }
        }
        let (square, found) = best;
        let other = &samples[found];
        let offset = other.point - sample.point;
        Pair {
            found,
            offset,
            normal: (normal + other.normal).try_normalize(0.0).unwrap_or(normal),
            turn: (normal - other.normal).norm_squared(),
            gap: f64::from(square.sqrt()),
            is_beyond: -offset.dot(&other.to_rim) > other.to_rim.norm_squared(),
        }
    }
}

fn key<const D: usize>(sample: &Sample<D>, normal_weight: f64) -> [f32; 6] {
    let [[x, y, z], [u, v, w]]: [[f64; 3]; 2] =
        [sample.point, sample.normal * normal_weight].map(|vector| resize::<D, 3>(&vector).into());
    [x, y, z, u, v, w].map(|coordinate| coordinate as f32)
}
