//! A server whose handlers wait in every way. Only a real pipe lets its reader wait for them too.

use std::sync::Barrier;
use std::time::Duration;

use mcp_runtime::prelude::*;

async fn wait_for_a_thread(time: Duration) -> Result<()> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        std::thread::sleep(time);
        sender.send(())
    });
    Ok(receiver.await?)
}

/// Wait in each of these ways in turn, and count them.
#[tool]
async fn wait(ways: Vec<u16>) -> Result<usize> {
    for way in &ways {
        match way {
            0 => tokio::task::yield_now().await,
            1 => tokio::time::sleep(Duration::from_millis(1)).await,
            2 => tokio::spawn(async {}).await?,
            3 => tokio::task::spawn_blocking(|| {}).await?,
            _ => wait_for_a_thread(Duration::from_millis(u64::from(way - 4))).await?,
        }
    }
    Ok(ways.len())
}

/// Wait for a thread, and then block until another call does the same.
#[tool]
async fn meet(barrier: &Barrier) -> Result<&'static str> {
    wait_for_a_thread(Duration::from_millis(5)).await?;
    barrier.wait();
    Ok("met")
}

/// Wait for a thread, say so on stderr, and give much text.
#[tool]
async fn talk() -> Result<String> {
    wait_for_a_thread(Duration::from_millis(1)).await?;
    eprintln!("woke");
    Ok("z".repeat(30_000))
}

fn main() -> ExitCode {
    let server = server![wait, meet, talk].state(Barrier::new(2));
    server.limits(|limits| limits.requests_in_flight = 16).run()
}
