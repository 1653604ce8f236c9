//! Boundaries drawn on slices of an image.

mod colours;
mod legend;
mod mask;

pub use self::colours::part_colour;
pub use self::mask::mask_preview;
use super::window::window;
use super::{Grid, Image, Plane};
use crate::geometry::{Boundary, Pose, Vector, resize};
use crate::parameters::parameters;

/// Red, green and blue for each pixel.
type Picture = Image<[u8; 3], 2>;

parameters! {
    struct PreviewParameters {
        /// The view reaches this share of the boundaries' extent beyond them, as far as the image does.
        surroundings: f64 = 0.4,
        /// The pixels along the longest side of a 2D image's panel, and of a volume's.
        pixels: [f64; 2] = [560.0, 400.0],
        /// The pixels between panels.
        gap: usize = 6,
        /// The distance from a line's middle, in pixels, at which it has faded out.
        line_reach: f64 = 1.3,
        /// One pixel in so many sets the grey window.
        window_stride: usize = 31,
    }
}

/// A picture of `boundaries` on `image`, each in its red, green and blue, the later ones on top.
///
/// It shows the boundaries and their surroundings, with square pixels. A volume is shown as axial,
/// coronal and sagittal slices through the middle of the first boundary, side by side and at one scale.
/// Where that leaves out most of the image, all of it is shown below: close up, a wrong organ can look right.
#[inline(never)]
pub fn preview<const D: usize>(
    image: &Image<f32, D>,
    boundaries: &[(&Boundary<D>, [u8; 3])],
) -> Image<[u8; 3], 2> {
    let whole = extent(&image.grid);
    let boxes = Vec::from_iter(boundaries.iter().map(|(boundary, _)| boundary.bounds()));
    let all = boxes.iter().copied().reduce(|[a, b], [c, d]| [a.inf(&c), b.sup(&d)]);
    let (near, [first, last]) =
        (all.map_or(whole, |all| around(whole, all)), *boxes.first().unwrap_or(&whole));
    let slices = |view| {
        panels(image, view, 0.5 * (first + last), &|slice, panel| {
            boundaries.iter().for_each(|(boundary, colour)| draw(panel, slice.plane.cut(boundary), *colour));
        })
    };
    if (near[1] - near[0]).max() > 0.5 * (whole[1] - whole[0]).max() {
        return slices(near);
    }
    join(&[slices(near), slices(whole)], 1)
}

/// The lowest and the highest corner of the box around a grid.
fn extent<const D: usize>(grid: &Grid<D>) -> [Vector<D>; 2] {
    let half = grid.to_world.linear.abs() * Vector::from(grid.size.map(|length| 0.5 * length as f64));
    [grid.centre() - half, grid.centre() + half]
}

/// The slices `through` a point of the box between two corners, side by side, each with what `mark` draws on it.
fn panels<const D: usize>(
    image: &Image<f32, D>,
    [low, high]: [Vector<D>; 2],
    through: Vector<D>,
    mark: &dyn Fn(&Slice, &mut Picture),
) -> Picture {
    let PreviewParameters { pixels, window_stride, .. } = Default::default();
    let pixel = (high - low).max() / pixels[D - 2];
    let planes: &[[usize; 2]] = if D == 2 { &[[0, 1]] } else { &[[0, 1], [0, 2], [1, 2]] };
    let slices = planes.iter().map(|&axes| Slice::new(axes, [low, high], through, pixel));
    let slices: Vec<(Slice, Image<f32, 2>)> =
        slices.map(|slice| (slice, slice.plane.sample(image, &slice.pixels))).collect();
    let [black, white] = window(slices.iter().flat_map(|(_, greys)| &greys.values).step_by(window_stride));
    let paint = |(slice, greys): &(Slice, Image<f32, 2>)| {
        let mut panel = greys.map(|grey| [(255.0 * (grey - black) / (white - black)) as u8; 3]);
        mark(slice, &mut panel);
        panel
    };
    join(&slices.iter().map(paint).collect::<Vec<_>>(), 0)
}

/// Panels one after another along an axis, and centred across it.
fn join(panels: &[Image<[u8; 3], 2>], axis: usize) -> Image<[u8; 3], 2> {
    let PreviewParameters { gap, .. } = Default::default();
    let mut size = [panels.iter().map(|panel| panel.grid.size[1 - axis]).max().unwrap_or(1); 2];
    size[axis] = panels.iter().map(|panel| panel.grid.size[axis] + gap).sum::<usize>() - gap;
    let (mut values, mut along) = (vec![[0; 3]; size[0] * size[1]], 0);
    for panel in panels {
        let [left, top] = [0, 1].map(|k| if k == axis { along } else { (size[k] - panel.grid.size[k]) / 2 });
        for (y, row) in panel.values.chunks_exact(panel.grid.size[0]).enumerate() {
            values[(top + y) * size[0] + left..][..row.len()].copy_from_slice(row);
        }
        along += panel.grid.size[axis] + gap;
    }
    Image { grid: Grid { size, to_world: Pose::identity() }, values }
}

/// The corners of what is shown close up. It holds the box between `low` and `high` even beyond the image.
fn around<const D: usize>(whole: [Vector<D>; 2], [low, high]: [Vector<D>; 2]) -> [Vector<D>; 2] {
    let margin = Vector::repeat(PreviewParameters::default().surroundings * (high - low).max());
    [(low - margin).sup(&whole[0]).inf(&low), (high + margin).inf(&whole[1]).sup(&high)]
}

/// A rectangle of pixels along two world axes.
#[derive(Clone, Copy)]
struct Slice {
    plane: Plane,
    pixels: Grid<2>,
}

impl Slice {
    fn new<const D: usize>(
        axes: [usize; 2],
        [low, high]: [Vector<D>; 2],
        through: Vector<D>,
        pixel: f64,
    ) -> Self {
        let size = axes.map(|k| (((high[k] - low[k]) / pixel).round() as usize).max(1));
        let mut origin: Vector<3> = resize(&through);
        let [x, y] = axes.map(|k| {
            // Rows run down, and the head is up.
            let (start, sign) = if k == 2 { (high[k], -1.0) } else { (low[k], 1.0) };
            origin[k] = start + 0.5 * sign * pixel;
            Vector::<3>::ith(k, sign)
        });
        Self { plane: Plane::new(origin, x, y), pixels: Grid { size, to_world: Pose::scaling(pixel) } }
    }
}

/// Draws smooth lines. Each pixel is blended once, so that joints are no heavier than the rest.
fn draw(panel: &mut Image<[u8; 3], 2>, segments: Vec<[[f64; 2]; 2]>, colour: [u8; 3]) {
    let (size, to_pixels) = (panel.grid.size, panel.grid.to_world.inverse());
    let PreviewParameters { line_reach, .. } = Default::default();
    let mut cover = vec![0u8; panel.values.len()];
    for [a, b] in segments.into_iter().map(|ends| ends.map(|end| to_pixels.apply(&end.into()))) {
        let span = |k: usize| {
            (a[k].min(b[k]) - line_reach) as usize
                ..((a[k].max(b[k]) + line_reach + 1.0) as usize).min(size[k])
        };
        for (x, y) in span(1).flat_map(|y| span(0).map(move |x| (x, y))) {
            let offset = Vector::from([x as f64, y as f64]) - a;
            let along = offset.dot(&(b - a)) / (b - a).norm_squared().max(f64::MIN_POSITIVE);
            let distance = (offset - (b - a) * along.clamp(0.0, 1.0)).norm();
            let cover = &mut cover[y * size[0] + x];
            *cover = (*cover).max((255.0 * (line_reach - distance)) as u8);
        }
    }
    let rows = panel.values.chunks_mut(64).zip(cover.chunks(64)).filter(|(_, cover)| *cover != [0; 64]);
    for (pixel, &cover) in rows.flat_map(|(pixels, cover)| pixels.iter_mut().zip(cover)) {
        let mix =
            |under: u8, over: u8| u32::from(under) * u32::from(!cover) + u32::from(over) * u32::from(cover);
        *pixel = std::array::from_fn(|c| ((mix(pixel[c], colour[c]) + 127) / 255) as u8);
    }
}
