//! Output folders, in which a command replaces only what it wrote itself.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use shapefit::io::{Dataset, Listing, OutputDir, earlier_export, export_names, refuse_overwrite};
use shapefit::{Error, Progress, Result};

/// How a command knows its own folder: by a `file` that each run writes, and by `words` in it that no other
/// command's file of that name has.
pub struct Signature {
    pub file: &'static str,
    pub words: &'static str,
}

const EXPORT: Signature = Signature { file: "scores.csv", words: "id,pc1" };

impl Signature {
    fn is_in(&self, folder: &Path) -> bool {
        std::fs::read_to_string(folder.join(self.file)).is_ok_and(|text| text.contains(self.words))
    }

    /// Opens `folder` for the outputs of these `names`, the signed file among them.
    ///
    /// # Errors
    /// If an output would replace one of `inputs`, another output, or a file in a folder that is not signed.
    pub fn open(
        &self,
        folder: &Path,
        names: impl IntoIterator<Item: AsRef<Path>>,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<OutputDir> {
        let (mut seen, mut outputs) = (HashSet::new(), Vec::<PathBuf>::new());
        for name in names {
            let shown = name.as_ref().display().to_string();
            if !seen.insert(shown.to_lowercase()) {
                return Err(Error::invalid(format!(
                    "two outputs would be called {shown}; give a case another id"
                )));
            }
            outputs.push(folder.join(name));
        }
        refuse_overwrite(&outputs, inputs)?;
        let is_signed = self.is_in(folder);
        match outputs.iter().find(|output| !is_signed && output.exists()) {
            Some(taken) => Err(Error::file(
                taken,
                format!(
                    "would be overwritten, but this command left no {} here; choose another output, or remove the file",
                    self.file
                ),
            )),
            None => OutputDir::new(folder),
        }
    }
}

/// Opens `folder` for an export of `cases`, which were read from `listing`.
pub fn open_export<const D: usize>(
    folder: &Path,
    cases: &Dataset<D>,
    listing: &Listing,
) -> Result<OutputDir> {
    EXPORT.open(folder, export_names(cases), listing.inputs())
}

/// Finishes an export, and sets aside the cases that only an earlier one had.
pub fn finish_export(output: OutputDir, progress: &dyn Progress) -> Result<()> {
    let earlier = if EXPORT.is_in(output.path()) { earlier_export(&output) } else { Vec::new() };
    output.finish_instead_of(earlier, progress)
}
