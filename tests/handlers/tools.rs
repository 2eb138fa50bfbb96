//! Handlers that wait, block, spin and panic.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::sleep;
use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::{Call, Output};
use serde::{Deserialize, Deserializer};

pub const SLOW: Duration = Duration::from_millis(500);
const BRIEF: Duration = Duration::from_millis(50);
const TICK: Duration = Duration::from_millis(1);

/// How many threads are in `hold`. These are statics, because `Deserialize` can reach nothing else.
pub static HELD: AtomicUsize = AtomicUsize::new(0);
pub static DECODED: AtomicUsize = AtomicUsize::new(0);
static IS_RELEASED: AtomicBool = AtomicBool::new(false);

fn hold() {
    HELD.fetch_add(1, SeqCst);
    while !IS_RELEASED.load(SeqCst) {
        sleep(TICK);
    }
    HELD.fetch_sub(1, SeqCst);
}

pub fn release() {
    IS_RELEASED.store(true, SeqCst);
    // A decode that was handed over is made again, and must pass too.
    sleep(BRIEF);
    crate::support::eventually("the threads are released", || HELD.load(SeqCst) == 0);
    IS_RELEASED.store(false, SeqCst);
}

/// Its text says what decoding it does.
#[derive(schemars::JsonSchema)]
struct Odd(#[expect(dead_code, reason = "it gives the schema")] String);

impl<'de> Deserialize<'de> for Odd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        match text.as_str() {
            "holds" => hold(),
            "slow" => sleep(SLOW),
            "counts" => _ = DECODED.fetch_add(1, SeqCst),
            _ => {}
        }
        Ok(Self(text))
    }
}

#[derive(Default)]
pub struct Probe {
    pub running: AtomicUsize,
    calls: AtomicUsize,
}

struct Running<'a>(&'a Probe);

impl Probe {
    fn enter(&self) -> Running<'_> {
        self.running.fetch_add(1, SeqCst);
        Running(self)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

#[handlers]
impl Probe {
    /// Wait for ever.
    #[tool]
    async fn waiting(&self) {
        let _running = self.enter();
        std::future::pending().await
    }

    /// Block until cancelled, and a little longer.
    #[tool]
    fn blocking(&self, ctx: &Context) {
        let _running = self.enter();
        while !ctx.is_cancelled() {
            sleep(TICK);
        }
        sleep(BRIEF);
    }

    /// Await nothing but tokio's budget.
    #[tool]
    async fn spending(&self) {
        let _running = self.enter();
        loop {
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Await a lock that is always free.
    #[tool]
    async fn locking(&self) {
        let (_running, lock) = (self.enter(), tokio::sync::Mutex::new(()));
        loop {
            drop(lock.lock().await);
        }
    }

    /// Await a channel that is always ready.
    #[tool]
    async fn receiving(&self) {
        let (_running, (sender, mut receiver)) =
            (self.enter(), tokio::sync::mpsc::unbounded_channel());
        while sender.send(()).is_ok() {
            receiver.recv().await;
        }
    }

    /// Count the calls.
    #[tool]
    fn decodes(&self, #[arg(name = "value")] _value: Odd) -> usize {
        self.calls.fetch_add(1, SeqCst) + 1
    }
}

/// Take an argument.
#[tool]
async fn decodes_for_async(#[arg(name = "value")] _value: Odd) {}

/// Take an argument from some.
#[tool(scopes("admin"))]
fn scoped(#[arg(name = "value")] _value: Odd) {}

/// Take an argument from nobody.
#[tool(visible_to = |_| false)]
fn hidden(#[arg(name = "value")] _value: Odd) {}

/// Panic.
#[tool]
fn panics() {
    panic!("on purpose")
}

/// Panic after waiting.
#[tool]
async fn panics_later() {
    tokio::time::sleep(TICK).await;
    panic!("on purpose")
}

/// Block.
#[tool]
fn holds() {
    hold();
}

/// Block in async code.
#[tool]
async fn holds_at_once() {
    hold();
}

/// Block the thread that runs the timers.
#[tool]
async fn holds_after_waiting() {
    tokio::time::sleep(BRIEF).await;
    hold();
}

/// Block the thread that another one hands the call back to.
#[tool]
async fn holds_after_a_thread() -> Result<()> {
    tokio::task::spawn_blocking(|| sleep(BRIEF)).await?;
    hold();
    Ok(())
}

/// Wait on the runtime, which panics on one of its own threads.
#[tool(timeout = Duration::from_secs(60), name = "timed_waits_on_the_runtime")]
fn waits_in_time() -> Result<u8> {
    waits_on_the_runtime()
}

/// Wait on the runtime, which panics on one of its own threads.
#[tool]
fn waits_on_the_runtime() -> Result<u8> {
    let task = tokio::spawn(async { 7 });
    let _ = *tokio::sync::Mutex::new(0).blocking_lock();
    Ok(tokio::runtime::Handle::current().block_on(task)?)
}

/// Block in place, which panics on a runtime with one thread.
#[tool]
async fn blocks_in_place() -> u8 {
    let before = tokio::task::block_in_place(|| 3);
    tokio::time::sleep(TICK).await;
    before + tokio::task::block_in_place(|| 4)
}

/// Sleep, and name the thread.
#[tool]
fn thread_after(millis: u64) -> String {
    sleep(Duration::from_millis(millis));
    std::thread::current().name().unwrap_or_default().into()
}

/// Sleep, and tell the thread from every other, past or present.
#[tool]
fn thread_id_after(millis: u64) -> String {
    format!("{} {:?}", thread_after(millis), std::thread::current().id())
}

pub fn server(probe: &Arc<Probe>) -> Server {
    let impatient = async |call: Call| -> Result<Output> {
        tokio::time::timeout(BRIEF, call.proceed()).await.explain("the middleware gave up")?
    };
    let timed = [
        mcp_runtime::Tool::new(
            "timed_waiting",
            with(probe, |it| async move { it.waiting().await }),
        ),
        mcp_runtime::Tool::new(
            "timed_spending",
            with(probe, |it| async move { it.spending().await }),
        ),
        mcp_runtime::Tool::new(
            "timed_locking",
            with(probe, |it| async move { it.locking().await }),
        ),
        mcp_runtime::Tool::new(
            "timed_receiving",
            with(probe, |it| async move { it.receiving().await }),
        ),
        mcp_runtime::Tool::blocking("timed_blocking", {
            let probe = probe.clone();
            move |_, ctx| {
                probe.blocking(&ctx);
                Ok(())
            }
        }),
    ];
    let server = server![
        decodes_for_async,
        scoped,
        hidden,
        panics,
        panics_later,
        holds,
        holds_at_once,
        holds_after_waiting,
        holds_after_a_thread,
        waits_in_time,
        waits_on_the_runtime,
        blocks_in_place,
        thread_after,
        thread_id_after
    ];
    let timed = timed.map(|tool| tool.description("Run out of time.").timeout(BRIEF));
    (timed.into_iter().fold(server, Server::with))
        .with(probe.clone())
        .with(group![].with(probe.clone()).prefix("wrapped").middleware(impatient))
        .with(
            group![panics, waits_on_the_runtime, thread_after]
                .prefix("wrapped")
                .middleware(Call::proceed),
        )
}

type Work = std::pin::Pin<Box<dyn Future<Output = Result<()>> + Send>>;

fn with<F: Future<Output = ()> + Send + 'static>(
    probe: &Arc<Probe>,
    work: fn(Arc<Probe>) -> F,
) -> impl Fn(mcp_runtime::Arguments, Context) -> Work + Send + Sync + use<F> {
    let probe = probe.clone();
    move |_, _| {
        let work = work(probe.clone());
        Box::pin(async {
            work.await;
            Ok(())
        })
    }
}
