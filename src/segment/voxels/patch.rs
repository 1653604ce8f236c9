//! A box of voxels, as the input of the classifier's network.

use super::field;
use super::intensity::Quantiles;
use super::scene::Scene;
use crate::geometry::{Pose, Vector};
use crate::image::{Grid, Sampler, Stencil};
use crate::network::{NearPart, SCALES, Taps, Voxels};
use crate::parameters::parameters;

parameters! {
    pub(super) struct PatchParameters<const D: usize> {
        /// The voxels within so many of a boundary are decided.
        band: f64 = if D == 2 { 5.0 } else { 2.6 },
        /// Whether each coarser scale has a ring of voxels beyond the finer one's, to see more of the image.
        rings: [bool; 2] = [D == 2, true],
        /// A tap of the kernel lies off its centre along at most so many axes.
        tap_axes: usize = 2,
    }
}

/// The width of the coarsest voxels.
const COARSEST: usize = 1 << (SCALES - 1);
/// The voxels of context around those that are decided, which leave room for the rings and for the taps.
pub(super) const CONTEXT: usize = 3 * COARSEST;
const ROW: usize = 16;

/// A region in which every voxel is decided, and may belong to one part however far that is.
#[derive(Clone, Copy)]
pub(super) struct Ball<const D: usize> {
    /// In the lattice.
    pub centre: Vector<D>,
    pub radius: f64,
    pub part: u8,
}

impl<const D: usize> Ball<D> {
    pub fn holds(&self, place: &Vector<D>) -> bool {
        (place - self.centre).norm_squared() < self.radius.powi(2)
    }
}

/// The offsets of a kernel's taps in a grid with these strides.
fn offsets<const D: usize>(strides: [usize; D], most_axes: usize) -> Vec<isize> {
    let kernel = Grid::<D> { size: [3; D], to_world: Pose::identity() };
    let steps = (0..kernel.count()).map(|tap| kernel.index(tap).map(|at| at as isize - 1));
    let near = steps.filter(|steps| steps.iter().filter(|&&step| step != 0).count() <= most_axes);
    near.map(|steps| (0..D).map(|k| steps[k] * strides[k] as isize).sum()).collect()
}

pub(crate) fn taps<const D: usize>() -> usize {
    offsets([0; D], PatchParameters::<D>::default().tap_axes).len()
}

/// The features at each scale: each channel's value and rank, above the finest scale the ranks of the voxel's halves, and
/// its place on the model.
pub(crate) fn features<const D: usize>(channels: usize) -> [usize; SCALES] {
    std::array::from_fn(|scale| channels * (2 + (usize::from(scale > 0) << D)) + D)
}

pub(super) struct Patch<const D: usize> {
    /// Its world is the lattice's indices.
    pub grid: Grid<D>,
    /// Standardised.
    pub channels: Vec<Vec<f32>>,
    /// What each was standardised by.
    pub scales: Vec<Quantiles>,
}

impl<const D: usize> Patch<D> {
    /// The patch that decides a box of `size` voxels, which `to_lattice` places. The samplers read the scene's channels.
    pub fn new(scene: &Scene<D>, samplers: &[Sampler<D>], size: [usize; D], to_lattice: Pose<D>) -> Self {
        let to_world = Pose::through(to_lattice.linear, &Vector::repeat(CONTEXT as f64), &to_lattice.shift);
        let grid =
            Grid { size: size.map(|length| length.next_multiple_of(COARSEST) + 2 * CONTEXT), to_world };
        let (placed, width) =
            (Grid { to_world: to_world.then(&scene.lattice.to_world), ..grid }, grid.size[0]);
        let row = Stencil::new(&Vec::from_iter(
            (0..width.next_multiple_of(ROW))
                .map(|x| Vector::from_fn(|k, _| if k == 0 { x as f64 } else { 0.0 })),
        ));
        let read = |(sampler, scale): (&Sampler<D>, &Quantiles)| {
            let mut values = vec![0.0; grid.count() + ROW];
            for start in (0..grid.count()).step_by(width) {
                sampler.sample(&placed.position(start), &placed.to_world.linear, &row, &mut values[start..]);
            }
            values.truncate(grid.count());
            scale.standardise(&mut values);
            values
        };
        Self {
            grid,
            channels: samplers.iter().zip(&scene.scales).map(read).collect(),
            scales: scene.scales.clone(),
        }
    }

    /// Fills the network's input, and gives the place in the lattice of each voxel that it decides. `near` lists the parts
    /// within range of a place, and `to_model` takes that to its position features.
    pub fn describe(
        self,
        scene: &Scene<D>,
        near: &impl Fn(&Vector<D>, &mut Vec<NearPart>),
        balls: &[Ball<D>],
        to_model: &Pose<D>,
        voxels: &mut [Voxels; SCALES],
    ) -> Vec<Vector<D>> {
        let p = PatchParameters::<D>::default();
        let band = (p.band / field::range::<D>()) as f32;
        // Gives whether the voxel is decided.
        let list = |place: &Vector<D>, parts: &mut Vec<NearPart>| {
            let first = parts.len();
            near(place, parts);
            let mut is_decided = parts[first..].iter().any(|own| own.depth.abs() < band);
            for &Ball { part, .. } in balls.iter().filter(|ball| ball.holds(place)) {
                is_decided = true;
                if parts[first..].iter().all(|own| own.part != part) {
                    parts.push(NearPart { part, depth: -1.0 });
                }
            }
            is_decided
        };
        let ranks = self.channels.iter().zip(&self.scales).map(|(values, scale)| scale.ranks(values));
        let mut images =
            Vec::from_iter(ranks.collect::<Vec<_>>().into_iter().zip(self.channels).map(<[_; 2]>::from));
        let (mut grid, mut finer, mut active, mut places) =
            (self.grid, None::<(Grid<D>, Vec<_>)>, Vec::new(), Vec::new());
        for scale in 0..SCALES {
            let mut own = std::mem::take(&mut voxels[scale]);
            own.parts.clear();
            own.ends.clear();
            let mut row_at = vec![u32::MAX; grid.count()];
            if let Some((finer_grid, _)) = &finer {
                let strides = grid.strides();
                let parent = |&voxel: &usize| {
                    finer_grid.index(voxel).iter().zip(strides).map(|(at, stride)| at / 2 * stride).sum()
                };
                let parents: Vec<usize> = active.iter().map(parent).collect();
                let around = if p.rings[scale - 1] { offsets(strides, p.tap_axes) } else { vec![0] };
                let mut is_parent = vec![false; grid.count()];
                for &parent in
                    parents.iter().filter(|&&parent| !std::mem::replace(&mut is_parent[parent], true))
                {
                    around.iter().for_each(|&offset| row_at[parent.wrapping_add_signed(offset)] = 0);
                }
                active = (0..grid.count()).filter(|&voxel| row_at[voxel] == 0).collect();
                for (row, &voxel) in active.iter().enumerate() {
                    row_at[voxel] = row as u32;
                    list(&grid.position(voxel), &mut own.parts);
                    own.ends.push(own.parts.len());
                }
                voxels[scale - 1].parents = parents.iter().map(|&parent| row_at[parent]).collect();
            } else {
                let is_seen = scene.is_seen();
                for start in (0..grid.count()).step_by(grid.size[0]) {
                    let (index, first) = (grid.index(start), grid.position(start));
                    let inner = |k: usize| CONTEXT..grid.size[k] - CONTEXT;
                    for x in inner(0).filter(|_| (1..D).all(|k| inner(k).contains(&index[k]))) {
                        let (place, before) =
                            (first + grid.to_world.linear.column(0) * x as f64, own.parts.len());
                        if list(&place, &mut own.parts) && is_seen(&place) {
                            row_at[start + x] = active.len() as u32;
                            active.push(start + x);
                            own.ends.push(own.parts.len());
                            places.push(place);
                        } else {
                            own.parts.truncate(before);
                        }
                    }
                }
            }
            own.taps = Taps::new(&active, &offsets(grid.strides(), p.tap_axes), &row_at);
            own.features.width = features::<D>(images.len())[scale];
            let values = &mut own.features.values;
            values.clear();
            for &voxel in &active {
                images.iter().flatten().for_each(|image| values.push(image[voxel]));
                if let Some((finer_grid, finer_images)) = &finer {
                    let halves = halves(finer_grid, grid.index(voxel));
                    finer_images.iter().for_each(|[ranks, _]: &[Vec<f32>; 2]| {
                        values.extend(halves.clone().map(|half| ranks[half]))
                    });
                }
                values.extend(to_model.apply(&grid.position(voxel)).iter().map(|&x| x as f32));
            }
            voxels[scale] = own;
            if scale + 1 < SCALES {
                let halving = Pose { shift: Vector::repeat(0.5), ..Pose::scaling(2.0) };
                let coarser =
                    Grid { size: grid.size.map(|length| length / 2), to_world: halving.then(&grid.to_world) };
                let halved = images
                    .iter()
                    .map(|pair| pair.each_ref().map(|image| halved(image, &grid, &coarser)))
                    .collect();
                finer = Some((std::mem::replace(&mut grid, coarser), std::mem::replace(&mut images, halved)));
            }
        }
        places
    }
}

/// The voxels of a `finer` grid that make up the one at this `index` in a grid of half its size.
#[inline(always)]
fn halves<const D: usize>(finer: &Grid<D>, index: [usize; D]) -> impl Iterator<Item = usize> + Clone {
    let strides = finer.strides();
    (0..1 << D).map(move |corner| (0..D).map(|k| (2 * index[k] + (corner >> k & 1)) * strides[k]).sum())
}

/// The mean of each voxel's halves.
fn halved<const D: usize>(values: &[f32], finer: &Grid<D>, coarser: &Grid<D>) -> Vec<f32> {
    let mut means = vec![0.0; coarser.count()];
    for (row, means) in means.chunks_exact_mut(coarser.size[0]).enumerate() {
        for start in halves(finer, coarser.index(row * coarser.size[0])).step_by(2) {
            let pairs = values[start..].as_chunks::<2>().0;
            means.iter_mut().zip(pairs).for_each(|(mean, [a, b])| *mean += (a + b) / (1 << D) as f32);
        }
    }
    means
}
