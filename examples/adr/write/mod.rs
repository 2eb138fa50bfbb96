//! The two things that change the folder. Each takes its lock, prepares every file, and only then writes.
//!
//! `draft` checks a new record, which `layout` sets out in the team's `style`. `status` and `links`
//! make small `edit`s to existing records, and a `plan` holds those until all have succeeded.

mod convert;
mod draft;
mod edit;
mod layout;
mod links;
mod naming;
mod plan;
mod section;
mod status;
mod style;

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;

use mcp_runtime::prelude::{Explain, Result};

pub use self::draft::Draft;
use self::plan::Plan;
use self::style::Style;
use crate::catalog::{Adr, Catalog};
use crate::disk::{self, Staged};
use crate::read::links::IF_ACCEPTED;
use crate::read::record::Record;
use crate::read::words::{self, Stage};
use crate::report;
use crate::store::Store;

/// Writes a new record, and returns the confirmation.
pub fn create(store: &Store, draft: &Draft, supersedes: Option<&str>) -> Result<String> {
    store.may_create()?;
    let top = store.folders()?.paths.swap_remove(0);
    if !top.exists() {
        // Whatever is wrong with the request must show before the folder is made.
        prepare(store, &store.catalog()?, draft, supersedes)?;
        fs::create_dir_all(&top).explain(format!("Cannot create {}.", store.show(&top)))?;
    }
    let (_lock, catalog) = lock(store)?;
    let NewRecord { path, text, reply, plan } = prepare(store, &catalog, draft, supersedes)?;
    let (staged, shown) = (plan.stage()?, store.show(&path));
    fs::create_dir_all(path.parent().unwrap_or(&top))
        .and_then(|()| Staged::new(&path, text.as_bytes())?.commit())
        .explain(format!("Cannot write {shown}."))?;
    plan::commit(staged, &format!("{shown} was created; call update_adr_status to finish."))?;
    Ok(reply + &plan.remarks)
}

struct NewRecord<'a> {
    path: std::path::PathBuf,
    text: String,
    reply: String,
    /// The change to the record that it supersedes.
    plan: Plan<'a>,
}

fn prepare<'a>(
    store: &'a Store,
    catalog: &'a Catalog,
    draft: &Draft,
    supersedes: Option<&str>,
) -> Result<NewRecord<'a>> {
    let old = supersedes.map(|id| catalog.find(id)).transpose()?;
    let folder = old.map_or_else(|| usual_folder(catalog), Adr::folder);
    let neighbours = naming::neighbours(catalog, folder);
    let style = Style::of(store, catalog, folder, &neighbours);
    let (name, file) = naming::next(catalog, folder, neighbours.last().copied(), &style, draft)?;
    let path = folder.join(&file);
    let (mut text, left_empty) = draft.render(&name, &style)?;

    let Record { supersedes: mut claims, superseded_by, .. } = Record::read(&name, &text);
    claims.retain(|claim| old.is_none_or(|old| !catalog.names(old, [claim], old)));
    if let Some(claim) = claims.iter().chain(&superseded_by).next() {
        return Err(format!(
            "A line that begins with \"Supersedes\", \"Superseded by\" or the like and names {:?} \
             would link the two records. Reword it, or give that record as `supersedes`.",
            report::shorten(&claim.text)
        )
        .into());
    }

    let mut plan = Plan::new(store, catalog);
    if catalog.folders.paths.len() > 1 || catalog.adrs.iter().any(|adr| adr.folder() != folder) {
        plan.remark(&format!("Its path is {}.", store.show(&path)));
    }
    if let Some(old) = old {
        let (new_end, old_end) = ((&*path, &name), (&*old.path, &old.name));
        let takes_effect =
            matches!(words::stage(&draft.status), Some(Stage::InForce | Stage::Retired));
        let condition = if takes_effect { "" } else { IF_ACCEPTED };
        text = links::add_supersedes(
            &name,
            &text,
            &links::link(store.root(), new_end, old_end),
            condition,
        )?;
        if takes_effect {
            plan.remark(&format!("It supersedes {}, which now links to it.", old.file));
            plan.restate(old, "superseded", Some(&links::link(store.root(), old_end, new_end)))?;
            plan.note_successors(old, None);
        } else {
            plan.remark(&format!(
                "{} is unchanged. It will be superseded if update_adr_status accepts this record.",
                old.file
            ));
        }
    }
    if !left_empty.is_empty() {
        plan.remark(&format!(
            "Left empty: {}. Fill them in the file, and next time through `extra`.",
            report::names(&left_empty)
        ));
    }
    if text.len() as u64 > disk::LARGEST_FILE {
        let most = disk::LARGEST_FILE >> 20;
        return Err(format!("The record would be larger than {most} MiB; shorten it.").into());
    }
    Ok(NewRecord { path, text, reply: format!("Created ADR: {file}"), plan })
}

/// Where a record goes that supersedes none.
fn usual_folder(catalog: &Catalog) -> &Path {
    let top = &catalog.folders.paths[0];
    // A folder that merely spans those with records, such as the project itself, is no place for one.
    let beside = naming::neighbours(catalog, top).pop().filter(|_| catalog.folders.is_span);
    beside.map_or(top, Adr::folder)
}

/// The names of the team's own fields and sections, which `create_adr` takes in `extra`.
pub fn extra_names(store: &Store, catalog: &Catalog) -> Vec<String> {
    let folder = usual_folder(catalog);
    Style::of(store, catalog, folder, &naming::neighbours(catalog, folder)).fillable()
}

/// Changes a record's status, keeps its links true, and returns the confirmation.
pub fn set_status(
    store: &Store,
    id: &str,
    status: &str,
    superseded_by: Option<&str>,
) -> Result<String> {
    // Without the record there may be no folder to lock, and this says so better.
    store.catalog()?.find(id)?;
    let (_lock, catalog) = lock(store)?;
    let adr = catalog.find(id)?;
    let was = report::shorten(adr.record.status.as_deref().unwrap_or("none"));
    let mut plan = Plan::new(store, &catalog);
    let outcome = match superseded_by.map(|id| catalog.find(id)).transpose()? {
        Some(new) => {
            name_successor(&mut plan, adr, new)?;
            format!("{status} by {} (was {was}). Each links to the other.", new.file)
        }
        None => {
            update_predecessors(&mut plan, &catalog, adr, status)?;
            plan.restate(adr, status, None)?;
            let was_superseded = adr.record.has_status("superseded");
            if status == "accepted" || (was_superseded && status != "superseded") {
                for new in catalog.successors(adr) {
                    plan.unlink(adr, new, was_superseded)?;
                }
            }
            format!("{status} (was {was}).")
        }
    };
    plan::commit(plan.stage()?, "Call update_adr_status again to finish.")?;
    Ok(format!("Updated {}: status is now {outcome}{}", adr.file, plan.remarks))
}

fn name_successor<'a>(plan: &mut Plan<'a>, old: &'a Adr, new: &'a Adr) -> Result<()> {
    let status = new.record.status.as_deref().unwrap_or_default();
    match new.record.stage() {
        Some(Stage::Declined) => {
            return Err(format!(
                "{} was {status}, so it supersedes nothing. Accept it first.",
                new.file
            )
            .into());
        }
        Some(Stage::Open) => plan.remark(&format!(
            "{} is still {status}, so neither record is in force until it is accepted.",
            new.file
        )),
        _ => {}
    }
    Ok(plan.supersede(old, new)?)
}

/// What `adr` getting `status` means for the records that it says it supersedes.
fn update_predecessors<'a>(
    plan: &mut Plan<'a>,
    catalog: &'a Catalog,
    adr: &'a Adr,
    status: &str,
) -> Result<()> {
    let mut seen = HashSet::from([&adr.path]);
    for claim in &adr.record.supersedes {
        let old = catalog.resolve(adr, claim).map(|index| &*catalog.adrs[index]);
        let Some(old) = old.filter(|old| seen.insert(&old.path)) else { continue };
        let is_retired = old.record.has_status("superseded")
            && catalog.names(old, &old.record.superseded_by, adr);
        let was_decided = match adr.record.stage() {
            Some(Stage::Retired) => old.record.stage() != Some(Stage::InForce),
            stage => stage == Some(Stage::InForce),
        };
        match words::stage(status) {
            Some(Stage::InForce) if was_decided && !claim.is_conditional => {}
            Some(Stage::InForce) if claim.is_qualified => plan.remark(&format!(
                "It may supersede {} only in part, so that record is unchanged.",
                old.file
            )),
            Some(Stage::InForce) => {
                plan.remark(&format!("It supersedes {}, which now links to it.", old.file));
                plan.supersede(old, adr)?;
            }
            // Nothing records what the older one's status was before, and none is invented.
            Some(Stage::Open | Stage::Declined) if is_retired => plan.remark(&format!(
                "{} is still superseded by it. If that record is in force again, set it to accepted.",
                old.file
            )),
            _ => {}
        }
    }
    Ok(())
}

/// The folder's lock, and the records as they are once it is held.
fn lock(store: &Store) -> Result<(File, Catalog)> {
    let folders = store.folders()?.paths;
    let folder = folders.iter().find(|folder| folder.is_dir()).unwrap_or(&folders[0]);
    let lock = disk::lock(folder).explain(format!("Cannot lock {}.", store.show(folder)))?;
    let catalog = store.catalog()?;
    let in_use: HashSet<_> =
        catalog.adrs.iter().filter_map(|adr| adr.path.parent()).chain([&**folder]).collect();
    in_use.into_iter().for_each(disk::sweep);
    Ok((lock, catalog))
}
