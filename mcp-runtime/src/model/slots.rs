//! Limits on concurrent work, of which no caller among many can take the whole.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Caller;
use crate::base::budget::has_room;
use crate::base::sync::lock;
use crate::protocol::failure::{Failure, FailureKind};

/// How many slots each caller holds, by id.
type Holdings = Arc<Mutex<HashMap<String, usize>>>;

pub(crate) struct Slots {
    free: Arc<Semaphore>,
    holdings: Holdings,
    /// The field of `Limits` that says how many there are.
    limit: &'static str,
}

/// Given back when it is dropped.
pub(crate) struct Slot {
    _permit: OwnedSemaphorePermit,
    holder: Option<(Holdings, Arc<Caller>)>,
}

impl Slots {
    pub(crate) fn new(most: usize, limit: &'static str) -> Self {
        Self { free: Arc::new(Semaphore::new(most)), holdings: Holdings::default(), limit }
    }

    /// One caller of many gets a slot only while they hold fewer than are left free.
    pub(crate) fn take(&self, caller: Option<&Arc<Caller>>) -> Result<Slot, Failure> {
        let busy = |whose: &str| {
            let limit = self.limit;
            let message = format!(
                "The server is at its limit{whose} (`Limits::{limit}`). Try again shortly."
            );
            Failure::new(FailureKind::Unavailable, message)
        };
        let permit = self.free.clone().try_acquire_owned().map_err(|_| busy(""))?;
        let Some(caller) = caller.filter(|caller| caller.is_one_of_many()) else {
            return Ok(Slot { _permit: permit, holder: None });
        };
        let mut holdings = lock(&self.holdings);
        match holdings.get_mut(caller.id()) {
            Some(own) if !has_room(self.free.available_permits() + 1, *own) => {
                return Err(busy(" for one caller"));
            }
            Some(own) => *own += 1,
            None => drop(holdings.insert(caller.id().into(), 1)),
        }
        Ok(Slot { _permit: permit, holder: Some((self.holdings.clone(), caller.clone())) })
    }
}

/// For waiting until slots are free.
impl Deref for Slots {
    type Target = Arc<Semaphore>;

    fn deref(&self) -> &Arc<Semaphore> {
        &self.free
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Some((holdings, caller)) = &self.holder else { return };
        let mut holdings = lock(holdings);
        match holdings.get_mut(caller.id()) {
            Some(own @ 2..) => *own -= 1,
            _ => drop(holdings.remove(caller.id())),
        }
    }
}
