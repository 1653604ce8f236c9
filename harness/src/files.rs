use serde::Serialize;
use shapefit::io::OutputDir;
use shapefit::{Error, Result, Silent};

/// Files in memory, by their paths within an output folder.
#[derive(Default)]
pub(crate) struct Files(Vec<(String, Vec<u8>)>);

impl Files {
    pub fn add(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.0.push((name.into(), bytes.into()));
    }

    pub fn add_folder(&mut self, folder: &str, files: Self) {
        self.0.extend(files.0.into_iter().map(|(name, bytes)| (format!("{folder}/{name}"), bytes)));
    }

    /// Writes all the files, or none. The folder is opened earlier, so that a bad path is found before long work.
    pub fn finish(self, output: OutputDir) -> Result<()> {
        self.stage(&output)?;
        output.finish()
    }

    /// The same, and an earlier run's other files are renamed to end in `.old`.
    pub fn finish_afresh(self, output: OutputDir) -> Result<()> {
        self.stage(&output)?;
        output.finish_afresh(&Silent)
    }

    fn stage(&self, output: &OutputDir) -> Result<()> {
        self.0.iter().try_for_each(|(name, bytes)| output.write(name, bytes))
    }
}

/// A CSV file, under a `header` of names between commas.
pub(crate) fn csv_table(header: &str, rows: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<u8>> {
    Ok([format!("{header}\n").into_bytes(), csv_rows(rows)?].concat())
}

/// Rows of such a file, to be joined to others.
pub(crate) fn csv_rows(rows: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.serialize(row)).map_err(Error::invalid)?;
    writer.into_inner().map_err(Error::invalid)
}
