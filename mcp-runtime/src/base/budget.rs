//! The one limit on the memory that is held for clients, `Limits::memory`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// This many bytes always fit and are not counted, so small requests go on and share no counter.
/// The limits on connections, requests and streams bound their sum.
pub(crate) const SMALL: usize = 8 << 10;

/// The rule by which every limit is shared: a holder gets more only while it holds less than is
/// left free. So the largest are refused first, and some is always left for a newcomer.
pub(crate) fn has_room(free: usize, own: usize) -> bool {
    free > own
}

pub(crate) struct Budget {
    limit: usize,
    used: Arc<AtomicUsize>,
}

/// Bytes that count against the budget until this is dropped. Keep it beside what it stands for.
#[derive(Default)]
pub(crate) struct Charge(Option<(Arc<AtomicUsize>, usize)>);

/// The budget has no room for a holder of this many bytes.
pub(crate) struct NoRoom(pub(crate) usize);

impl Budget {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, used: Arc::default() }
    }

    /// Whether a new holder of `bytes` would be accepted.
    pub(crate) fn fits(&self, bytes: usize) -> bool {
        self.would_grow(0, bytes)
    }

    pub(crate) fn charge(&self, bytes: usize) -> Result<Charge, NoRoom> {
        let mut charge = Charge::default();
        self.resize(&mut charge, bytes).map(|()| charge)
    }

    /// Makes `charge` stand for `bytes`, or leaves it as it was.
    pub(crate) fn resize(&self, charge: &mut Charge, bytes: usize) -> Result<(), NoRoom> {
        let held = charge.0.as_ref().map_or(0, |(_, held)| *held);
        self.would_grow(held, bytes).then(|| self.force(charge, bytes)).ok_or(NoRoom(bytes))
    }

    /// Like `resize`, for bytes that can no longer be refused.
    pub(crate) fn force(&self, charge: &mut Charge, bytes: usize) {
        if bytes > SMALL || charge.0.is_some() {
            let (used, held) = charge.0.get_or_insert_with(|| (self.used.clone(), 0));
            used.fetch_add(bytes.wrapping_sub(std::mem::replace(held, bytes)), Relaxed);
        }
    }

    fn would_grow(&self, held: usize, bytes: usize) -> bool {
        let free_after = || self.limit.saturating_sub(self.used.load(Relaxed) + (bytes - held));
        bytes <= held.max(SMALL) || has_room(free_after(), bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if let Some((used, held)) = &self.0 {
            used.fetch_sub(*held, Relaxed);
        }
    }
}
