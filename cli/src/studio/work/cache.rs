//! Images that are kept in memory between requests.

use std::sync::{Arc, Mutex, PoisonError};

use shapefit::Result;

/// The voxels that one cache holds, unless its latest value alone has more.
const MOST_VOXELS: usize = 100_000_000;

/// The images that were used last, each with its number of voxels.
pub(super) struct Cache<K, V>(Mutex<Vec<(K, Arc<V>, usize)>>);

impl<K: PartialEq, V> Cache<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// The lock is not held while a value is made, since that is parallel work which may come back here.
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V>, voxels: fn(&V) -> usize) -> Result<Arc<V>> {
        let held = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = held().iter().find(|entry| entry.0 == key).map(|entry| entry.1.clone());
        let value = known.map_or_else(|| make().map(Arc::new), Ok)?;
        let mut entries = held();
        entries.retain(|entry| entry.0 != key);
        entries.push((key, value.clone(), voxels(&value)));
        while entries.len() > 1 && entries.iter().map(|entry| entry.2).sum::<usize>() > MOST_VOXELS {
            entries.remove(0);
        }
        Ok(value)
    }
}
