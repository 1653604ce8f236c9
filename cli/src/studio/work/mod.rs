//! Landmarking in a folder of plain files, which several tabs and processes may share.

mod cache;
mod case_file;
mod export;
mod files;
mod images;
mod output;
mod points;
mod standing;
mod state;
pub(super) mod surfaces;

use std::path::{Path, PathBuf};

use self::cache::Cache;
use self::case_file::CaseFile;
pub use self::export::Exported;
use self::files::SettingsFile;
pub use self::state::{CaseWork, Revision, SliceWork, Tally, WorkSettings};
use shapefit::dataset::{Entry, Findings, Listing};
use shapefit::image::Image;
use shapefit::io::{Content, Input, file_name};
use shapefit::landmarking::{ImageKind, Marks, Orientation, Outline, Settings};
use shapefit::{Error, Result};

/// The landmarking of a set of volumes or of pictures. Every save is on disk when it returns.
///
/// It keeps nothing but images in memory, so it always sees what others have saved. A save names the revision
/// that it is based on, and fails with [`Error::Stale`] if that is no longer the latest. A file that is damaged
/// or of a later format is an [`Error::File`], and is never written over. Nothing is created until the first save.
pub struct WorkFolder {
    path: PathBuf,
    listing: Listing,
    ground: ImageKind,
    pictures: Scans<2>,
    volumes: Scans<3>,
    slices: Cache<(usize, Option<Orientation>, usize), Vec<Image<f32, 2>>>,
}

type Scans<const D: usize> = Cache<usize, (Image<f32, D>, Findings)>;

impl WorkFolder {
    /// The work in the folder `path` on the images of `listing`, which comes from [`Listing::of_images`] or
    /// [`Listing::new`].
    ///
    /// # Errors
    /// If a case has no image, no image can be read, or the folder's settings cannot be used.
    pub fn open(path: impl Into<PathBuf>, listing: Listing) -> Result<Self> {
        let images = listing.entries.iter().map(|entry| {
            entry
                .image
                .as_ref()
                .ok_or_else(|| Error::invalid(format!("case {} has no image to landmark", entry.id)))
        });
        let mut failure = None;
        let found = images
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .find_map(|image| ground_of(image).map_err(|error| _ = failure.get_or_insert(error)).ok());
        let ground = found.ok_or_else(|| failure.unwrap_or_else(|| Error::invalid("there are no images")))?;
        let folder = Self {
            path: path.into(),
            listing,
            ground,
            pictures: Cache::new(),
            volumes: Cache::new(),
            slices: Cache::new(),
        };
        folder.settings().map(|_| folder)
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the outlines are on volumes' slices, or on pictures.
    pub fn ground(&self) -> ImageKind {
        self.ground
    }

    /// The cases, in order.
    pub fn entries(&self) -> &[Entry] {
        &self.listing.entries
    }

    /// The saved settings, or else the defaults.
    pub fn settings(&self) -> Result<WorkSettings> {
        let SettingsFile { revision, settings, .. } = SettingsFile::read(&self.path, self.ground)?;
        Ok(WorkSettings { revision, settings })
    }

    /// Changes the settings. No case's file is touched: see [`SliceWork::is_carried`].
    pub fn save_settings(&self, based_on: u64, settings: Settings) -> Result<WorkSettings> {
        files::check_settings(&settings, self.ground)?;
        let _lock = files::lock(&self.path)?;
        let old = self.settings()?;
        if old.revision != based_on {
            return Err(Error::Stale("the settings have been changed from elsewhere".into()));
        }
        if old.settings.slices() != settings.slices() {
            // A file that cannot be read is not written over.
            self.earlier_settings(old.settings.slices())?;
            SettingsFile::write(
                &files::earlier_settings(&self.path, old.settings.slices()),
                self.ground,
                &old,
            )?;
        }
        let saved = WorkSettings { revision: based_on.wrapping_add(1), settings };
        SettingsFile::write(&self.path.join(files::SETTINGS), self.ground, &saved).map(|()| saved)
    }

    /// The settings as they were when this number of slices was last changed to another, if it ever was.
    pub fn earlier_settings(&self, slices: usize) -> Result<Option<Settings>> {
        let file = SettingsFile::read_from(&files::earlier_settings(&self.path, slices), self.ground)?;
        Ok(file.map(|file| file.settings))
    }

    /// The work on a case. It reads no image.
    pub fn case(&self, id: &str) -> Result<CaseWork> {
        self.work(self.index(id)?, &self.settings()?)
    }

    /// Saves a volume's marks, finished or not. Outlines stay with the planes that they were drawn on.
    pub fn save_marks(&self, id: &str, based_on: Revision, marks: Marks) -> Result<CaseWork> {
        marks.check()?;
        if self.ground == ImageKind::Picture {
            return Err(Error::invalid("a picture takes no marks"));
        }
        self.change(id, based_on, |file, _, saved| {
            file.set_marks(marks, saved.settings.slices());
            Ok(())
        })
    }

    /// Saves a slice's draft, finished or not, or with `None` discards it.
    pub fn save_draft(
        &self,
        id: &str,
        based_on: Revision,
        slice: usize,
        draft: Option<Outline>,
    ) -> Result<CaseWork> {
        draft.as_ref().map(Outline::check).transpose()?;
        self.change(id, based_on, |file, work, _| {
            file.put(SliceWork { draft, ..work.slice(slice)?.clone() });
            Ok(())
        })
    }

    /// Makes the [conformed](Self::conform) outline the slice's accepted one, and discards the draft.
    pub fn accept(&self, id: &str, based_on: Revision, slice: usize, outline: &Outline) -> Result<CaseWork> {
        self.change(id, based_on, |file, work, settings| {
            let plane = work.slice(slice)?.plane;
            let accepted = Some(self.conform_under(settings, id, slice, outline)?);
            file.put(SliceWork { plane, accepted, ..SliceWork::default() });
            Ok(())
        })
    }

    /// Takes back a slice's accepted outline. It becomes the draft, unless there is one.
    pub fn withdraw(&self, id: &str, based_on: Revision, slice: usize) -> Result<CaseWork> {
        self.change(id, based_on, |file, work, _| {
            let SliceWork { plane, accepted, draft, .. } = work.slice(slice)?.clone();
            file.put(SliceWork { plane, draft: draft.or(accepted), ..SliceWork::default() });
            Ok(())
        })
    }

    /// Gives a slice exactly the outlines that it once had, as undoing an edit does.
    pub fn restore(
        &self,
        id: &str,
        based_on: Revision,
        slice: usize,
        accepted: Option<Outline>,
        draft: Option<Outline>,
    ) -> Result<CaseWork> {
        accepted.as_ref().map(Outline::curve).transpose()?;
        draft.as_ref().map(Outline::check).transpose()?;
        self.change(id, based_on, |file, work, saved| {
            let plane = work.slice(slice)?.plane;
            // A slice that had not been drawn on is again offered the outlines of planes nearby.
            file.forget(plane.as_ref());
            if accepted.is_some() || file.work(saved, self.ground).slice(slice)?.draft != draft {
                file.put(SliceWork { plane, accepted, draft, is_carried: false });
            }
            Ok(())
        })
    }

    /// What accepting would make of an outline: the slice's number of points, [conformed](Outline::conformed)
    /// to those of the other cases that have as many key points. Nothing is saved.
    pub fn conform(&self, id: &str, slice: usize, outline: &Outline) -> Result<Outline> {
        self.conform_under(&self.settings()?, id, slice, outline)
    }

    fn conform_under(
        &self,
        saved: &WorkSettings,
        id: &str,
        slice: usize,
        outline: &Outline,
    ) -> Result<Outline> {
        saved.settings.require_slice(slice)?;
        let own = self.index(id)?;
        // Another case's damaged file is reported with that case, and does not stop this one.
        let accepted = |index| self.work(index, saved).ok()?.slices.into_iter().nth(slice)?.accepted;
        let others = (0..self.entries().len()).filter(|&index| index != own);
        let like = others.filter_map(accepted).find(|like| like.keys.len() == outline.keys.len());
        outline.conformed(saved.settings.points[slice], like.as_ref(), self.ground)
    }

    fn change(
        &self,
        id: &str,
        based_on: Revision,
        edit: impl FnOnce(&mut CaseFile, &CaseWork, &WorkSettings) -> Result<()>,
    ) -> Result<CaseWork> {
        let index = self.index(id)?;
        let _lock = files::lock(&self.path)?;
        let (saved, mut file) = (self.settings()?, self.read(index)?);
        let work = file.work(&saved, self.ground);
        if work.revision != based_on {
            let what = if work.revision.case == based_on.case {
                "the settings have".into()
            } else {
                format!("{id} has")
            };
            return Err(Error::Stale(format!("{what} been changed from elsewhere")));
        }
        edit(&mut file, &work, &saved)?;
        if !self.path.join(files::SETTINGS).exists() {
            SettingsFile::write(&self.path.join(files::SETTINGS), self.ground, &saved)?;
        }
        file.revision = file.revision.wrapping_add(1);
        files::write(&self.case_path(index), &file)?;
        Ok(file.work(&saved, self.ground))
    }

    /// A case's place among the [entries](Self::entries).
    pub fn index(&self, id: &str) -> Result<usize> {
        let index = self.entries().iter().position(|entry| entry.id == id);
        index.ok_or_else(|| Error::invalid(format!("there is no case \"{id}\"")))
    }

    fn case_path(&self, index: usize) -> PathBuf {
        self.path.join("cases").join(file_name(&self.entries()[index].id, "json"))
    }

    fn read(&self, index: usize) -> Result<CaseFile> {
        CaseFile::read(&self.case_path(index), &self.entries()[index])
    }

    fn work(&self, index: usize, saved: &WorkSettings) -> Result<CaseWork> {
        Ok(self.read(index)?.work(saved, self.ground))
    }
}

/// Whether an image, which may have several channels, is a picture or a volume.
pub(super) fn ground_of(image: &Input) -> Result<ImageKind> {
    match image.read_volumes()? {
        Content::Image(raster) if raster.dimension() == 2 => Ok(ImageKind::Picture),
        Content::Image(_) => Ok(ImageKind::Slice),
        _ => Err(Error::file(image, "it is not an image")),
    }
}
