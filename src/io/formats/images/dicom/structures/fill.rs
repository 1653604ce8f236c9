//! From the contours in one plane to pixels.

use crate::geometry::Vector;
use crate::{Result, memory};

/// A pixel's centre is on a contour if it is within this share of a pixel. Coordinates are rounded to text.
const ON_CONTOUR: f64 = 2e-3;

/// Gives `value` to the pixels whose centres lie on a contour, or inside an odd number of them, so that one within
/// another is a hole. The contours are in pixels, and a row has `width` of them.
pub fn fill(contours: &[Vec<Vector<2>>], pixels: &mut [u8], width: usize, value: u8) -> Result<()> {
    let height = pixels.len() / width;
    // The whole numbers from `low` to `high`, as far as they are under `count`.
    let between = |low: f64, high: f64, count: usize| {
        let end = ((high + ON_CONTOUR + 1.0) as usize).min(count);
        ((low - ON_CONTOUR).ceil() as usize).min(end)..end
    };
    let mut paint =
        |row: usize, low: f64, high: f64| pixels[row * width..][between(low, high, width)].fill(value);
    let mut crossings = Vec::new();
    for contour in contours {
        for (a, b) in contour.iter().zip(contour.iter().cycle().skip(1)) {
            let (low, high) = if a.y < b.y { (a, b) } else { (b, a) };
            for row in between(low.y, high.y, height) {
                let y = row as f64;
                let x = low.x + (high.x - low.x) * ((y - low.y) / (high.y - low.y)).clamp(0.0, 1.0);
                match high.y - low.y <= ON_CONTOUR {
                    true => paint(row, low.x.min(high.x), low.x.max(high.x)),
                    false => paint(row, x, x),
                }
                if (low.y..high.y).contains(&y) {
                    memory::push(&mut crossings, (row, x))?;
                }
            }
        }
    }
    crossings.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    crossings.as_chunks().0.iter().for_each(|&[(row, enters), (_, leaves)]| paint(row, enters, leaves));
    Ok(())
}
