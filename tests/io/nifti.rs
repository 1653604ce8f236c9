use shapefit::geometry::{Boundary, Pose, Vector};

use crate::fixtures::*;

/// An object with no symmetry, in a grid of 6 × 7 × 8.
fn step([x, y, z]: [i16; 3]) -> u8 {
    ((1..4).contains(&x) && (1..6).contains(&y) && (2..if x + y < 5 { 7 } else { 4 }).contains(&z)).into()
}

fn upright() -> Nifti {
    Nifti::new([6, 7, 8], step)
}

fn reference() -> Boundary<3> {
    upright().shape().boundary
}

#[test]
fn the_boundary_lies_half_a_voxel_out_in_lps() {
    assert_eq!(reference().bounds(), [Vector::from([0.5, 0.5, 1.5]), Vector::from([3.5, 5.5, 6.5])]);
    assert!(reference().size() > 0.0);
}

#[test]
fn all_48_axis_orders_and_flips_give_one_boundary() {
    let expected = reference();
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for flips in 0..8 {
            let (size, is_flipped) = (order.map(|axis| [6, 7, 8][axis]), |k: usize| flips >> k & 1 == 1);
            let mut file = Nifti::new(size, |index| {
                let mut at = [0; 3];
                (0..3).for_each(|k| {
                    at[order[k]] = if is_flipped(k) { size[k] - 1 - index[k] } else { index[k] }
                });
                step(at)
            });
            let mut sform = [[0.0; 4]; 3];
            for (k, axis) in order.into_iter().enumerate() {
                let to_ras = UPRIGHT[axis][axis];
                sform[axis][k] = if is_flipped(k) { -to_ras } else { to_ras };
                sform[axis][3] = if is_flipped(k) { to_ras * f32::from(size[k] - 1) } else { 0.0 };
            }
            file.sform = Some(sform);
            assert_same(&file.shape().boundary, &expected);
        }
    }
}

#[test]
fn storage_does_not_change_the_mask() {
    let with = |value: f32, background: f32| {
        upright().values.iter().map(|&v| if v > 0.0 { value } else { background }).collect()
    };
    let files = [
        Nifti { big_endian: true, ..upright() },
        Nifti { as_floats: true, values: with(0.999, f32::NAN), ..upright() },
        Nifti { values: with(255.0, 0.0), ..upright() },
        Nifti { values: with(0.0, -4.0), scale: [0.25, 1.0], ..upright() },
        Nifti { size: vec![6, 7, 8, 1, 1], ..upright() },
    ];
    for file in files {
        assert_eq!(file.shape().boundary, reference());
        assert_eq!(shape("MASK.NII.GZ", file.gzipped()).boundary, reference());
    }
}

#[test]
fn a_sheared_sform_is_used_as_it_is() {
    let sform = [[-1.0, -0.5, 0.0, -10.0], [0.0, -2.0, 0.0, 0.0], [0.0, 0.0, 3.0, 5.0]];
    let linear = nalgebra::matrix![1.0, 0.5, 0.0; 0.0, 2.0, 0.0; 0.0, 0.0, 3.0];
    let expected = reference().transformed(&Pose { linear, shift: [10.0, 0.0, 5.0].into() });
    assert_same(&Nifti { sform: Some(sform), ..upright() }.shape().boundary, &expected);
}

#[test]
fn the_sform_comes_before_the_qform_and_the_qform_before_the_spacing() {
    let shifted = |z: f64| reference().transformed(&Pose { shift: Vector::<3>::z() * z, ..Pose::identity() });
    let half_turn = |z| Some([0.0, 0.0, 1.0, 0.0, 0.0, z]);
    let cases = [
        (Some(UPRIGHT), half_turn(0.0), 0.0, ""),
        (Some(UPRIGHT), half_turn(9.0), 0.0, "the sform and the qform disagree; the sform was used"),
        (None, half_turn(9.0), 9.0, ""),
        (Some([[0.0; 4]; 3]), half_turn(9.0), 9.0, "the sform is not invertible, and was ignored"),
        (None, None, 0.0, "there is no sform or qform; the voxel axes were taken as LPS"),
    ];
    for (sform, qform, z, warning) in cases {
        let read = Nifti { sform, qform, ..upright() }.shape();
        assert_same(&read.boundary, &shifted(z));
        assert_eq!(
            String::from_iter(read.findings.warnings.iter().map(|found| found.clause().to_string())),
            warning
        );
    }
}

#[test]
fn metres_and_microns_become_millimetres() {
    for (units, per_millimetre) in [(1, 1e-3), (3, 1e3), (0, 1.0)] {
        let sform = Some(UPRIGHT.map(|row| row.map(|entry| entry * per_millimetre)));
        let read = Nifti { sform, units, ..upright() }.shape();
        assert_same(&read.boundary, &reference());
        assert_eq!(read.findings.unit, (units != 0).then_some("mm"));
    }
}

#[test]
fn one_slice_along_any_axis_is_a_2d_shape() {
    let bar = |a: i16, b: i16| u8::from((1..5).contains(&a) && (2..4).contains(&b));
    let no_third_axis = Some([UPRIGHT[0], UPRIGHT[1], [0.0; 4]]);
    let files = [
        Nifti::new([6, 5, 1], |[x, y, _]| bar(x, y)),
        Nifti { size: vec![6, 5], sform: no_third_axis, ..Nifti::new([6, 5, 1], |[x, y, _]| bar(x, y)) },
        Nifti::new([6, 1, 5], |[x, _, z]| bar(x, z)),
        Nifti::new([1, 6, 5], |[_, y, z]| bar(y, z)),
    ];
    for file in files {
        let read = file.shape::<2>();
        assert_eq!(read.boundary.bounds(), [Vector::from([0.5, 1.5]), Vector::from([4.5, 3.5])]);
        assert_eq!((read.boundary.size(), read.findings.warnings.len()), (7.5, 0));
    }
}

#[test]
fn what_is_not_one_whole_volume_is_refused() {
    let with_size = |size: &[i16]| Nifti { size: size.to_vec(), ..upright() };
    assert_says(&refusal("a.nii", with_size(&[6, 7, 4, 2]).bytes()), &["4D", "6 × 7 × 4 × 2"]);
    assert_says(&refusal("a.nii", with_size(&[6, -7, 8]).bytes()), &["6 × -7 × 8"]);
    assert_says(&refusal("a.nii.gz", with_size(&[1000; 3]).gzipped()), &["cut short"]);
    assert_says(
        &refusal("a.nii", with_size(&[32000; 3]).bytes()),
        &["32000 × 32000 × 32000", "the limit is"],
    );
    assert_says(&refusal("a.nii", [7; 400]), &["not a NIfTI file"]);
    for (name, whole) in [("a.nii", upright().bytes()), ("a.nii.gz", upright().gzipped())] {
        for length in (2..whole.len()).step_by(7) {
            assert_says(&refusal(name, &whole[..length]), &["cut short"]);
        }
    }
}
