//! Noticing changes, whether an editor, `git` or this server made them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use notify::{RecursiveMode, Watcher};

use crate::catalog::Adr;
use crate::folder::Folders;
use crate::store::Store;

/// Saving a file is several events, which are taken together.
const SETTLE: Duration = Duration::from_millis(50);
/// Network drives and some container mounts send no events.
const LOOK_ANYWAY: Duration = Duration::from_secs(15);

/// Calls `changed` with the old and new form of each record that differs from `seen`, for ever.
pub fn run(store: &Store, mut seen: Vec<Arc<Adr>>, changed: impl Fn(&[&Arc<Adr>])) {
    let (wake, woken) = mpsc::sync_channel(1);
    loop {
        // Made afresh each time, as the folder may have been created, replaced or moved.
        // It is watching before we look, so no change falls in between.
        let _watcher = watch(store, wake.clone());
        if let Ok(catalog) = store.catalog() {
            let differing =
                [missing_from(&seen, &catalog.adrs), missing_from(&catalog.adrs, &seen)].concat();
            if !differing.is_empty() {
                changed(&differing);
            }
            seen = catalog.adrs;
        }
        let _ = woken.recv_timeout(LOOK_ANYWAY);
        std::thread::sleep(SETTLE);
        let _ = woken.try_recv();
    }
}

/// Wakes on a change in the records' folders, or to one on the way down to them from the root.
fn watch(store: &Store, wake: mpsc::SyncSender<()>) -> Option<impl Watcher> {
    let folders = store.folders().ok()?;
    let places = places(store.root(), &folders);
    let matters = move |path: &PathBuf| {
        folders.lists(path) || folders.paths.iter().any(|folder| folder.starts_with(path))
    };
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| {
            event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(&matters))
        }) {
            let _ = wake.try_send(());
        }
    })
    .ok()?;
    for (path, is_recursive) in places {
        let mode =
            if is_recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
        let _ = watcher.watch(&path, mode);
    }
    Some(watcher)
}

/// The folders to watch, and whether with all that is below them.
fn places(root: &Path, folders: &Folders) -> BTreeMap<PathBuf, bool> {
    let mut places = BTreeMap::new();
    for folder in &folders.paths {
        // Windows watches a whole tree through one handle. A handle on a folder in the project would
        // get in the way of removing that folder, or of renaming one above it.
        if cfg!(windows) && folder.starts_with(root) {
            places.insert(root.to_owned(), true);
            continue;
        }
        // A folder that is not there yet cannot be watched, but its parent sees it arrive.
        for above in folder.ancestors().skip(1).filter(|above| above.starts_with(root)) {
            places.entry(above.to_owned()).or_insert(false);
        }
        places.insert(folder.clone(), folders.is_recursive(folder));
    }
    places
}

fn missing_from<'a>(others: &[Arc<Adr>], adrs: &'a [Arc<Adr>]) -> Vec<&'a Arc<Adr>> {
    let others: HashMap<_, _> = others.iter().map(|adr| (&adr.shown, adr)).collect();
    // The store hands out the same record for as long as its text is the same.
    adrs.iter()
        .filter(|adr| !others.get(&adr.shown).is_some_and(|other| Arc::ptr_eq(other, adr)))
        .collect()
}
