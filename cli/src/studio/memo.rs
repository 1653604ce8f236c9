use std::sync::{Arc, Mutex};

use shapefit::Result;

use super::tracker::locked;

/// How many values a memo keeps.
const KEPT: usize = 6;

type Slot<V> = Arc<Mutex<Option<Arc<V>>>>;

/// The latest results of some costly work. A request for one that is being made waits for it.
pub struct Memo<K, V>(Mutex<Vec<(K, Slot<V>)>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V> Memo<K, V> {
    /// A failure is not kept, so that a mended file is read again.
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let slot = {
            let mut slots = locked(&self.0);
            let known = slots.iter().position(|slot| slot.0 == key);
            let slot = known.map(|at| slots.remove(at).1).unwrap_or_default();
            slots.truncate(KEPT - 1);
            slots.insert(0, (key, slot.clone()));
            slot
        };
        let mut value = locked(&slot);
        Ok(match &*value {
            Some(value) => value.clone(),
            None => value.insert(Arc::new(make()?)).clone(),
        })
    }

    pub fn forget(&self, is_outdated: impl Fn(&K) -> bool) {
        locked(&self.0).retain(|slot| !is_outdated(&slot.0));
    }
}
