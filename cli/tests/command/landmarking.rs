//! The folder of landmarking work.

use std::f64::consts::TAU;
use std::fs;
use std::path::Path;

use shapefit::dataset::{Data, Listing, ReadOptions, read_data};
use shapefit::geometry::Vector;
use shapefit::image::{Grid, Image};
use shapefit::io::image_bytes;
use shapefit::landmarking::{Marks, Outline, Settings, Start};
use shapefit::training::{Cases, Options, Plan};
use shapefit::{Error, Silent};
use shapefit_cli::studio::{CaseWork, Revision, SliceWork, Tally, WorkFolder};

use crate::scratch::*;

const IDS: [&str; 3] = ["a", "../b", "c"];
/// Each case's object is an ellipsoid with these half axes, about this centre.
const HALVES: [[f64; 3]; 3] = [[10.0, 7.0, 14.0], [11.0, 6.0, 15.0], [10.5, 7.5, 13.0]];
const CENTRE: [f64; 3] = [20.0, 20.0, 20.0];

fn volumes() -> Scratch {
    let scratch = Scratch::new();
    for (halves, case) in HALVES.iter().zip(0..) {
        let grid = Grid::around([0.0, 40.0].map(Vector::repeat), 1.0, 0);
        let inside =
            |p: &Vector<3>| (p - Vector::from(CENTRE)).component_div(&Vector::from(*halves)).norm() < 1.0;
        scratch.put(
            &format!("{case}.nii.gz"),
            image_bytes(&Image::from_fn(grid, |p| u8::from(inside(p)))).unwrap(),
        );
    }
    scratch.put(
        "data.csv",
        "id,image,subject,label,age\na,0.nii.gz,s1,4,-3\n../b,1.nii.gz,=s2,4,\nc,2.nii.gz,s3,4,9\n",
    );
    scratch
}

fn read(manifest: &Path) -> Data {
    read_data(manifest, &ReadOptions::default(), &Silent).unwrap()
}

fn open(scratch: &Scratch) -> WorkFolder {
    try_open(scratch).unwrap()
}

fn try_open(scratch: &Scratch) -> shapefit::Result<WorkFolder> {
    WorkFolder::open(
        scratch.path("work"),
        Listing::of_images(&[scratch.path("data.csv")], &ReadOptions::default(), &Silent)?,
    )
}

fn marks(case: usize) -> Marks {
    let lines = [15.0, 25.0].map(|z| [[10.0, 20.0, z], [30.0, 20.0, z]]).into();
    Marks { lines, axis: Some([-1.0, 1.0].map(|end| [20.0, 20.0, 20.0 + end * HALVES[case][2]])) }
}

fn oval(count: usize, centre: [f64; 2], [width, height]: [f64; 2]) -> Outline {
    let angles = (0..count).map(|i| 1.0 - TAU * i as f64 / count as f64);
    Outline::new(angles.map(|angle| [centre[0] + width * angle.cos(), centre[1] + height * angle.sin()]))
}

/// Clicks on one of three slices.
fn clicks(case: usize, slice: usize) -> Outline {
    let scale = if slice == 1 { 1.0 } else { 0.75f64.sqrt() };
    oval(13 + case, [0.0; 2], [0, 1].map(|k| HALVES[case][k] * scale))
}

fn settings(points: &[usize]) -> Settings {
    Settings { points: points.to_vec(), groups: Vec::new() }
}

/// Work with the first `cases` finished.
fn finished(scratch: &Scratch, cases: usize) -> WorkFolder {
    let work = open(scratch);
    work.save_settings(0, settings(&[10, 16, 12])).unwrap();
    for (case, id) in IDS.into_iter().enumerate().take(cases) {
        let mut saved = work.save_marks(id, work.case(id).unwrap().revision, marks(case)).unwrap();
        for slice in 0..3 {
            saved = work.accept(id, saved.revision, slice, &clicks(case, slice)).unwrap();
        }
    }
    work
}

fn states(case: &CaseWork) -> String {
    let state = |slice: &SliceWork| match (&slice.accepted, &slice.draft, slice.is_carried) {
        (Some(_), None, _) => 'A',
        (Some(_), Some(_), _) => 'E',
        (None, Some(_), true) => 'c',
        (None, Some(_), false) => 'd',
        (None, None, _) => '-',
    };
    case.slices.iter().map(state).collect()
}

#[test]
fn landmarked_volumes_become_a_data_set() {
    let scratch = volumes();
    assert_says(&open(&scratch).export().unwrap_err().to_string(), &["no case is finished"]);
    assert!(!scratch.path("work").exists(), "looking writes nothing");
    let work = finished(&scratch, 2);
    assert_eq!(work.export().unwrap().unfinished, ["c"]);

    let mut case = work.save_marks("c", work.case("c").unwrap().revision, marks(2)).unwrap();
    for (slice, start) in [Start::Mean, Start::Neighbour, Start::Mean].iter().enumerate() {
        case = work.accept("c", case.revision, slice, &work.propose("c", slice, start).unwrap()).unwrap();
    }
    // Outlines that were accepted with other counts are respaced.
    work.save_settings(1, settings(&[10, 20, 12])).unwrap();
    let exported = open(&scratch).export().unwrap();
    assert!(exported.finished == IDS && exported.unfinished.is_empty());

    let Data::Space(cases) = read(&exported.manifest) else { panic!("it has the other dimension") };
    cases.check_images().unwrap();
    assert_eq!(
        (Vec::from_iter((0..cases.count()).map(|case| cases.id(case))), cases.subject(1)),
        (IDS.to_vec(), Some("=s2"))
    );
    assert_eq!(cases.entry(0).columns["age"], "-3");
    assert_eq!(Plan::new(&cases, &Options::default(), &Silent).unwrap().given, Some(44));
    for (case, halves) in HALVES.iter().enumerate() {
        let level = |p: &Vector<3>| (p - Vector::from(CENTRE)).component_div(&Vector::from(*halves)).norm();
        assert!(cases.shape(case).unwrap().points.iter().all(|point| (level(point) - 1.0).abs() < 0.1));
        assert!(!cases.findings(case).pieces.turned);
    }
    assert!(scratch.path("work/cases/%2E.%2Fb.json").exists() && !scratch.path("work/b.json").exists());

    work.withdraw("c", work.case("c").unwrap().revision, 0).unwrap();
    assert_eq!(work.export().unwrap().unfinished, ["c"]);
    assert!(!scratch.path("work/export/shapes/c.ply").exists());
}

#[test]
fn landmarked_pictures_keep_their_spacing_and_side() {
    let scratch = Scratch::new();
    let grid = Grid::around([0.0, 59.0].map(Vector::repeat), 1.0, 0);
    scratch.put("p.png", image_bytes(&Image::from_fn(grid, |p: &Vector<2>| p.x as u8)).unwrap());
    scratch.put("data.csv", "id,image,spacing,mirror\nleft,p.png,0.5,no\nright,p.png,0.5,yes\n");
    let work = open(&scratch);
    let drawn = [("left", 15.0), ("right", -15.0)].map(|(id, x)| {
        let case = work.accept(id, Revision::default(), 0, &oval(9, [x, 12.0], [9.0, 5.0])).unwrap();
        case.slices[0].accepted.clone().unwrap()
    });
    let Data::Plane(cases) = read(&work.export().unwrap().manifest) else {
        panic!("it has the other dimension")
    };
    cases.check_images().unwrap();
    assert_eq!(Plan::new(&cases, &Options::default(), &Silent).unwrap().given, Some(32));
    for (case, outline) in drawn.iter().enumerate() {
        assert_eq!(&Outline::new(cases.shape(case).unwrap().points.clone()), outline);
        assert_eq!(cases.image(case).unwrap().grid, work.slices(cases.id(case)).unwrap()[0].grid);
    }
    let pts = work.read_points("right", 0, "x.pts", b"{\n1 1\n11 1\n11 21\n}").unwrap();
    assert_eq!(pts.points, [[0.0, 0.0], [-5.0, 0.0], [-5.0, 10.0]]);
    assert!(work.save_settings(0, settings(&[9, 9])).is_err());

    scratch.put("data.csv", "id,image,spacing\nleft,p.png,0.6\n");
    assert_says(&open(&scratch).case("left").unwrap_err().to_string(), &["left.json", "`spacing` 0.5"]);
}

#[test]
fn a_spacing_from_the_options_goes_into_the_exported_manifest() {
    let scratch = Scratch::new();
    scratch.put("p.png", block(2));
    let options = ReadOptions { spacing: Some(vec![0.5, 2.0]), ..ReadOptions::default() };
    let listing = Listing::of_images(&[scratch.path("p.png")], &options, &Silent).unwrap();
    let work = WorkFolder::open(scratch.path("work"), listing).unwrap();
    work.accept("p", Revision::default(), 0, &oval(9, [8.0, 15.0], [4.0, 8.0])).unwrap();
    let Data::Plane(cases) = read(&work.export().unwrap().manifest) else {
        panic!("it has the other dimension")
    };
    assert_eq!(cases.image(0).unwrap().grid.spacing(), Vector::from([0.5, 2.0]));
}

#[test]
fn a_stale_save_is_refused_and_concurrent_ones_all_count() {
    let scratch = volumes();
    let (first, second) = (finished(&scratch, 1), open(&scratch));
    let seen = second.case("a").unwrap().revision;
    let edited = first.save_draft("a", seen, 1, Some(Outline::new([[1.0, 2.0]]))).unwrap();
    assert!(matches!(second.accept("a", seen, 1, &clicks(1, 1)), Err(Error::Stale(_))));
    assert_eq!((second.case("a").unwrap(), states(&edited).as_str()), (edited.clone(), "AEA"));
    assert_eq!(second.export().unwrap().with_drafts, ["a"]);

    first.save_settings(1, settings(&[9; 5])).unwrap();
    assert!(matches!(second.save_settings(1, settings(&[9])), Err(Error::Stale(_))));
    assert!(matches!(second.save_draft("a", edited.revision, 0, None), Err(Error::Stale(_))));

    std::thread::scope(|scope| {
        for slice in 0..5 {
            let work = open(&scratch);
            scope.spawn(move || {
                let accept = || work.accept("a", work.case("a").unwrap().revision, slice, &clicks(0, 1));
                while matches!(accept(), Err(Error::Stale(_))) {}
            });
        }
    });
    assert_eq!(states(&first.case("a").unwrap()), "AAAAA");
}

#[test]
fn other_marks_or_slices_neither_lose_nor_misplace_an_outline() {
    let scratch = volumes();
    let work = finished(&scratch, 1);
    let before = work.case("a").unwrap();

    let mut shifted = marks(0);
    shifted.axis = Some([[22.0, 20.0, 7.0], [22.0, 20.0, 35.0]]);
    let case = work.save_marks("a", before.revision, shifted).unwrap();
    assert_eq!((states(&case).as_str(), &case.replaced_marks[..]), ("ccc", &[marks(0)][..]));
    let [old, new] = [&before, &case].map(|case| &case.slices[1]);
    let was = old.plane.unwrap().to_world(old.accepted.as_ref().unwrap().points[3]);
    let is = new.plane.unwrap().to_world(new.draft.as_ref().unwrap().points[3]);
    assert!((is - was - Vector::<3>::z()).norm() < 1e-9, "it moves only onto the new plane");

    let case = work.save_draft("a", case.revision, 0, None).unwrap();
    let case = work.accept("a", case.revision, 1, &clicks(1, 1)).unwrap();
    assert_eq!(states(&case), "-Ac");
    let case = work.save_marks("a", case.revision, Marks::default()).unwrap();
    assert!(case.slices.is_empty() && case.lacks.is_some());
    let case = work.save_marks("a", case.revision, case.replaced_marks[0].clone()).unwrap();
    assert_eq!(case.slices, before.slices);

    work.save_settings(1, settings(&[9; 2])).unwrap();
    assert_eq!(states(&work.case("a").unwrap()), "cc");
    work.save_settings(2, settings(&[10, 16, 12])).unwrap();
    assert_eq!(work.case("a").unwrap().slices, before.slices);
}

#[test]
fn marks_are_kept_whatever_the_number_of_slices_and_so_are_its_settings() {
    let scratch = volumes();
    let work = finished(&scratch, 1);
    let before = work.case("a").unwrap();
    work.save_settings(1, settings(&[9; 2])).unwrap();
    assert_eq!(work.earlier_settings(3).unwrap(), Some(settings(&[10, 16, 12])));
    assert_eq!(work.earlier_settings(4).unwrap(), None);

    let nudged = Marks { axis: Some([[21.0, 20.0, 6.0], [20.0, 20.0, 34.0]]), ..marks(0) };
    let case = work.save_marks("a", work.case("a").unwrap().revision, nudged).unwrap();
    assert_eq!(
        (&case.replaced_marks[..], &case.replaced_work[..]),
        (&[marks(0)][..], &[Tally { slices: 3, accepted: 3 }][..])
    );
    let case = work.save_marks("a", case.revision, marks(0)).unwrap();
    assert!(case.replaced_marks.is_empty(), "nothing was accepted under the others");
    work.save_settings(2, settings(&[10, 16, 12])).unwrap();
    assert_eq!(work.case("a").unwrap().slices, before.slices);
}

#[test]
fn a_slice_is_restored_exactly() {
    let scratch = volumes();
    let work = finished(&scratch, 1);
    for marks in [marks(0), marks(1)] {
        let before = work.save_marks("a", work.case("a").unwrap().revision, marks).unwrap();
        let SliceWork { accepted, draft, .. } = before.slices[0].clone();
        let edited = work.accept("a", before.revision, 0, &clicks(2, 1)).unwrap();
        assert!(work.restore("a", edited.revision, 0, Some(Outline::default()), None).is_err());
        assert_eq!(work.restore("a", edited.revision, 0, accepted, draft).unwrap().slices, before.slices);
    }
    assert_eq!(states(&work.case("a").unwrap()), "cAc");
}

#[test]
fn a_damaged_or_later_file_is_named_and_left_alone() {
    let scratch = volumes();
    let work = finished(&scratch, 2);
    let (good, revision) =
        (fs::read_to_string(scratch.path("work/cases/a.json")).unwrap(), work.case("a").unwrap().revision);
    for (text, cause) in [
        (good[..good.len() / 2].to_owned(), "damaged"),
        (String::new(), "empty"),
        (good.replace("\"format\": 1", "\"format\": 2"), "format 2"),
        (good.replace("\"keys\": []", "\"keys\": [99]"), "key point"),
        (good.replace("\"draft\"", "\"note\""), "unknown field"),
    ] {
        scratch.put("work/cases/a.json", &text);
        for result in [work.save_marks("a", revision, marks(1)).map(drop), work.export().map(drop)] {
            assert_says(&result.unwrap_err().to_string(), &["a.json", cause]);
        }
        assert_eq!(fs::read_to_string(scratch.path("work/cases/a.json")).unwrap(), text);
        work.conform("../b", 0, &clicks(1, 0)).unwrap();
    }
    scratch.put("work/cases/a.json", format!("\u{feff}{}", good.replace('\n', "\r\n")));
    assert!(work.case("a").unwrap().is_finished());
    assert!(work.case("../a").is_err() && work.save_draft("a", revision, 3, None).is_err());

    scratch.put("work/landmarking.json", "{\"format\": 7}");
    assert_says(&try_open(&scratch).err().unwrap().to_string(), &["landmarking.json", "format 7"]);
    assert!(matches!(work.save_settings(1, settings(&[9])), Err(Error::File { .. })));
}

#[test]
fn a_slice_s_points_go_through_landmark_files() {
    let scratch = volumes();
    let work = finished(&scratch, 1);
    let outline = Outline { keys: vec![2, 11], ..clicks(0, 1) };
    for name in ["p.csv", "p.mrk.json", "p.particles"] {
        let bytes = work.write_points("a", 1, &outline, name).unwrap();
        let read = work.read_points("a", 1, name, &bytes).unwrap();
        assert_eq!(read.keys, if name == "p.particles" { vec![] } else { vec![2, 11] });
        assert!(
            read.points
                .iter()
                .flatten()
                .zip(outline.points.iter().flatten())
                .all(|(a, b)| (a - b).abs() < 1e-9)
        );
        assert_eq!(
            work.read_points("a", 0, name, &bytes).is_ok(),
            name == "p.csv",
            "3D points have one slice"
        );
    }
    assert!(work.write_points("a", 1, &outline, "p.ply").is_err());
    assert_says(
        &work.read_points("a", 1, "p.csv", b"x,y\n1,\n").unwrap_err().to_string(),
        &["p.csv", "missing"],
    );
}

#[test]
fn format_1_keeps_opening() {
    let scratch = volumes();
    for name in ["landmarking.json", "cases/a.json", "settings/2.json"] {
        let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/frozen/landmarking").join(name);
        scratch.put(&format!("work/{name}"), fs::read(frozen).unwrap());
    }
    let work = open(&scratch);
    assert_eq!(
        work.settings().unwrap().settings,
        Settings { points: vec![4, 5, 4], groups: vec![vec![0, 2]] }
    );
    assert_eq!(
        work.earlier_settings(2).unwrap(),
        Some(Settings { points: vec![7, 9], groups: vec![vec![0, 1]] })
    );
    let case = work.case("a").unwrap();
    assert_eq!((states(&case).as_str(), case.revision), ("dEc", Revision { settings: 2, case: 7 }));
    let (middle, accepted) = (case.slices[1].plane.unwrap(), case.slices[1].accepted.as_ref().unwrap());
    assert_eq!(middle.to_world(accepted.points[accepted.keys[0]]), Vector::from([28.0, 16.0, 20.0]));
    assert_eq!(states(&work.save_marks("a", case.revision, case.replaced_marks[0].clone()).unwrap()), "ccA");
}
