use shapefit::geometry::{Matrix, Pose, Vector};
use shapefit::image::{Grid, Image};
use shapefit::io::image_bytes;
use shapefit::training::Cases;

use crate::fixtures::*;

fn picture(width: usize) -> Vec<u8> {
    let grid = Grid { size: [width, 10], to_world: Pose::identity() };
    image_bytes(&Image::from_fn(grid, |p| u8::from((p - Vector::repeat(5.0)).norm() < 3.0))).unwrap()
}

#[test]
fn a_written_volume_keeps_its_values_and_its_grid_by_either_transform() {
    let linear = Matrix::<3>::new(0.0, 0.96, -0.56, 0.0, 0.28, 1.92, -0.5, 0.0, 0.0);
    let grid = Grid { size: [2, 3, 4], to_world: Pose { linear, shift: Vector::from([4.0, -7.0, 5.0]) } };
    for extreme in [255.0, 65535.0, -300.0, 70000.0, 0.25] {
        let written = Image::from_fn(grid, |p| if p.x > 4.0 { extreme } else { 1f32 });
        let zipped = image_bytes(&written).unwrap();
        let mut qform_only = Vec::new();
        std::io::copy(&mut flate2::read::GzDecoder::new(&zipped[..]), &mut qform_only).unwrap();
        qform_only[254] = 0;
        for back in [image::<3>("a.nii.gz", &zipped), image("a.nii", &qform_only)] {
            assert_eq!(back.values, written.values);
            assert!((0..24).all(|at| (back.grid.position(at) - grid.position(at)).norm() < 1e-4));
        }
    }
}

#[test]
fn colours_become_their_brightness() {
    let colours = [255, 0, 0, 0, 255, 0];
    for (colour, data) in [(png::ColorType::Rgb, &colours[..]), (png::ColorType::Indexed, &[0, 1])] {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 2, 1);
        encoder.set_color(colour);
        encoder.set_palette(&colours[..]);
        encoder.write_header().unwrap().write_image_data(data).unwrap();
        assert_eq!(image::<2>("a.png", &file).values, [76.245, 149.685]);
    }
}

#[test]
fn a_picture_shares_its_masks_grid_and_is_mirrored_with_it() {
    let folder = Folder::new();
    folder.put("a.png", picture(12)).put("wide.png", picture(24));
    folder.put("m.csv", "id,shape,image,spacing,mirror\na,a.png,a.png,0.5x2,yes\nb,a.png,wide.png,1,no\n");
    let (cases, _) = folder.plane("m.csv", &defaults());
    assert!(cases.has_images());
    assert_eq!(cases.image(0).unwrap().grid.position(13), Vector::from([-0.5, 2.0]));
    assert_says(&cases.image(1).unwrap_err().to_string(), &["wide.png", "24 × 10", "12 × 10"]);
}

#[test]
fn a_volume_is_scaled_and_must_overlap_its_shape() {
    let mask = Nifti::new([4; 3], |[x, _, _]| u8::from(x < 2));
    let mut far = UPRIGHT;
    far[2][3] = 100.0;
    let folder = Folder::new();
    folder.put("mask.nii", mask.bytes()).put("far.nii", Nifti { sform: Some(far), ..mask.clone() }.bytes());
    folder.put("near.nii", Nifti { scale: [2.5, -1.0], ..mask }.bytes());
    folder.put("m.csv", "id,shape,image\na,mask.nii,near.nii\nb,mask.nii,far.nii\n");
    let (cases, _) = folder.space("m.csv", &defaults());
    assert_eq!(cases.image(0).unwrap().values[..4], [1.5, 1.5, -1.0, -1.0]);
    assert_says(&cases.image(1).unwrap_err().to_string(), &["far.nii", "does not overlap", "mask.nii"]);
}

#[test]
fn a_mask_on_another_grid_is_paired_in_world_space() {
    let mut coarse = UPRIGHT.map(|row| row.map(|entry| 2.0 * entry));
    coarse[2][3] = 1.0;
    let scan = Nifti { sform: Some(coarse), ..Nifti::new([12; 3], |[x, _, z]| (2 * x + 2 * z + 1) as u8) };
    let folder = Folder::new();
    let (cases, _) =
        folder.put("labels/a.nii", ball(4.0)).put("images/a.nii", scan.bytes()).space("", &defaults());
    let image = cases.image(0).unwrap();
    assert!(
        (0..image.values.len())
            .all(|at| f64::from(image.values[at])
                == image.grid.position(at).dot(&Vector::from([1.0, 0.0, 1.0])))
    );
    assert_eq!(cases.shape(0).unwrap().bounds()[0], Vector::<3>::repeat(6.5));
}

#[test]
fn a_png_mask_takes_the_grid_of_its_slice_whichever_way_that_is_stored() {
    let sform = Some([[-0.5, 0.0, 0.0, -7.0], [0.0, -0.5, 0.0, -7.0], [0.0, 0.0, 0.5, 7.0]]);
    for size in [[12, 10, 1], [12, 1, 10], [1, 12, 10]] {
        let folder = Folder::new();
        folder
            .put("labels/a.png", picture(12))
            .put("images/a.nii", Nifti { sform, ..Nifti::new(size, |_| 1) }.bytes());
        let (cases, _) = folder.plane("", &defaults());
        assert_eq!(cases.shape(0).unwrap().bounds(), [Vector::<2>::repeat(8.25), Vector::<2>::repeat(10.75)]);
        assert_eq!(cases.image(0).unwrap().grid.position(0), Vector::<2>::repeat(7.0));
    }
}
