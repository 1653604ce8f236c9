//! The sizes of the two levels, and their untrained networks.

use rand::Rng;

use super::{COARSE, FINE, Learned, LearnedOptions, Level, OUTPUTS, Sites, stencils};
use crate::geometry::{Boundary, Moments, Neighbours, side_of};
use crate::network::{Network, Sizes};

struct Layout {
    /// The most sites.
    sites: usize,
    /// The samples in the cones around the normal, and in the ball.
    samples: [usize; 2],
    width: usize,
    /// The stages in which sites hear from each other.
    blocks: usize,
}

/// By dimension, and then by level. Pictures hold so little boundary that a deeper network learns them by heart.
const LAYOUTS: [[Layout; 2]; 2] = [
    [
        Layout { sites: 48, samples: [48, 48], width: 64, blocks: 2 },
        Layout { sites: 96, samples: [48, 48], width: 64, blocks: 2 },
    ],
    [
        Layout { sites: 192, samples: [48, 32], width: 64, blocks: 2 },
        Layout { sites: 1600, samples: [64, 32], width: 96, blocks: 4 },
    ],
];

impl<const D: usize> Learned<D> {
    /// Untrained networks, for images whose voxels are typically `voxel` apart.
    pub fn new(
        mean: &Boundary<D>,
        voxel: f64,
        round: bool,
        options: &LearnedOptions,
        rng: &mut impl Rng,
    ) -> Self {
        let (neighbours, radius) = (Neighbours::new(mean), Moments::of(mean).radius);
        // In a very fine image, samples a voxel apart would see only texture.
        let fine = if D == 2 { (1.2 * voxel).max(radius / 40.0) } else { (0.9 * voxel).max(radius / 25.0) };
        let levels = [(COARSE, (2.0 * fine).max(radius / 8.0)), (FINE, fine)].map(|(level, step)| {
            let Layout { sites, samples, width, blocks } = LAYOUTS[D - 2][level];
            let sites = Sites::choose(mean, &neighbours, sites, (0.4 * fine).min(radius / 8.0), rng);
            let [around, wide] = if options.neighbourhood { samples } else { [0; 2] };
            let stencils = [stencils::cones(around), stencils::ball(wide)];
            // Each stage hears from further away than the last.
            let nearest =
                side_of::<D>(mean.area() / sites.vertices.len() as f64) * if D == 2 { 2.4 } else { 1.2 };
            let links = |block: usize| sites.links(mean, &neighbours, nearest * 1.7f64.powi(block as i32));
            let links = (0..blocks).filter(|_| options.context).map(links).collect();
            let sizes = Sizes { features: Level::features(&stencils), width, blocks, outputs: OUTPUTS };
            Level { step, sites, stencils, round, network: Network::new(sizes, links, rng) }
        });
        Self { levels, mean: mean.clone(), neighbours }
    }
}
