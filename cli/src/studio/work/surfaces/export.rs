//! From the accepted specimens to data sets: of their landmarks alone, and of their shapes with those.

use shapefit::dataset::Entry;
use shapefit::io::{csv_bytes, file_name, points_bytes, user_text};
use shapefit::{Error, Result};

use super::super::output::{Freshness, MANIFEST, Output, absolute, manifest};
use super::{Role, SurfaceFolder, files, require_shape};

const EXPORT: &str = "export";
/// Columns with paths, which would lead nowhere from another folder.
const PATHS: [&str; 4] = ["image", "mask", "start", "landmarks"];
/// Columns that say how to read a shape, and mean nothing for its landmarks.
const OF_SHAPES: [&str; 4] = ["label", "component", "partial", "spacing"];

impl SurfaceFolder<'_> {
    /// Writes all of it, or nothing.
    pub fn export(&self) -> Result<()> {
        let _lock = self.work.exists().then(|| files::lock(self.work)).transpose()?;
        self.data_set()?.write(&self.path(EXPORT), self.listing)
    }

    pub fn freshness(&self) -> Freshness {
        Freshness::of(&self.path(EXPORT), || self.data_set())
    }

    fn data_set(&self) -> Result<Output> {
        let scheme = self.scheme()?.scheme;
        let works =
            Error::gather(self.listing.entries.iter().map(|entry| Ok((entry, self.read(entry)?.placed))))?;
        let name = |entry: &Entry| format!("landmarks/{}", file_name(&entry.id, "mrk.json"));
        let (mut files, mut accepted, mut templates) = (Vec::new(), Vec::new(), Vec::new());
        for (entry, placed) in works {
            let is_ready = placed.role != Role::Draft && require_shape(entry).is_ok();
            let Some(specimen) = scheme.specimen(&placed.points).filter(|_| is_ready) else { continue };
            files.push((name(entry), points_bytes(name(entry).as_ref(), &[specimen])?));
            accepted.push(entry);
            templates.extend((placed.role == Role::Template).then_some(entry));
        }
        if accepted.is_empty() {
            return Err(Error::invalid("no specimen is accepted"));
        }
        let called = |key: &String| {
            let landmark = scheme.landmarks.iter().find(|landmark| landmark.key == *key);
            user_text(&landmark.expect("a scheme's pairs are checked").name)
        };
        let pairs = scheme.pairs.iter().map(|pair| pair.iter().map(called).collect());
        files.push((
            "pairs.csv".into(),
            csv_bytes([vec!["left".into(), "right".into()]].into_iter().chain(pairs))?,
        ));

        let alone = |entry: &Entry| {
            Ok(vec![("shape".into(), name(entry)), ("surface".into(), absolute(&entry.shape)?)])
        };
        files.push(("landmarks.csv".into(), manifest(&accepted, alone, &[PATHS, OF_SHAPES].concat())?));
        for (table, entries) in [("templates.csv", &templates), (MANIFEST, &accepted)] {
            let paths = |entry: &Entry| {
                Ok(vec![("shape".into(), absolute(&entry.shape)?), ("landmarks".into(), name(entry))])
            };
            files.push((table.into(), manifest(entries, paths, &PATHS)?));
        }
        Ok(Output(files))
    }
}
