//! Async streams, made to block, for the threads on which the stdio transport reads and writes.

use std::future::poll_fn;
use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::base::sync::{race, wait};

pub(super) struct Blocking<S: ?Sized> {
    stream: Pin<Box<S>>,
    runtime: Handle,
    /// Its sender is dropped when serving ends, which frees a thread that still waits on the stream.
    serving: watch::Receiver<()>,
}

pub(super) type Input = Blocking<dyn AsyncRead + Send>;

/// It shuts the stream down when it is dropped, since dropping half of a stream does not close it.
pub(super) struct Output(pub(super) Blocking<dyn AsyncWrite + Send>);

impl<S: ?Sized> Blocking<S> {
    pub(super) fn new(stream: Pin<Box<S>>, serving: &watch::Sender<()>) -> Self {
        Self { stream, runtime: Handle::current(), serving: serving.subscribe() }
    }

    fn wait<T>(
        &mut self,
        mut poll: impl FnMut(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> io::Result<T> {
        let ended = async {
            let _ = self.serving.changed().await;
            Err(ErrorKind::ConnectionAborted.into())
        };
        wait(&self.runtime, race(ended, poll_fn(|task| poll(self.stream.as_mut(), task))))
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut buffer = ReadBuf::new(buffer);
        match self.wait(|stream, task| stream.poll_read(task, &mut buffer)) {
            Err(error) if error.kind() != ErrorKind::ConnectionAborted => Err(error),
            _ => Ok(buffer.filled().len()),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.wait(|stream, task| stream.poll_write(task, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.wait(|stream, task| stream.poll_flush(task))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = self.0.wait(|stream, task| stream.poll_shutdown(task));
    }
}
