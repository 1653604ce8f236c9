//! Folders of numbered slices, and what a TIFF stack says about itself.

use shapefit::io::{Content, image_bytes};
use shapefit::training::Cases;

use crate::fixtures::*;

/// A picture of 32 × 32 with a disc whose radius has this `square`.
fn disc(square: f64) -> Vec<u8> {
    let grid = shapefit::image::Grid { size: [32; 2], to_world: shapefit::geometry::Pose::identity() };
    let values =
        (0..1024).map(|at| u8::from((grid.position(at).add_scalar(-15.5)).norm_squared() < square)).collect();
    image_bytes(&shapefit::image::Image { grid, values }).unwrap()
}

/// The 20 slices of a ball, under numbers that do not sort as text.
fn put_ball(folder: &Folder, name: &str, radius: f64) {
    for z in 0..20 {
        folder.put(&format!("{name}/scan2_{z}.png"), disc(radius.powi(2) - (f64::from(z) - 9.5).powi(2)));
    }
}

#[test]
fn folders_of_slices_are_volumes_in_the_order_of_their_numbers() {
    let folder = Folder::new();
    [("a", 7.0), ("b", 8.0)].into_iter().for_each(|(name, radius)| put_ball(&folder, name, radius));
    let (cases, notes) = folder.put("a/preview.png", disc(9.0)).space("", &defaults());
    assert_eq!(ids(&cases), ["a", "b"]);
    assert!(
        (cases.shape(1).unwrap().size() / 2144.7 - 1.0).abs() < 0.03
            && cases.shape(1).unwrap().pieces().len() == 1
    );
    assert_says(&notes, &["slices of a volume"]);

    std::fs::remove_file(folder.path("a/scan2_10.png")).unwrap();
    assert_says(
        &folder.refusal("", &defaults()),
        &["a slice is missing", "scan2_9.png is followed by scan2_11.png"],
    );
}

#[test]
fn the_number_that_varies_orders_the_slices_and_a_second_series_is_refused() {
    let folder = Folder::new();
    for z in 0..12 {
        folder.put(&format!("a/Series1_z{z}_ch00.png"), disc(if z == 10 { 9.0 } else { 0.0 }));
    }
    let read = folder.image::<3>("a");
    assert_eq!((read.grid.size, read.values[10 * 1024 + 15 * 32 + 15] > 0.0), ([32, 32, 12], true));

    (0..20).for_each(|at| _ = folder.put(&format!("a/projection{at}.png"), disc(4.0)));
    let refusal = folder.convert("a", "a.nrrd", None, defaults()).unwrap_err().to_string();
    assert_says(&refusal, &["20 from projection0.png", "12 from Series1_z0_ch00.png"]);
}

#[test]
fn numbered_masks_of_different_cases_stay_cases() {
    let folder = Folder::new();
    for group in ["a", "b"] {
        for (at, square) in [90.0, 60.0, 100.0, 70.0, 110.0, 80.0].into_iter().enumerate() {
            folder.put(&format!("{group}/{group}{at}.png"), disc(square));
        }
    }
    assert_eq!((folder.plane("", &defaults()).0.count(), folder.plane("a", &defaults()).0.count()), (12, 6));
}

/// A TIFF of one directory, with a `description` and `more` tags, whose first page is 8 × 2.
fn tiff(description: &str, bits: u32, more: &[(u16, u32)], data: &[u8]) -> Vec<u8> {
    let (start, text) = (8 + description.len() as u32 + 1, [(270, 2, description.len() as u32 + 1, 8)]);
    let [offsets, counts] = if more.iter().any(|entry| entry.0 == 322) { [324, 325] } else { [273, 279] };
    let own = [(256, 8), (257, 2), (258, bits), (262, 1), (offsets, start), (counts, data.len() as u32)];
    let mut entries =
        Vec::from_iter(own.iter().chain(more).map(|&(tag, value)| (tag, 4u16, 1u32, value)).chain(text));
    entries.sort();
    let entry = |&(tag, kind, count, value): &(u16, u16, u32, u32)| {
        [&tag.to_le_bytes()[..], &kind.to_le_bytes(), &count.to_le_bytes(), &value.to_le_bytes()].concat()
    };
    let head =
        [&b"II*\0"[..], &(start + data.len() as u32).to_le_bytes(), description.as_bytes(), b"\0", data];
    let directory = joined([entries.len() as u8, 0], Vec::from_iter(entries.iter().flat_map(entry)));
    [head.concat(), directory, vec![0; 4]].concat()
}

/// Files, each with its values and its spacing.
fn tiffs() -> Vec<(Vec<u8>, Vec<f32>, [f64; 3])> {
    let (bytes, values) = (Vec::from_iter(0..32u8), Vec::from_iter((0..32u8).map(f32::from)));
    let signed = Vec::from_iter((0..32u16).flat_map(|value| (value + 0x8000).to_le_bytes()));
    let ome = r#"<OME><Pixels PhysicalSizeX="500" PhysicalSizeXUnit="&#181;m" PhysicalSizeY="250" PhysicalSizeZ="2" PhysicalSizeZUnit="&#x6d;m"/></OME>"#;
    // In each row, the codes of two white pixels, three black and three white.
    let fax = tiff("a fax", 1, &[(259, 2)], &[0b0111_1010, 0, 0b0111_1010, 0]);
    vec![
        (
            tiff("ImageJ=1\nimages=2\nunit=pixel\nspacing=3\n", 8, &[], &bytes),
            values.clone(),
            [1.0, 1.0, 3.0],
        ),
        (tiff("ImageJ=1\nimages=2\ncf=0\nc0=-32768.0\nc1=1.0\n", 16, &[], &signed), values.clone(), [1.0; 3]),
        (
            tiff("one tile", 8, &[(322, 8), (323, 2), (32997, 2), (32998, 2)], &bytes),
            values.clone(),
            [1.0; 3],
        ),
        (fax, [0.0, 0.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0].repeat(2), [1.0; 3]),
        (tiff(&format!("{ome}\nimages=2"), 8, &[], &bytes), values, [0.5, 0.25, 2.0]),
    ]
}

pub fn samples() -> Samples {
    tiffs().into_iter().map(|(file, ..)| ("a.tif", file)).collect()
}

#[test]
fn a_tiff_has_the_slices_the_values_and_the_spacing_that_it_describes() {
    for (file, values, spacing) in tiffs() {
        let folder = Folder::new();
        let Content::Image(read) = folder.put("a.tif", file).content("a.tif") else { panic!("no image") };
        let own = if read.dimension() == 2 {
            folder.image::<2>("a.tif").values
        } else {
            folder.image::<3>("a.tif").values
        };
        assert_eq!((own, read.grid::<3>().spacing().into()), (values, spacing));
    }
}

#[test]
fn slices_from_imagej_state_no_distance_so_their_voxels_are_cubes() {
    let folder = Folder::new();
    for z in 0..3 {
        // The resolution is a fraction, for which the file's last eight bytes stand.
        let plain = |at| tiff("ImageJ=1\nunit=um\n", 8, &[(282, at), (283, at)], &[z; 16]);
        let mut file = plain(plain(0).len() as u32);
        for tag in [282u16, 283] {
            let entry = [tag.to_le_bytes(), 4u16.to_le_bytes()].concat();
            let at = file.windows(4).position(|bytes| bytes == entry).unwrap();
            file[at + 2] = 5;
        }
        folder.put(&format!("{z}.tif"), joined(file, [1u32, 20].map(u32::to_le_bytes).concat()));
    }
    let spacing = folder.image::<3>("").grid.spacing();
    assert!(spacing.iter().all(|step| (step - 0.02).abs() < 1e-9), "{spacing}");
}

#[test]
fn inches_become_millimetres() {
    let header = "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 2 2\nspacings: 2 1\nunits: \"inch\" \"inch\"\nencoding: raw\n\n";
    assert_eq!(image::<2>("a.nrrd", joined(header, [0; 4])).grid.spacing().as_slice(), [50.8, 25.4]);
}

#[test]
fn a_hyperstack_has_frames() {
    let (folder, frames) = (Folder::new(), Some(shapefit::dataset::Frames::One(2)));
    folder.put("a.tif", tiff("ImageJ=1\nimages=4\nslices=2\nframes=2\n", 8, &[], &Vec::from_iter(0..64)));
    folder.convert("a.tif", "a.nrrd", None, shapefit::dataset::ReadOptions { frames, ..defaults() }).unwrap();
    assert_eq!(folder.image::<3>("a.nrrd").values, Vec::from_iter((32..64u8).map(f32::from)));
}
