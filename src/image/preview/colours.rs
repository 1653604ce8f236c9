//! A colour for each part.

use std::sync::LazyLock;

/// The first parts' colours, which stand out on grey and from each other.
const FIRST: [[u8; 3]; 5] = [[255, 200, 0], [0, 200, 255], [255, 80, 160], [80, 230, 90], [255, 110, 40]];
/// A colour shows on dark tissue if it is this light in Oklab, and on grey if it has this chroma.
const LEAST: [f32; 2] = [0.55, 0.08];
/// The levels of red, green and blue that the others are chosen from.
const LEVELS: usize = 11;

/// Each next colour is the one furthest from all before it.
static COLOURS: LazyLock<Vec<[u8; 3]>> = LazyLock::new(|| {
    let level = |at: usize| (255 * (at % LEVELS) / (LEVELS - 1)) as u8;
    let all = (0..LEVELS.pow(3)).map(|at| [at, at / LEVELS, at / LEVELS / LEVELS].map(level));
    let mut open = Vec::from_iter(all.map(|colour| (colour, oklab(colour), f32::MAX)));
    open.retain(|(_, [light, a, b], _)| *light >= LEAST[0] && a.hypot(*b) >= LEAST[1]);
    let mut colours = Vec::new();
    while colours.len() < usize::from(u8::MAX) {
        let furthest = open.iter().max_by(|a, b| a.2.total_cmp(&b.2)).expect("there are colours to spare");
        let colour = FIRST.get(colours.len()).copied().unwrap_or(furthest.0);
        let place = oklab(colour);
        for (_, own, nearest) in &mut open {
            *nearest = nearest.min((0..3).map(|k| (own[k] - place[k]).powi(2)).sum());
        }
        colours.push(colour);
    }
    colours
});

/// The red, green and blue of the part at `place`, from 0. No two of the first 255 are alike.
pub fn part_colour(place: usize) -> [u8; 3] {
    FIRST.get(place).copied().unwrap_or_else(|| COLOURS[place % COLOURS.len()])
}

/// Ottosson's space, in which equal distances look about equally different.
fn oklab(colour: [u8; 3]) -> [f32; 3] {
    let times = |rows: [[f32; 3]; 3], values: [f32; 3]| {
        rows.map(|row| (0..3).map(|k| row[k] * values[k]).sum::<f32>())
    };
    let to_cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]];
    let cones = times(to_cones, colour.map(|level| (f32::from(level) / 255.0).powf(2.2)));
    times(
        [[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]],
        cones.map(f32::cbrt),
    )
}
