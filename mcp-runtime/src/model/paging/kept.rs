//! The pages that wait to be read, within their share of the memory.
//!
//! With replicas, Redis has a copy of what each keeps, so the same bounds hold there.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::cursor::ID_LENGTH;
use crate::base::budget::{Charge, SMALL};
use crate::base::lists::Gather;
use crate::base::seal;
use crate::base::sync::{OwnedTask, lock, start_task};
use crate::model::core::Core;
use crate::protocol::failure::Failure;

/// A caller's id, or `None` for all who are anonymous.
type Owner = Option<String>;

#[derive(Default)]
pub(crate) struct Kept(Mutex<HashMap<Owner, Holding>>);

#[derive(Default)]
struct Holding {
    bytes: usize,
    /// The one that was read longest ago is first.
    results: VecDeque<Rest>,
}

/// A result's pages after the first.
struct Rest {
    id: String,
    pages: Arc<[Arc<str>]>,
    bytes: usize,
    charge: Charge,
    _expiry: OwnedTask,
}

impl Kept {
    /// Gives the result's id, unless there is no room for it.
    pub(super) async fn keep(
        core: &Arc<Core>,
        owner: Owner,
        pages: Vec<Arc<str>>,
        lifetime: Duration,
    ) -> Option<String> {
        let (id, pages) = (seal::random_id()[..ID_LENGTH].to_owned(), Arc::from(pages));
        let mut evicted = Vec::new();
        let is_kept = core.kept.insert(core, owner, &id, &pages, lifetime, &mut evicted);
        if let Some(replicas) = core.handle.sharing() {
            // Whatever Redis is not told to drop expires there.
            for id in evicted {
                let dropping = replicas.drop_pages(&id);
                start_task(&core.runtime, async { drop(dropping.await) });
            }
            if is_kept && replicas.keep_pages(&id, pages, lifetime).await.is_err() {
                tracing::warn!(
                    "the rest of a result did not reach Redis, so only this replica has it"
                );
            }
        }
        if !is_kept {
            tracing::warn!("the rest of a result had no room to be kept (`Limits::memory`)");
        }
        is_kept.then_some(id)
    }

    fn insert(
        &self,
        core: &Arc<Core>,
        owner: Owner,
        id: &str,
        pages: &Arc<[Arc<str>]>,
        lifetime: Duration,
        evicted: &mut Vec<String>,
    ) -> bool {
        // The budget does not count what is small, and nothing else bounds how many results there are.
        let bytes = pages.iter().map(|page| page.len()).sum::<usize>().max(SMALL + 1);
        // The rest of the memory is for requests, which kept results must not crowd out.
        let Some(most_beside) = (core.limits.memory / 3).checked_sub(bytes) else { return false };
        let mut holdings = lock(&self.0);
        let mut losers = Vec::new();
        let has_share = make_room(&mut holdings, &owner, bytes, most_beside, &mut losers);
        losers.iter_mut().for_each(|(_, rest)| core.budget.force(&mut rest.charge, 0));
        let Some(charge) = has_share.then(|| core.budget.charge(bytes).ok()).flatten() else {
            // Nothing is lost for the sake of a result that is not kept after all.
            for (owner, mut rest) in losers.into_iter().rev() {
                core.budget.force(&mut rest.charge, rest.bytes);
                add(&mut holdings, owner, rest).rotate_right(1);
            }
            return false;
        };
        evicted.extend(losers.iter().map(|(_, rest)| rest.id.clone()));
        let (server, whose, which) = (Arc::downgrade(core), owner.clone(), id.to_owned());
        let expiry = start_task(&core.runtime, async move {
            tokio::time::sleep(lifetime).await;
            if let Some(core) = server.upgrade() {
                remove(&mut lock(&core.kept.0), &whose, &|rest| rest.id == which);
            }
        });
        let (id, pages, _expiry) = (id.into(), pages.clone(), OwnedTask(expiry));
        add(&mut holdings, owner, Rest { id, pages, bytes, charge, _expiry });
        true
    }

    /// Those pages with these `numbers` that a result has. The caller must check whose they are.
    pub(super) async fn load(
        core: &Core,
        owner: &Owner,
        id: &str,
        numbers: Range<usize>,
    ) -> Result<Vec<Arc<str>>, Failure> {
        let indexes = numbers.start - 1..numbers.end - 1;
        match (core.kept.touch(owner, id), core.handle.sharing()) {
            (Some(pages), _) => {
                Ok(indexes.map_while(|index| pages.get(index).cloned()).collect_vec())
            }
            (None, Some(replicas)) => replicas.load_pages(id, indexes).await,
            (None, None) => Ok(Vec::new()),
        }
    }

    fn touch(&self, owner: &Owner, id: &str) -> Option<Arc<[Arc<str>]>> {
        let mut holdings = lock(&self.0);
        let rest = remove(&mut holdings, owner, &|rest| rest.id == id)?;
        let pages = rest.pages.clone();
        add(&mut holdings, owner.clone(), rest);
        Some(pages)
    }
}

/// Moves results to `losers` until `most_beside` bytes are left, and says whether that could be done.
fn make_room(
    holdings: &mut HashMap<Owner, Holding>,
    owner: &Owner,
    bytes: usize,
    most_beside: usize,
    losers: &mut Vec<(Owner, Rest)>,
) -> bool {
    while holdings.values().map(|holding| holding.bytes).sum::<usize>() > most_beside {
        // Whoever would hold the most gives way, so no caller can push out a smaller one's results.
        let own = holdings.get(owner).map_or(0, |holding| holding.bytes) + bytes;
        let largest = holdings.iter().max_by_key(|(_, holding)| holding.bytes);
        let loser = largest.filter(|(_, it)| it.bytes > own).map_or(owner, |(id, _)| id).clone();
        let Some(oldest) = remove(holdings, &loser, &|_| true) else { return false };
        losers.push((loser, oldest));
    }
    true
}

/// Puts a result last among its owner's, and gives them.
fn add(holdings: &mut HashMap<Owner, Holding>, owner: Owner, rest: Rest) -> &mut VecDeque<Rest> {
    let holding = holdings.entry(owner).or_default();
    holding.bytes += rest.bytes;
    holding.results.push_back(rest);
    &mut holding.results
}

fn remove(
    holdings: &mut HashMap<Owner, Holding>,
    owner: &Owner,
    is_wanted: &dyn Fn(&Rest) -> bool,
) -> Option<Rest> {
    let holding = holdings.get_mut(owner)?;
    let rest = holding.results.remove(holding.results.iter().position(is_wanted)?)?;
    holding.bytes -= rest.bytes;
    if holding.results.is_empty() {
        holdings.remove(owner);
    }
    Some(rest)
}
