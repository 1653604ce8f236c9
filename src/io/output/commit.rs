//! Putting a run's staged files in place.

use std::collections::HashSet;
use std::sync::PoisonError;
use std::{fs, mem};

use super::record::{Record, Written};
use super::rows::{self, Outdated, Rows};
use super::staging::{Rename, keep_permissions};
use super::{HeldSignals, OutputDir, Staged, refuse_repeats, unwritable};
use crate::io::paths::parent;
use crate::words::some_of;
use crate::{Error, Progress, Result, checkpoint};

/// What becomes of the job's earlier files that a run does not replace.
pub(super) enum Earlier<'a> {
    Stay,
    SetAside,
    /// Those of other cases stay, and keep their rows in the table of this name.
    Merge(&'a str, Rows),
}

impl OutputDir {
    /// The old files leave, then the record is replaced, and then the new files arrive. So wherever a kill
    /// stops it, the record is true of the files that are there.
    pub(super) fn commit(self, earlier: Earlier, progress: &dyn Progress) -> Result<()> {
        let mut staged = self.take_staged()?;
        let is_recorded =
            !matches!(earlier, Earlier::Stay) || staged.iter().any(|file| file.checksum.is_some());
        let _lock = is_recorded.then(|| Record::lock(&self.path)).transpose()?;
        let mut record = if is_recorded { Record::read(&self.path)? } else { Record::default() };
        let Outdated { mut replaced, displaced } = self.outdated(earlier, &mut record, progress)?;
        staged.extend(self.take_staged()?);

        let names = || staged.iter().map(|file| file.name.to_string_lossy().into_owned());
        refuse_repeats(names())?;
        let written: HashSet<String> = names().collect();
        replaced.retain(|name| !written.contains(name));
        let mut renames = self.departures(&staged, &record)?;
        let set_aside = self.set_aside([replaced, displaced].concat(), &mut record);
        let aside: HashSet<_> = set_aside.iter().map(|rename| &rename.from).collect();
        renames.retain(|rename| !aside.contains(&rename.from));
        let renamed = some_of(set_aside.iter().map(|rename| rename.from.display()));
        renames.extend(set_aside);
        if is_recorded {
            renames.push(self.updated(record, &staged)?);
        }
        for Staged { name, file, .. } in staged {
            let to = self.path.join(name);
            fs::create_dir_all(parent(&to)).map_err(|cause| unwritable(&to, cause))?;
            renames.push(Rename { from: file, to });
        }

        checkpoint()?;
        let held = HeldSignals::new();
        let applied = self.staging().and_then(|staging| staging.apply(&renames));
        // The staging folder must go before a held signal ends the process.
        drop((self, held));
        if applied.is_ok() && !renamed.is_empty() {
            progress.remark(format!("Earlier results that are not this run's now end in .old: {renamed}."));
        }
        applied
    }

    fn take_staged(&self) -> Result<Vec<Staged>> {
        mem::take(&mut *self.staged.lock().unwrap_or_else(PoisonError::into_inner)).into_iter().collect()
    }

    /// The earlier files that this run outdates. If it adds rows, their table is staged.
    fn outdated(&self, earlier: Earlier, record: &mut Record, progress: &dyn Progress) -> Result<Outdated> {
        match earlier {
            Earlier::Stay => Ok(Outdated::default()),
            Earlier::SetAside => {
                let own = record.files.iter().filter(|(_, file)| file.job == self.job);
                Ok(Outdated { replaced: own.map(|(name, _)| name.clone()).collect(), displaced: Vec::new() })
            }
            Earlier::Merge(table, new) => {
                let runs = record.rows.entry(self.job.clone()).or_default();
                rows::check_ids(&self.path, runs, &new.rows)?;
                let outdated = rows::merge(&self.path, runs, new);
                if rows::are_mixed(runs) {
                    progress.remark(format!(
                        "The folder also holds results of another model, so {table} names each row's `model`."
                    ));
                }
                self.write(table, rows::table(runs)?).map(|()| outdated)
            }
        }
    }

    /// Checks the files that are to be replaced, and passes their permissions on. Returns the renames that
    /// take them away, the table first. A file that the user named stays until its successor arrives.
    fn departures(&self, staged: &[Staged], record: &Record) -> Result<Vec<Rename>> {
        let mut renames = Vec::new();
        for Staged { name, file, checksum } in staged.iter().rev() {
            let Some(old) = self.replaced(name, checksum.map(|_| record))? else { continue };
            let from = self.path.join(name);
            keep_permissions(file, &old).map_err(|cause| unwritable(&from, cause))?;
            if checksum.is_some() {
                renames.push(Rename { from, to: self.staging()?.unused() });
            }
        }
        Ok(renames)
    }

    /// The renames that make the `outdated` files end in `.old`, without replacing any. One that the user has
    /// changed is theirs, and stays.
    fn set_aside(&self, outdated: Vec<String>, record: &mut Record) -> Vec<Rename> {
        let rename = |name: String| {
            let from = self.path.join(&name);
            let is_ours = record.owns(&self.path, &name, &self.job) && !self.inputs.contains(&from);
            record.files.remove(&name).filter(|_| is_ours)?;
            let mut names = [format!("{name}.old")]
                .into_iter()
                .chain((2..).map(|n: u64| format!("{name}.{n}.old")))
                .map(|old| self.path.join(old));
            let to = names.find(|to| to.symlink_metadata().is_err())?;
            Some(Rename { from, to })
        };
        outdated.into_iter().filter_map(rename).collect()
    }

    /// Stages the `record` with the `staged` files in it, and returns the rename that puts it in place.
    fn updated(&self, mut record: Record, staged: &[Staged]) -> Result<Rename> {
        let entry = |file: &Staged| {
            let written = Written { job: self.job.clone(), checksum: file.checksum? };
            Some((file.name.to_string_lossy().into_owned(), written))
        };
        record.files.extend(staged.iter().filter_map(entry));
        let (to, bytes) = (Record::path(&self.path), serde_json::to_vec(&record).map_err(Error::invalid)?);
        let from = self.staging()?.write([&bytes], true).map_err(|cause| unwritable(&to, cause))?;
        // It holds the rows, so it must not become easier to read than the user has made it.
        to.metadata()
            .iter()
            .try_for_each(|old| keep_permissions(&from, old))
            .map_err(|cause| unwritable(&to, cause))?;
        Ok(Rename { from, to })
    }
}
