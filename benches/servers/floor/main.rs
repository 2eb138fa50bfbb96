//! Not an MCP server: it shows what a machine charges for a workload's bytes and its waiting.
//!
//! It asks our server once for the reply to each request. When that request comes again, it waits
//! for whatever the tool waits for, and sends the reply with the new id, on one thread and with no
//! parsing.

mod replay;

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{LazyLock, Mutex};

use anyhow::Result;
use bench_work::Work;
use futures::future::try_join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

use crate::replay::{Replayer, Wait};

const BUFFER_SIZE: usize = 1 << 20;

static WORK: LazyLock<&Work> = LazyLock::new(Work::leak);

async fn wait(wait: Wait) -> Result<()> {
    match wait {
        Wait::Timer(length) => tokio::time::sleep(length).await,
        Wait::Worker(name) => drop(WORK.query(name).await.map_err(anyhow::Error::msg)?),
        Wait::Backend(name) => drop(WORK.fetch(&name).await.map_err(anyhow::Error::msg)?),
    }
    Ok(())
}

/// Reads what has come, waits for all of it at once, and answers in one write.
fn serve_stdio(mut replayer: Replayer, runtime: &Runtime) -> Result<()> {
    let mut input = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let mut output = File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
    for pipe in [&input, &output] {
        // SAFETY: it takes no pointer. Wide pipes make large messages cheaper.
        unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, BUFFER_SIZE) };
    }
    let (mut buffer, mut filled) = (vec![0; BUFFER_SIZE], 0);
    let (mut out, mut waits) = (Vec::new(), Vec::new());
    while let count @ 1.. = input.read(&mut buffer[filled..])? {
        let used = replayer.answer(&buffer[..filled + count], &mut out, &mut waits)?;
        buffer.copy_within(used..filled + count, 0);
        filled += count;
        filled -= used;
        if let Some(first) = waits.first() {
            // A worker can wake this thread directly, which costs less than going through a reactor.
            let needs_reactor = !matches!(first, Wait::Worker(_));
            let all = try_join_all(waits.drain(..).map(wait));
            if needs_reactor { runtime.block_on(all) } else { futures::executor::block_on(all) }?;
        }
        output.write_all(&out)?;
        out.clear();
    }
    Ok(())
}

async fn serve_connection(replayer: &Mutex<Replayer>, mut stream: TcpStream) -> Result<()> {
    let (mut input, mut out, mut waits) = (Vec::with_capacity(64 << 10), Vec::new(), Vec::new());
    while stream.read_buf(&mut input).await? > 0 {
        let used =
            replayer.lock().expect("no holder panics").answer(&input, &mut out, &mut waits)?;
        input.drain(..used);
        if let Some(only) = waits.pop() {
            wait(only).await?;
        }
        stream.write_all(&out).await?;
        out.clear();
    }
    Ok(())
}

async fn serve_http(replayer: Replayer, address: &str) -> Result<()> {
    let replayer = &*Box::leak(Box::new(Mutex::new(replayer)));
    let listener = TcpListener::bind(address).await?;
    eprintln!("http://{}/mcp", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        tokio::spawn(serve_connection(replayer, stream));
    }
}

fn main() -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let after = |switch| std::env::args().skip_while(|argument| argument != switch).nth(1);
    let server = after("--replay").expect("a server after --replay");
    match after("--http") {
        Some(address) => runtime.block_on(serve_http(Replayer::new(&server, true)?, &address)),
        None => serve_stdio(Replayer::new(&server, false)?, &runtime),
    }
}
