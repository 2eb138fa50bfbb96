//! Keeps a runtime's timers and sockets working while an async handler blocks one of its threads.
//!
//! In tokio the worker that last waited for events also runs the task that they woke, and nobody
//! waits for events until it returns. Any new task has an idle worker take that duty over.

use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Watchdog {
    thread: OnceLock<Option<Thread>>,
    /// The thread ends once this has been dropped.
    lifeline: Arc<()>,
}

impl Watchdog {
    /// Watches until `slots` is back to `all` of its permits, and then sleeps.
    pub(crate) fn rouse(&self, runtime: &Handle, slots: &Arc<Semaphore>, all: usize) {
        let start = || {
            let (runtime, slots) = (runtime.clone(), slots.clone());
            let lifeline = Arc::downgrade(&self.lifeline);
            let watch: Box<dyn FnOnce() + Send> = Box::new(move || {
                while lifeline.strong_count() > 0 {
                    thread::sleep(INTERVAL);
                    if slots.available_permits() == all {
                        thread::park();
                    } else {
                        super::sync::start_task(&runtime, async {});
                    }
                }
            });
            let started = thread::Builder::new().name("mcp-watchdog".into()).spawn(watch);
            Some(started.ok()?.thread().clone())
        };
        self.thread.get_or_init(start).iter().for_each(Thread::unpark);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.lifeline = Arc::default();
        self.thread.get().into_iter().flatten().for_each(Thread::unpark);
    }
}
