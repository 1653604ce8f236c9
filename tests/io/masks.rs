use png::{BitDepth, ColorType};
use shapefit::dataset::ReadOptions;
use shapefit::geometry::{Component, Layout, Vector};
use shapefit::io::shape_bytes;
use shapefit::training::Cases;

use crate::fixtures::*;

pub const SIDE: usize = 32;

pub fn picture(colour: ColorType, depth: BitDepth, palette: &[u8], data: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, SIDE as u32, SIDE as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if !palette.is_empty() {
        encoder.set_palette(palette);
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    file
}

fn pixels(is_object: impl Fn(usize, usize) -> bool, object: &[u8], background: &[u8]) -> Vec<u8> {
    (0..SIDE * SIDE)
        .flat_map(|at| if is_object(at % SIDE, at / SIDE) { object } else { background })
        .copied()
        .collect()
}

pub fn grey(is_object: impl Fn(usize, usize) -> bool) -> Vec<u8> {
    picture(ColorType::Grayscale, BitDepth::Eight, &[], &pixels(is_object, &[255], &[0]))
}

pub fn block(x: usize, y: usize) -> bool {
    (8..24).contains(&x) && (3..12).contains(&y)
}

pub fn ring(hole: f64) -> Vec<u8> {
    grey(|x, y| (hole..14.0).contains(&(x as f64 - 16.0).hypot(y as f64 - 16.0)))
}

#[test]
fn every_kind_of_png_gives_the_same_mask() {
    use {BitDepth::*, ColorType::*};
    let expected = shape::<2>("a.png", grey(block)).boundary;
    assert_eq!(expected.bounds(), [Vector::from([7.5, 2.5]), Vector::from([23.5, 11.5])]);
    let of = |object: &[u8], background: &[u8]| pixels(block, object, background);
    let bits: Vec<u8> = of(&[255], &[0]).into_iter().step_by(8).collect();
    let files = [
        picture(Grayscale, Sixteen, &[], &of(&[0, 1], &[0, 0])),
        picture(Grayscale, One, &[], &bits),
        picture(Rgb, Eight, &[], &of(&[0, 0, 200], &[0, 0, 0])),
        picture(Rgb, Sixteen, &[], &of(&[255; 6], &[0; 6])),
        picture(Rgba, Eight, &[], &of(&[255; 4], &[0, 0, 0, 255])),
        picture(Rgba, Eight, &[], &of(&[255, 0, 0, 90], &[255, 255, 255, 0])),
        picture(GrayscaleAlpha, Eight, &[], &of(&[0, 255], &[0, 0])),
        picture(Indexed, Eight, &[0, 0, 0, 128, 0, 0], &of(&[1], &[0])),
        picture(Indexed, Eight, &[255, 255, 255, 0, 0, 0], &of(&[0], &[1])),
    ];
    for (at, file) in files.iter().enumerate() {
        assert_eq!(shape::<2>("a.png", file).boundary, expected, "file {at}");
    }
    assert_eq!(shape::<2>("a.png", &files[7]).findings.labels, [1]);
    assert_says(&refusal("a.png", &files[0][..70]), &["not a whole PNG"]);
}

#[test]
fn the_spacing_column_sizes_a_picture() {
    let folder = Folder::new();
    folder.put("a.png", grey(block)).put("all.csv", "id;shape;spacing\nround;a.png;0,5\nflat;a.png;2x0.5");
    let (cases, _) = folder.plane("all.csv", &defaults());
    assert_eq!(cases.shape(0).unwrap().bounds()[1], Vector::from([11.75, 5.75]));
    assert_eq!(cases.shape(1).unwrap().bounds()[1], Vector::from([47.0, 5.75]));
    folder.put("all.csv", "id,shape,spacing\nround,a.png,0.5\nflat,a.png,NA");
    assert_says(&folder.refusal("all.csv", &defaults()), &["case flat has no `spacing`"]);
}

#[test]
fn a_mask_that_fills_its_image_is_closed() {
    let boundary = Nifti::new([4, 5, 6], |_| 1).shape::<3>().boundary;
    assert!(boundary.is_closed_manifold());
    assert_eq!(boundary.bounds(), [Vector::repeat(-0.5), Vector::from([3.5, 4.5, 5.5])]);
}

#[test]
fn specks_and_cavities_are_cleaned_and_reported() {
    let body = ([11, 11, 11], 8.0, 1);
    let dirty = Nifti::balls(&[body, ([11, 11, 11], 3.0, 0), ([11, 11, 11], 0.0, 1), ([30, 3, 3], 0.0, 1)]);
    let read = dirty.shape::<3>();
    assert_eq!(read.boundary, Nifti::balls(&[body]).shape().boundary);
    assert_says(&read.findings.cleaned(), &["2 specks removed", "1 cavity filled"]);
}

#[test]
fn a_diagonal_line_one_pixel_thick_survives() {
    let read = shape::<2>("a.png", grey(|x, y| block(x, y) || (x == y && x > 8)));
    assert_eq!((read.boundary.bounds()[1], read.findings.cleaned()), (Vector::repeat(31.5), String::new()));
}

#[test]
fn a_ring_and_a_shell_keep_their_hole() {
    let hollow = Layout { pieces: 1, holes: 1 };
    assert_eq!(Layout::of(&shape::<2>("a.png", ring(8.0)).boundary), hollow);
    let shell = Nifti::balls(&[([11, 11, 11], 9.0, 1), ([11, 11, 11], 6.0, 0)]);
    assert_eq!(Layout::of(&shell.shape::<3>().boundary), hollow);
}

#[test]
fn a_ring_survives_being_written_as_csv() {
    let boundary = shape::<2>("a.png", ring(8.0)).boundary;
    let again = shape::<2>("a.csv", shape_bytes(&boundary));
    assert_same(&again.boundary, &boundary);
    assert_eq!(again.findings.cleaned(), "");
}

#[test]
fn a_small_hole_is_kept_only_among_rings() {
    for (others, holes) in [(8.0, 1), (0.0, 0)] {
        let folder = Folder::new();
        folder.put("a.png", ring(others)).put("b.png", ring(others)).put("c.png", ring(4.0));
        let (cases, _) = folder.plane("", &ReadOptions { memory: 0, ..defaults() });
        assert_eq!(Layout::of(&cases.shape(2).unwrap()), Layout { pieces: 1, holes });
    }
}

#[test]
fn a_mask_without_the_object_names_its_labels() {
    assert_says(&refusal("a.nii", Nifti::balls(&[]).bytes()), &["empty"]);
    let two = Nifti::balls(&[([11, 11, 11], 5.0, 1), ([11, 11, 11], 2.0, 4)]).bytes();
    let error =
        shape_with::<3>("a.nii", two, &ReadOptions { labels: vec![2.into()], ..defaults() }).unwrap_err();
    assert_says(&error.to_string(), &["a.nii", "no label 2", "its labels are 1, 4"]);
}

#[test]
fn an_image_or_a_probability_map_is_not_taken_for_a_mask() {
    let image = Nifti::new([16, 16, 2], |[x, y, _]| (16 * y + x) as u8);
    assert_says(&refusal("a.nii", image.bytes()), &["looks like an image"]);
    assert_says(&refusal("a.nii", Nifti { scale: [0.3, 0.0], ..image }.bytes()), &["0.3", "threshold"]);
}

/// Two kidneys under label 1, the left one smaller and with a tumour under label 2.
fn kidneys() -> Vec<u8> {
    Nifti::balls(&[([10, 11, 11], 8.0, 1), ([32, 11, 11], 7.0, 1), ([32, 11, 18], 2.0, 2)]).bytes()
}

#[test]
fn labels_and_components_pick_one_kidney() {
    let folder = Folder::new();
    folder.put("a.nii", kidneys()).put("b.nii", kidneys());
    let (cases, notes) = folder.space("", &defaults());
    assert_eq!(Layout::of(&cases.shape(0).unwrap()).pieces, 2);
    assert_eq!(notes.matches("Labels 1, 2 are merged").count(), 1);
    assert_says(&notes, &[&format!("2 pieces, of median size {:.0}, ", cases.findings(0).pieces.kept[0])]);

    let (left, right) = (([32, 11, 11], 7.0, 1), ([10, 11, 11], 8.0, 1));
    for (component, ball) in [(Component::Left, left), (Component::Right, right), (Component::Largest, right)]
    {
        let (cases, _) = folder
            .space("", &ReadOptions { labels: vec![1.into()], component: Some(component), ..defaults() });
        let tumour = ([32, 11, 18], 2.0, 0);
        assert_same(&cases.shape(1).unwrap(), &Nifti::balls(&[ball, tumour]).shape().boundary);
    }
}

#[test]
fn differing_counts_of_pieces_name_the_cases() {
    let folder = Folder::new();
    folder.put("a.nii", kidneys()).put("b.nii", kidneys()).put("single.nii", ball(8.0));
    assert_says(&folder.refusal("", &defaults()), &["case single has 1 piece", "most cases have 2 pieces"]);
    let left = ReadOptions { component: Some(Component::Left), ..defaults() };
    assert_says(&folder.refusal("", &left), &["single.nii", "no left and right"]);
}

#[test]
fn a_loose_piece_that_few_cases_have_is_a_speck() {
    let folder = Folder::new();
    let loose = Nifti::balls(&[([11, 11, 11], 8.0, 1), ([32, 11, 11], 4.0, 1)]).bytes();
    folder.put("a.nii", ball(8.0)).put("b.nii", ball(7.0)).put("loose.nii", loose);
    for memory in [0, 1 << 30] {
        let (cases, notes) = folder.space("", &ReadOptions { memory, ..defaults() });
        assert_eq!(cases.shape(2).unwrap(), cases.shape(0).unwrap());
        assert_says(&notes, &["Removed specks", "1 case (loose)"]);
    }
}
