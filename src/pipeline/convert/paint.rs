//! Putting shapes and masks on a grid.

use std::ops::Range;

use crate::dataset::ByPart;
use crate::geometry::{Boundary, Pose, capped, longest_edge, subdivide};
use crate::image::{Grid, rasterise};
use crate::io::Raster;
use crate::io::canvas::Canvas;
use crate::io::voxels::Voxels;
use crate::{Error, Result, memory};

/// An open mesh stands for a solid if its openings are under this share of its area.
const SOLID_OPENINGS: f64 = 0.2;

/// A label for each voxel of a grid.
pub(super) struct Painting {
    canvas: Canvas,
    labels: Vec<i32>,
    /// Whether two labels have met in a voxel. The later one is kept.
    pub overlaps: bool,
    /// Whether some of what was painted lies beyond the grid.
    pub is_cut: bool,
    /// Whether a mesh was filled up to its openings.
    pub is_capped: bool,
    /// Whether an open surface or curve was drawn, having no inside to fill.
    pub is_drawn: bool,
}

impl Painting {
    pub fn new(canvas: Canvas) -> Result<Self> {
        let labels = memory::filled(0, canvas.grid.count())?;
        Ok(Self { canvas, labels, overlaps: false, is_cut: false, is_capped: false, is_drawn: false })
    }

    pub fn fill(&mut self, run: Range<usize>, label: i64) -> Result<()> {
        let label =
            i32::try_from(label).map_err(|_| Error::invalid(format!("the label {label} is too large")))?;
        self.overlaps |= self.labels[run.clone()].iter().any(|&earlier| earlier != 0 && earlier != label);
        self.labels[run].fill(label);
        Ok(())
    }

    /// Gives each part's label, or else 1, to the voxels whose centres it encloses. Files cannot be trusted
    /// to wind a hole inwards, so a piece that lies wholly within a larger one is taken for one.
    pub fn fill_parts<const D: usize>(&mut self, parts: &ByPart<Boundary<D>>) -> Result<()> {
        for (label, part) in parts {
            let solid = (D == 3 && part.is_open()).then(|| capped(part.resized()).resized::<D>());
            let solid = solid.filter(|solid| solid.area() < (1.0 + SOLID_OPENINGS) * part.area());
            self.is_capped |= solid.is_some();
            let part = solid.as_ref().unwrap_or(part);
            if part.is_open() {
                self.draw(part, label.unwrap_or(1))?;
                continue;
            }
            let mut pieces: Vec<_> =
                part.pieces().into_iter().map(|piece| (piece.size().abs(), piece)).collect();
            pieces.sort_by(|a, b| b.0.total_cmp(&a.0));
            // For what is inside, and for the box around one piece.
            let _claim = memory::claim(2 * self.labels.len())?;
            let (mut inside, mut touched) = (vec![false; self.labels.len()], Vec::new());
            for (_, piece) in pieces {
                let runs = self.runs_within(&piece);
                let is_hole = runs.iter().all(|run| !inside[run.clone()].contains(&false));
                runs.iter().for_each(|run| inside[run.clone()].fill(!is_hole));
                touched.extend(runs);
            }
            for at in touched.into_iter().flatten().filter(|&at| inside[at]) {
                self.fill(at..at + 1, label.unwrap_or(1))?;
            }
        }
        Ok(())
    }

    /// Gives `label` to the voxels that an open boundary passes through.
    fn draw<const D: usize>(&mut self, part: &Boundary<D>, label: i64) -> Result<()> {
        /// The places that are tried along one voxel of an edge, and along the longest edge.
        const PLACES: f64 = 3.0;
        const MOST_PLACES: f64 = 3000.0;
        let grid = self.canvas.view::<D>();
        let (part, strides) = (part.transformed(&grid.to_world.inverse()), grid.strides());
        self.is_drawn = true;
        for corners in part.cells.iter().map(|cell| part.corners(cell)) {
            let mut voxels = Vec::new();
            subdivide(
                &corners,
                (PLACES * longest_edge(&corners)).clamp(0.0, MOST_PLACES) as usize + 1,
                |fine| {
                    let index = fine[0].add_scalar(0.5);
                    let along = |k: usize| {
                        (0.0..grid.size[k] as f64).contains(&index[k]).then(|| index[k] as usize * strides[k])
                    };
                    let voxel: Option<usize> = (0..D).map(along).sum();
                    self.is_cut |= voxel.is_none();
                    voxels.extend(voxel.filter(|voxel| voxels.last() != Some(voxel)));
                },
            );
            voxels.into_iter().try_for_each(|at| self.fill(at..at + 1, label))?;
        }
        Ok(())
    }

    /// The rows of voxels inside a piece. Only the box around it is looked at.
    fn runs_within<const D: usize>(&mut self, piece: &Boundary<D>) -> Vec<Range<usize>> {
        let grid = self.canvas.view::<D>();
        let piece = piece.transformed(&grid.to_world.inverse());
        let [low, high] = piece.bounds();
        self.is_cut |= (0..D).any(|k| low[k] < -1.0 || high[k] > grid.size[k] as f64);
        let first: [usize; D] = std::array::from_fn(|k| low[k] as usize);
        let size =
            std::array::from_fn(|k| ((high[k] + 1.0) as usize).min(grid.size[k]).saturating_sub(first[k]));
        let part =
            Grid { size, to_world: Pose { shift: first.map(|at| at as f64).into(), ..Pose::identity() } };
        let (mut runs, strides) = (Vec::new(), grid.strides());
        for (row, values) in rasterise(&piece, &part).values.chunks(size[0].max(1)).enumerate() {
            let index = part.index(row * size[0]);
            let mut start: usize = (0..D).map(|k| (first[k] + index[k]) * strides[k]).sum();
            for run in values.chunk_by(u8::eq) {
                runs.extend((run[0] != 0).then_some(start..start + run.len()));
                start += run.len();
            }
        }
        runs
    }

    pub fn finish(self) -> Result<Raster> {
        Ok(Raster::new(self.canvas, Voxels::of_values(&self.labels)?))
    }
}

impl Raster {
    /// The image on another grid, each voxel from its nearest, and whether any but zeros lie beyond that.
    pub(super) fn resampled<const D: usize>(&self, canvas: Canvas) -> Result<(Self, bool)> {
        let (own, other, values) = (self.grid::<D>(), canvas.view::<D>(), self.values()?);
        // Takes an offset on one grid to that of the nearest voxel on another.
        let between = |from: Grid<D>, to: Grid<D>| {
            let (pose, strides) = (from.to_world.then(&to.to_world.inverse()), to.strides());
            move |offset: usize| -> Option<usize> {
                let index = pose.apply(&from.index(offset).map(|at| at as f64).into()).add_scalar(0.5);
                (0..D)
                    .map(|k| {
                        (0.0..to.size[k] as f64).contains(&index[k]).then(|| index[k] as usize * strides[k])
                    })
                    .sum()
            }
        };
        let (back, onward) = (between(other, own), between(own, other));
        let resampled = memory::collect((0..other.count()).map(|at| back(at).map_or(0.0, |at| values[at])))?;
        let is_cut = values.iter().enumerate().any(|(at, &value)| value != 0.0 && onward(at).is_none());
        Ok((Self::new(canvas, Voxels::of_values(&resampled)?), is_cut))
    }
}
