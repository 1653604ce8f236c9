//! Ways to make a test image harder.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use shapefit::geometry::{Boundary, Pose, Vector};
use shapefit::image::{Grid, Image, distance_transform};

/// The least and the greatest voxel index that a shape reaches.
fn reach<const D: usize>(shape: &Boundary<D>, grid: &Grid<D>) -> [Vector<D>; 2] {
    shape.transformed(&grid.to_world.inverse()).bounds()
}

/// A grid of `size` whose first voxel is `grid`'s at `first`.
fn regridded<const D: usize>(grid: &Grid<D>, first: [f64; D], size: [usize; D]) -> Grid<D> {
    Grid { size, to_world: Pose { shift: grid.to_world.apply(&first.into()), ..grid.to_world } }
}

fn voxel<const D: usize>(image: &Image<f32, D>, index: [usize; D]) -> f32 {
    image.values[index.iter().zip(image.grid.strides()).map(|(i, stride)| i * stride).sum::<usize>()]
}

fn part<const D: usize>(image: &Image<f32, D>, first: [usize; D], end: [usize; D]) -> Image<f32, D> {
    let grid = regridded(&image.grid, first.map(|i| i as f64), std::array::from_fn(|k| end[k] - first[k]));
    let value = |offset| {
        let index = grid.index(offset);
        voxel(image, std::array::from_fn(|k| index[k] + first[k]))
    };
    Image { grid, values: (0..grid.count()).map(value).collect() }
}

/// The image off centre in eight times its volume of its own tissue, in blocks that are shuffled and flipped.
/// A block is half as long as the object, so the clutter is full of pieces of it.
pub fn cluttered<const D: usize>(
    image: &Image<f32, D>,
    shape: &Boundary<D>,
    rng: &mut impl Rng,
) -> Image<f32, D> {
    let (own, [low, high]) = (image.grid.size, reach(shape, &image.grid));
    let size = own.map(|length| (length as f64 * 8f64.powf(1.0 / D as f64)).ceil() as usize);
    let place: [usize; D] = std::array::from_fn(|k| {
        let near_end = rng.random_range(0..=(size[k] - own[k]) / 4);
        if rng.random() { near_end } else { size[k] - own[k] - near_end }
    });
    let block: [usize; D] = std::array::from_fn(|k| ((0.5 * (high[k] - low[k])) as usize).clamp(1, own[k]));
    let blocks =
        Grid { size: std::array::from_fn(|k| size[k].div_ceil(block[k])), to_world: Pose::<D>::identity() };
    let sources: Vec<[(usize, bool); D]> = (0..blocks.count())
        .map(|_| std::array::from_fn(|k| (rng.random_range(0..=own[k] - block[k]), rng.random())))
        .collect();
    let grid = regridded(&image.grid, place.map(|i| -(i as f64)), size);
    let value = |offset| {
        let index = grid.index(offset);
        if (0..D).all(|k| (place[k]..place[k] + own[k]).contains(&index[k])) {
            return voxel(image, std::array::from_fn(|k| index[k] - place[k]));
        }
        let source = sources[(0..D).map(|k| index[k] / block[k] * blocks.strides()[k]).sum::<usize>()];
        voxel(
            image,
            std::array::from_fn(|k| {
                let ((first, flipped), along) = (source[k], index[k] % block[k]);
                first + if flipped { block[k] - 1 - along } else { along }
            }),
        )
    };
    Image { grid, values: (0..grid.count()).map(value).collect() }
}

/// The image with three quarters of its margin cut from one end of each axis, and up to a quarter from the other.
pub fn cropped<const D: usize>(
    image: &Image<f32, D>,
    shape: &Boundary<D>,
    rng: &mut impl Rng,
) -> Image<f32, D> {
    let (size, [low, high]) = (image.grid.size, reach(shape, &image.grid));
    let shares: [[f64; 2]; D] = std::array::from_fn(|_| {
        let little = rng.random_range(0.0..0.25);
        if rng.random() { [0.75, little] } else { [little, 0.75] }
    });
    let end = std::array::from_fn(|k| size[k] - (shares[k][1] * (size[k] as f64 - 1.0 - high[k])) as usize);
    part(image, std::array::from_fn(|k| (shares[k][0] * low[k]) as usize), end)
}

/// The image cut through the object, which loses 30 to 90% of its length along one axis.
pub fn cut<const D: usize>(image: &Image<f32, D>, shape: &Boundary<D>, rng: &mut impl Rng) -> Image<f32, D> {
    let ([low, high], axis) = (reach(shape, &image.grid), rng.random_range(0..D));
    let (mut first, mut end, lost) =
        ([0; D], image.grid.size, rng.random_range(0.3..0.9) * (high[axis] - low[axis]));
    if rng.random() {
        first[axis] = ((low[axis] + lost) as usize).min(end[axis] - 2);
    } else {
        end[axis] = ((high[axis] - lost) as usize).clamp(2, end[axis]);
    }
    part(image, first, end)
}

/// A move of a start by 15 to 60% of the diagonal of the object's box, in any direction.
pub fn astray<const D: usize>(shape: &Boundary<D>, rng: &mut impl Rng) -> Vector<D> {
    let [low, high] = shape.bounds();
    Vector::<D>::from_fn(|_, _| rng.sample(StandardNormal)).normalize()
        * (high - low).norm()
        * rng.random_range(0.15..0.6)
}

/// The image's values in a random order, averaged `blur` times with their neighbours along each axis.
pub fn noise<const D: usize>(image: &Image<f32, D>, blur: usize, rng: &mut impl Rng) -> Image<f32, D> {
    let count = image.values.len();
    let mut values: Vec<f32> = (0..count).map(|_| image.values[rng.random_range(0..count)]).collect();
    for stride in image.grid.strides().into_iter().cycle().take(D * blur) {
        values = (0..count).map(|i| 0.5 * (values[i] + values[(i + stride) % count])).collect();
    }
    Image { grid: image.grid, values }
}

/// Fills the voxels that are `taken` with one `value`, and noise of a twentieth of the object's mean.
fn fill<const D: usize>(
    image: &mut Image<f32, D>,
    labels: &mut Image<f32, D>,
    taken: &[usize],
    value: f32,
    rng: &mut impl Rng,
) {
    let noise = 0.05 * mean_where(image, |voxel| labels.values[voxel] != 0.0);
    for &voxel in taken {
        (image.values[voxel], labels.values[voxel]) = (value + noise * rng.random_range(-1.0..1.0), 0.0);
    }
}

fn mean_where<const D: usize>(image: &Image<f32, D>, counts: impl Fn(usize) -> bool) -> f32 {
    let values = Vec::from_iter(
        (0..image.values.len()).filter(|&voxel| counts(voxel)).map(|voxel| image.values[voxel]),
    );
    values.iter().sum::<f32>() / values.len() as f32
}

/// Replaces the front or the back half of the object by fluid, as dark as the image's second percentile.
pub fn resect<const D: usize>(image: &mut Image<f32, D>, labels: &mut Image<f32, D>, rng: &mut impl Rng) {
    let mut inside = Vec::from_iter((0..labels.values.len()).filter(|&voxel| labels.values[voxel] != 0.0));
    let side = if rng.random() { 1.0 } else { -1.0 };
    inside
        .sort_by(|&a, &b| (side * image.grid.position(a)[1]).total_cmp(&(side * image.grid.position(b)[1])));
    let fluid = *image.values.clone().select_nth_unstable_by(image.values.len() / 50, f32::total_cmp).1;
    fill(image, labels, &inside[..inside.len() / 2], fluid, rng);
}

/// Paints out the object and three voxels around it, in the mean of the next three.
pub fn paint_out<const D: usize>(image: &mut Image<f32, D>, labels: &mut Image<f32, D>, rng: &mut impl Rng) {
    let margin = 3.0 * image.grid.spacing().min() as f32;
    let distances = distance_transform(&labels.map(|&label| u8::from(label != 0.0))).values;
    let around = mean_where(image, |voxel| margin < distances[voxel] && distances[voxel] <= 2.0 * margin);
    fill(
        image,
        labels,
        &Vec::from_iter((0..distances.len()).filter(|&voxel| distances[voxel] <= margin)),
        around,
        rng,
    );
}
