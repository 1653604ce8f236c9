//! Images of several channels, however they are stored.

use shapefit::dataset::{Channels, Entry, Listing, ReadOptions, read_channels, read_channels_like};
use shapefit::geometry::Pose;
use shapefit::image::{Grid, Image};
use shapefit::io::{Input, VoxelArray, image_bytes};
use shapefit::training::{Cases, Subset};
use shapefit::{Result, Silent};

use crate::fixtures::*;

/// A scan on the grid of [`ball`] with one value everywhere, or a volume for each of several.
fn scan(values: &[u8]) -> Vec<u8> {
    let one = Nifti::balls(&[]);
    let all = values.iter().flat_map(|&value| vec![f32::from(value); one.values.len()]).collect();
    let size = [&one.size[..], &[values.len() as i16]].concat();
    Nifti { size, values: all, ..one }.bytes()
}

fn firsts<const D: usize>(channels: &[Image<f32, D>]) -> Vec<f32> {
    channels.iter().map(|channel| channel.values[0]).collect()
}

fn named(names: &[&str]) -> Channels {
    Channels { count: names.len(), names: names.iter().map(|&name| name.into()).collect() }
}

fn to_segment(folder: &Folder, name: &str, channels: Option<Channels>) -> Vec<Entry> {
    let options = ReadOptions { channels, ..defaults() };
    Listing::of_images(&[folder.path(name)], &options, &Silent).unwrap().entries
}

fn of_image<const D: usize>(image: Input) -> Result<(Vec<Image<f32, D>>, Vec<String>)> {
    let entry = Entry { image: Some(image.clone()), ..Entry::of_file(image, &defaults()) };
    read_channels(&entry).map(|(channels, findings)| (channels, findings.channels))
}

#[test]
fn every_layout_gives_one_image_of_two_channels() {
    let (folder, mut manifest) = (Folder::new(), "shape,image_T2,image_t1,image_quality\n".to_owned());
    for case in ["a", "b", "c"] {
        for set in ["nn/labelsTr", "msd/labelsTr", "flat/labels"] {
            folder.put(&format!("{set}/{case}.nii"), ball(5.0));
        }
        folder.put(&format!("msd/imagesTr/{case}.nii"), scan(&[10, 20]));
        folder.put(&format!("brats/{case}/{case}-seg.nii"), ball(5.0));
        for (number, sequence, value) in [(0, "t1", 10), (1, "T2", 20)] {
            folder.put(&format!("nn/imagesTr/{case}_000{number}.nii"), scan(&[value]));
            folder.put(&format!("flat/images/{case}_{sequence}.nii"), scan(&[value]));
            folder.put(&format!("brats/{case}/{case}-{sequence}.nii"), scan(&[value]));
        }
        manifest +=
            &format!("flat/labels/{case}.nii,flat/images/{case}_T2.nii,flat/images/{case}_t1.nii,good\n");
    }
    folder.put("all.csv", manifest);
    let sequences: &[&str] = &["t1", "t2"];
    for (set, names) in
        [("nn", &[][..]), ("msd", &[]), ("brats", sequences), ("flat", sequences), ("all.csv", sequences)]
    {
        let cases = folder.space(set, &defaults()).0;
        cases.check_images().unwrap();
        let last = Subset { all: &cases, indices: &[2] };
        assert_eq!(
            (firsts(&last.channels(0).unwrap()), last.channel_names()),
            (vec![10.0, 20.0], named(names).names)
        );
        assert_eq!(last.image(0).unwrap().values[0], 10.0);

        let model = Channels { count: 2, ..named(names) };
        let entries = to_segment(&folder, set, Some(model.clone()));
        assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry.id)), ["a", "b", "c"], "{set}");
        assert_eq!(firsts(&read_channels_like::<3>(&entries[1], &model).unwrap().0), [10.0, 20.0]);
    }
    assert_eq!(folder.images("nn"), ["a", "b", "c"]);
    assert_eq!(folder.images("brats"), ["a", "b", "c"]);
    let one = to_segment(&folder, "nn/imagesTr/b_0001.nii", Some(Channels { count: 2, names: Vec::new() }));
    assert_eq!((&*one[0].id, firsts(&read_channels::<3>(&one[0]).unwrap().0)), ("b", vec![10.0, 20.0]));
    let swapped = read_channels_like::<3>(&to_segment(&folder, "all.csv", None)[0], &named(&["t2", "t1"]));
    assert_eq!(firsts(&swapped.unwrap().0), [20.0, 10.0]);
    assert_says(&refusal("mask.nii", scan(&[1, 1])), &["4D image"]);

    for (set, file) in [("nn", "nn/imagesTr/b_0001.nii"), ("brats", "brats/b/b-t1.nii")] {
        std::fs::remove_file(folder.path(file)).unwrap();
        let error = folder.space(set, &defaults()).0.check_images().unwrap_err().to_string();
        assert_says(&error, &["b", "has 1 channel", "the others have 2 channels"]);
    }
    let model = named(sequences);
    let lacking = read_channels_like::<3>(&to_segment(&folder, "brats", Some(model.clone()))[1], &model);
    assert_says(&lacking.unwrap_err().to_string(), &["lacks t1"]);
}

#[test]
fn numbered_cases_and_dated_scans_are_no_channels() {
    let folder = Folder::new();
    for (case, dates) in [("a", ["may", "june"]), ("b", ["july", "august"]), ("c", ["march", "april"])] {
        folder.put(&format!("visits/{case}/seg.nii"), ball(5.0));
        dates.iter().for_each(|date| _ = folder.put(&format!("visits/{case}/{date}.nii"), scan(&[1])));
    }
    assert!(!folder.space("visits", &defaults()).0.has_images());
    folder.put("scans/case_0000.nii", scan(&[1])).put("scans/case_0001.nii", scan(&[2]));
    assert_eq!(folder.images("scans"), ["case_0000", "case_0001"]);
}

#[test]
fn a_channel_on_another_grid_is_resampled_in_the_world() {
    let file = |size, step: f64, shift: f64| {
        let to_world = Pose { shift: [shift; 3].into(), ..Pose::scaling(step) };
        image_bytes(&Image::from_fn(Grid { size, to_world }, |at| at.x + 2.0 * at.z)).unwrap()
    };
    let folder = Folder::new();
    folder.put("a.nii.gz", file([6; 3], 1.0, 0.0)).put("b.nii.gz", file([5; 3], 2.0, -1.0));
    folder.put("far.nii.gz", file([5; 3], 2.0, 50.0));
    let pair = |other| {
        Input::of_channels(["a.nii.gz", other].map(|name| (String::new(), folder.path(name).into())).into())
    };
    let channels = of_image::<3>(pair("b.nii.gz")).unwrap().0;
    assert_same_image(&channels[0], &channels[1]);
    assert_says(
        &of_image::<3>(pair("far.nii.gz")).unwrap_err().to_string(),
        &["far.nii.gz", "does not overlap"],
    );
}

#[test]
fn vectors_and_colours_are_channels_and_grey_is_one() {
    let folder = Folder::new();
    let nrrd = "NRRD0004\ntype: short\ndimension: 4\nsizes: 2 2 2 2\nencoding: ascii\n";
    let values = "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16";
    folder.put("first.nrrd", format!("{nrrd}kinds: vector domain domain domain\n\n{values}"));
    folder.put("last.nrrd", format!("{nrrd}kinds: domain domain domain list\n\n{values}"));
    let meta = "NDims = 3\nDimSize = 2 2 2\nElementNumberOfChannels = 2\nBinaryData = False\nElementType = MET_FLOAT";
    folder.put("a.mha", format!("{meta}\nElementDataFile = LOCAL\n{values}"));
    for (name, second) in [("first.nrrd", [2.0, 4.0]), ("a.mha", [2.0, 4.0]), ("last.nrrd", [9.0, 10.0])] {
        let channels = of_image::<3>(folder.path(name).into()).unwrap().0;
        assert_eq!((channels.len(), &channels[1].values[..2]), (2, &second[..]), "{name}");
    }
    let picture = |pixel: [u8; 3]| {
        let array = VoxelArray::new(pixel.repeat(4), "uint8", &[2, 2], 3).unwrap();
        of_image::<2>(array.into_input("picture"))
            .map(|(channels, names)| (firsts(&channels), names))
            .unwrap()
    };
    assert_eq!(picture([9, 50, 200]), (vec![9.0, 50.0, 200.0], named(&["red", "green", "blue"]).names));
    assert_eq!(picture([50; 3]), (vec![50.0], Vec::new()));
}

#[test]
fn a_manifest_gives_each_image_its_start() {
    let folder = Folder::new();
    folder.put("images.csv", "image,Start\na.nii,near/a.ply\nb.nii,\n");
    let listing = Listing::of_images(&[folder.path("images.csv")], &defaults(), &Silent).unwrap();
    let starts = Vec::from_iter(listing.entries.iter().map(|entry| Some(entry.start.clone()?.path)));
    assert_eq!(starts, [Some(folder.path("near/a.ply")), None]);
    assert!(listing.inputs().any(|input| *input == folder.path("near/a.ply")));
}
