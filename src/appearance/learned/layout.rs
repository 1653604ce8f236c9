//! The sizes of the two levels, and their untrained networks.

use rand::Rng;

use super::{Learned, LearnedOptions, Level, OUTPUTS, Sites, stencils};
use crate::geometry::{Boundary, Moments, Neighbours, side_of};
use crate::network::{Network, Sizes};
use crate::parameters::parameters;

#[derive(Clone, Copy)]
struct Layout {
    /// The most sites, unless the parts call for more.
    sites: usize,
    sites_a_part: usize,
    /// The samples in the cones around the normal, and in the ball.
    samples: [usize; 2],
    width: usize,
    /// The stages of message passing between sites.
    blocks: usize,
}

parameters! {
    struct LayoutParameters<const D: usize> {
        /// The coarse level.
        coarse: Layout = match D {
            2 => Layout { sites: 48, sites_a_part: 12, samples: [48, 48], width: 64, blocks: 2 },
            _ => Layout { sites: 192, sites_a_part: 12, samples: [48, 32], width: 64, blocks: 2 },
        },
        /// The fine level. Pictures hold so little boundary that a deeper network overfits them.
        fine: Layout = match D {
            2 => Layout { sites: 96, sites_a_part: 32, samples: [48, 48], width: 64, blocks: 2 },
            _ => Layout { sites: 1600, sites_a_part: 80, samples: [64, 32], width: 96, blocks: 4 },
        },
        /// The fine level's step, in voxels.
        fine_step: f64 = if D == 2 { 1.2 } else { 0.9 },
        /// No more fine steps than these span a radius. In a very fine image, samples a voxel apart would see
        /// only texture.
        fine_steps_per_radius: f64 = if D == 2 { 40.0 } else { 25.0 },
        /// The coarse level's step, in fine steps.
        coarse_step: f64 = 2.0,
        /// No more coarse steps than these span a radius.
        coarse_steps_per_radius: f64 = 8.0,
        /// The least distance between sites, in fine steps.
        site_spacing: f64 = 0.4,
        /// That distance is lessened until so many sites fit in a radius.
        sites_per_radius: f64 = 8.0,
        /// The length of the first stage's links, in distances between sites.
        link_length: f64 = if D == 2 { 2.4 } else { 1.2 },
        /// Each stage's links are this many times as long as the last one's.
        link_growth: f64 = 1.7,
    }
}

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
        let p = LayoutParameters::<D>::default();
        let fine = (p.fine_step * voxel).max(radius / p.fine_steps_per_radius);
        let coarse = (p.coarse_step * fine).max(radius / p.coarse_steps_per_radius);
        let spacing = (p.site_spacing * fine).min(radius / p.sites_per_radius);
        let levels = [(p.coarse, coarse), (p.fine, fine)].map(|(layout, step)| {
            let Layout { sites, sites_a_part, samples, width, blocks } = layout;
            let sites = sites.max(sites_a_part * mean.part_labels().len());
            let sites = Sites::choose(mean, &neighbours, sites, spacing, rng);
            let [around, wide] = if options.neighbourhood { samples } else { [0; 2] };
            let stencils = [stencils::cones(around), stencils::ball(wide)];
            let nearest = side_of::<D>(mean.area() / sites.vertices.len() as f64) * p.link_length;
            let links =
                |block: usize| sites.links(mean, &neighbours, nearest * p.link_growth.powi(block as i32));
            let links = (0..blocks).filter(|_| options.context).map(links).collect();
            let sizes = Sizes { features: Level::features(&stencils), width, blocks, outputs: OUTPUTS };
            Level { step, sites, stencils, round, network: Network::new(sizes, links, rng) }
        });
        Self { levels, mean: mean.clone(), neighbours }
    }
}
