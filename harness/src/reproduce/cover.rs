//! The picture at the head of the project's README.

use image::{Rgb, RgbImage, imageops};
use shapefit::training::{Kind, Options, Plan};
use shapefit::{Progress, Result};

use crate::contender::Contender;
use crate::picture::{Camera, DARK, Scene, png_bytes};
use crate::plot::{caption, colour};
use crate::portrait::{Portrait, SHOWN_WEIGHT};
use crate::synth::kidneys;

pub(super) const FILE: &str = "kidney-modes.png";

const KIDNEYS: usize = 40;
const POINTS: usize = 1000;
/// The strip under each shape, and the height of its letters, in pixels.
const CAPTION: [u32; 2] = [44, 30];
/// Twice the width of a page, for sharp screens.
const WIDTH: u32 = 1600;

/// A DDM of synthetic kidneys: its mean and its rays, and then a column for each of the first modes.
pub(super) fn draw(progress: &dyn Progress) -> Result<Vec<u8>> {
    let cases = kidneys(KIDNEYS, 0);
    let plan = Plan::new(&cases, &Options { points: Some(POINTS), ..Options::default() }, progress)?;
    let portrait = Portrait::of(&*Kind::Ddm.train(&cases, &plan, progress)?, &[], 0)?;
    let (mean, domain) = portrait.mean.as_ref().zip(portrait.domain.as_ref()).expect("a DDM has both");
    let shapes = [mean].into_iter().chain(&domain.hull).chain(portrait.modes.iter().flatten());
    let camera = Camera::framing(&Vec::from_iter(shapes), None);

    let over_mean = |shape| Scene::new((shape, colour(0)), (mean, DARK));
    let mut panels = vec![
        (over_mean(mean), "mean".to_owned()),
        (Scene::rays(domain, colour(1)), "domain and rays".into()),
    ];
    for ([low, high], mode) in portrait.modes.iter().zip(1..) {
        let panel = |(shape, sign)| (over_mean(shape), format!("mode {mode}, {sign}{SHOWN_WEIGHT} sd"));
        panels.extend([(low, '−'), (high, '+')].map(panel));
    }

    let pictures: Vec<RgbImage> = panels.iter().map(|(scene, _)| scene.shaded(&camera)).collect();
    let ([strip, letters], (width, height)) = (CAPTION, pictures[0].dimensions());
    let mut sheet =
        RgbImage::from_pixel(width * panels.len() as u32 / 2, 2 * (height + strip), Rgb([255; 3]));
    for ((picture, (_, text)), at) in pictures.iter().zip(&panels).zip(0..) {
        let (left, top) = (at / 2 * width, at % 2 * (height + strip));
        imageops::replace(&mut sheet, picture, left.into(), top.into());
        caption(&mut sheet, text, letters, [left + width / 2, top + height])?;
    }
    png_bytes(&imageops::resize(&sheet, WIDTH, sheet.height() * WIDTH / sheet.width(), imageops::Triangle))
}
