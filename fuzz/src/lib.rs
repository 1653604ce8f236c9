//! What every fuzz target does with its input.

use shapefit::dataset::{ByPart, Entry, Listing, ReadOptions};
use shapefit::io::{Content, read_bytes};

/// Reads `bytes` as the file `name`, and goes on to make a shape of them. Only an error may stop it.
pub fn read(name: &str, bytes: &[u8]) {
    let Ok(content) = read_bytes(name, bytes) else { return };
    // A few bytes may rightly unpack to an image that takes long to contour.
    if matches!(&content, Content::Image(image) if image.grid::<3>().count() > 4096) {
        return;
    }
    let entry = Entry::of_file(name, &ReadOptions::default());
    _ = match content.dimension() {
        2 => shapefit::dataset::shape_of::<2>(&entry, content, None, &ByPart::new()).map(drop),
        _ => shapefit::dataset::shape_of::<3>(&entry, content, None, &ByPart::new()).map(drop),
    };
}

/// Lists the cases of a data set whose one file, `name`, holds `bytes`.
pub fn list(name: &str, bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    _ = Listing::new(&[path], &ReadOptions::default(), &shapefit::Silent);
}
