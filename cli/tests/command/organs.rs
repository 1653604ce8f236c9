//! Masks of made-up organs. Each takes a case's number, which varies its shape.

use shapefit::geometry::Vector;

use crate::scratch::Scratch;

pub const CASES: usize = 8;
/// The width and height of every picture.
pub const SIDE: u32 = 128;

/// A factor near 1 that differs from case to case, in another way for each `feature`.
pub fn varied(case: usize, feature: u8) -> f64 {
    1.0 + 0.08 * (case as f64 * (1.7 + 0.9 * f64::from(feature)) + f64::from(feature)).sin()
}

/// A PNG mask. `label` is given places that count from the picture's middle.
pub fn picture(label: impl Fn(Vector<2>) -> u8) -> Vec<u8> {
    let place = |x, y| Vector::from([x, y].map(|at| f64::from(at) - f64::from(SIDE - 1) / 2.0));
    let pixels = image::GrayImage::from_fn(SIDE, SIDE, |x, y| image::Luma([label(place(x, y))]));
    let mut file = std::io::Cursor::new(Vec::new());
    pixels.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

/// A NIfTI mask of 32 voxels each way. `label` is given places that count from its middle.
pub fn volume(label: impl Fn(Vector<3>) -> u8) -> Vec<u8> {
    let mut file = vec![0; 352];
    let mut set = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    set(0, &348i32.to_le_bytes());
    set(40, [3i16, 32, 32, 32].map(i16::to_le_bytes).as_flattened());
    set(70, [2i16, 8].map(i16::to_le_bytes).as_flattened());
    set(76, [1f32; 4].map(f32::to_le_bytes).as_flattened());
    set(108, &352f32.to_le_bytes());
    set(344, b"n+1\0");
    let place =
        |at: i32| Vector::from([at % 32, at / 32 % 32, at / 1024].map(|index| f64::from(index) - 15.5));
    file.extend((0..32 * 32 * 32).map(|at| label(place(at))));
    file
}

impl Scratch {
    /// With `data/0.EXTENSION` and so on.
    pub fn with_cases(extension: &str, file: impl Fn(usize) -> Vec<u8>) -> Self {
        let scratch = Self::new();
        (0..CASES).for_each(|case| _ = scratch.put(&format!("data/{case}.{extension}"), file(case)));
        scratch
    }
}

/// How far a lobe reaches at an angle: 1 on average. It is unlike its mirror image.
pub fn lobe_radius(angle: f64, case: usize) -> f64 {
    let wave = |turns: f64, phase: f64| (turns * angle + phase).cos();
    1.0 + 0.25 * varied(case, 0) * wave(2.0, 0.0)
        + 0.16 * varied(case, 1) * wave(3.0, -0.8)
        + 0.08 * wave(4.0, 1.5)
}

fn in_lobe(place: Vector<2>, radius: f64, case: usize) -> bool {
    place.norm() < radius * lobe_radius(place.y.atan2(place.x), case)
}

/// One lobe, or with `left` its reflection in the picture's middle.
pub fn lobe(case: usize, left: bool) -> Vec<u8> {
    picture(|p| in_lobe([if left { -p.x } else { p.x }, p.y].into(), 36.0, case).into())
}

/// Two lobes under one label. The patient's left one, towards +x, is the smaller.
pub fn lungs(case: usize) -> Vec<u8> {
    picture(|p| {
        let (across, apart) = (p.yx(), Vector::from([0.0, 30.0 * varied(case, 2)]));
        (in_lobe(across + apart, 20.0, case) || in_lobe(across - apart, 15.0 * varied(case, 3), case)).into()
    })
}

/// A wall with label 2, around a cavity with label 1.
pub fn heart(case: usize) -> Vec<u8> {
    picture(|p| match (p.norm() < 19.0 * varied(case, 2), in_lobe(p, 42.0, case)) {
        (true, _) => 1,
        (_, wall) => 2 * u8::from(wall),
    })
}

/// A bent egg, cut across into a head with label 4 and a tail with label 9.
pub fn head_and_tail(case: usize) -> Vec<u8> {
    volume(|p| {
        let bent = p.y + 0.025 * varied(case, 0) * p.x * p.x - 2.0;
        let on_ball = [p.x / 13.0 / varied(case, 1), bent / (8.0 + 0.15 * p.x), p.z / 6.0 / varied(case, 2)];
        match (Vector::from(on_ball).norm() < 1.0, p.x > 2.0) {
            (false, _) => 0,
            (_, true) => 4,
            (_, false) => 9,
        }
    })
}
