//! Moves the outbox to the client's pipe.

use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

use tokio::sync::watch;

use crate::base::sync::{lock, thread_waker};
use crate::model::outbox::Outbox;
use crate::transport::recorder::Tee;

/// A buffer that one huge reply has grown beyond this is given back.
const KEPT_SIZE: usize = 1 << 20;

/// Writing this much counts as a sign that the client is still reading.
const PIECE_SIZE: usize = 512 << 10;

/// The stream to the client.
pub(crate) trait Output: Write + Send + 'static {
    /// How many bytes it is sure to take without waiting.
    fn room(&self) -> usize {
        0
    }
}

/// A stream of which nothing more is known.
impl Output for Box<dyn Write + Send> {}

/// Recording may wait for the disk.
impl Output for Tee<Box<dyn Output>> {}

pub(super) struct Writer {
    pub(super) outbox: Arc<Outbox>,
    pipe: Mutex<Pipe>,
    pieces_written: AtomicUsize,
    /// True once everything is written, or the pipe is broken.
    done: watch::Sender<bool>,
    /// Why the output broke, unless the client simply left.
    pub(super) fault: OnceLock<std::io::Error>,
}

struct Pipe {
    /// `None` once done.
    output: Option<Box<dyn Output>>,
    spare: Vec<u8>,
}

impl Writer {
    pub(super) fn new(output: Box<dyn Output>) -> Self {
        let pipe = Mutex::new(Pipe { output: Some(output), spare: Vec::new() });
        Self {
            outbox: Arc::default(),
            pipe,
            pieces_written: AtomicUsize::new(0),
            done: watch::Sender::new(false),
            fault: OnceLock::new(),
        }
    }

    /// Writes whatever is queued, waiting for as long as the client does not read.
    pub(super) fn flush(&self) {
        let mut pipe = lock(&self.pipe);
        let _charge = self.outbox.take(&mut pipe.spare);
        self.write(&mut pipe);
    }

    /// Writes whatever is queued or, if another thread is writing, leaves it to the writer's thread.
    pub(super) fn flush_or_delegate(&self) {
        self.flush_within(|_| usize::MAX);
    }

    /// Writes whatever is queued if that cannot block, and otherwise leaves it to the writer's thread.
    pub(super) fn flush_without_waiting(&self) {
        self.flush_within(|output| output.room());
    }

    fn flush_within(&self, most: fn(&dyn Output) -> usize) {
        if let Ok(mut pipe) = self.pipe.try_lock()
            && let Some(_charge) =
                self.outbox.take_if_within(pipe.output.as_deref().map_or(0, most), &mut pipe.spare)
        {
            return self.write(&mut pipe);
        }
        self.outbox.wake();
    }

    fn write(&self, Pipe { output, spare }: &mut Pipe) {
        let write = |output: &mut Box<dyn Output>| {
            for piece in spare.chunks(PIECE_SIZE) {
                output.write_all(piece)?;
                self.pieces_written.fetch_add(1, Ordering::Relaxed);
            }
            output.flush()
        };
        if let Some(Err(error)) = output.as_mut().map(write) {
            use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, NotConnected};
            match error.kind() {
                BrokenPipe | ConnectionAborted | ConnectionReset | NotConnected => {
                    tracing::debug!("the client stopped reading: {error}");
                }
                _ => drop(self.fault.set(error)),
            }
            self.finish(output);
        }
        spare.clear();
        if spare.capacity() > KEPT_SIZE {
            // Freed whole, a block can serve the next large reply. Shrunk, it would be mapped afresh.
            *spare = Vec::new();
        }
    }

    /// Writes what tasks and handlers queue, until the outbox is closed. It needs a thread.
    pub(super) fn run(&self) {
        let waker = thread_waker();
        loop {
            match self.outbox.poll_lines(&mut Context::from_waker(&waker)) {
                Poll::Ready(true) => self.flush(),
                Poll::Ready(false) => return self.finish(&mut lock(&self.pipe).output),
                Poll::Pending => thread::park(),
            }
        }
    }

    fn finish(&self, output: &mut Option<Box<dyn Output>>) {
        *output = None;
        self.done.send_replace(true);
    }

    /// Waits until `patience` passes with nothing written.
    pub(super) async fn stalled(&self, patience: Duration) {
        loop {
            let before = self.pieces_written.load(Ordering::Relaxed);
            tokio::time::sleep(patience).await;
            if self.pieces_written.load(Ordering::Relaxed) == before {
                return;
            }
        }
    }

    pub(super) async fn done(&self) {
        let _ = self.done.subscribe().wait_for(|done| *done).await;
    }
}
