//! Giving a server its state, before or after the items that take it.

use std::any::type_name;

use crate::{Group, Server};

impl Server {
    /// Shares a value with every handler, completer and lister that takes a reference to its type,
    /// in any module or crate. The server does not start while one takes a type that it lacks.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    /// use std::sync::atomic::{AtomicU64, Ordering};
    ///
    /// #[derive(Default)]
    /// struct Counter(AtomicU64);
    ///
    /// /// Add one to the count, and give the new count.
    /// #[tool]
    /// fn count(counter: &Counter) -> u64 {
    ///     counter.0.fetch_add(1, Ordering::Relaxed) + 1
    /// }
    ///
    /// let server = server![count].state(Counter::default());
    /// ```
    ///
    /// A server has one value of each type. Given an `Arc<T>`, it supplies both `&T` and `&Arc<T>`,
    /// and `T` may be a trait object. The value is dropped as the server stops, after the handlers
    /// that use it, and its `Drop` may block.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        let mut states = self.handle.states_mut();
        if states.has_like::<T>() {
            self.mistakes.push(format!(
                "`Server::state` was given two values of type `{}`, and handlers find state by its \
                 type; put them in one struct, or give each a type of its own",
                type_name::<T>()
            ));
        }
        states.insert(value);
        drop(states);
        self.add_waiting()
    }

    /// Adds the waiting groups whose state is here, as far as that keeps them in order.
    pub(super) fn add_waiting(mut self) -> Self {
        let has_state = |group: &&Group| self.handle.missing_state(group.items.iter()).is_empty();
        let ready = self.waiting.iter().take_while(has_state).count();
        for group in self.waiting.drain(..ready) {
            self.mistakes.extend(self.handle.add(group).err().map(|mistakes| mistakes.0));
        }
        self
    }
}
