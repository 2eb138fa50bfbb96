//! The stdio transport: one JSON message a line, over a pair of pipes.
//!
//! Reading and writing happen on plain threads, which cost no hop for each message and cannot hold
//! up the process's exit.

mod doorbell;
mod lines;
mod reader;
mod streams;
mod writer;

use std::fs::File;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

pub(crate) use self::doorbell::Doorbell;
use self::lines::Lines;
use self::reader::{Pipes, Reader};
pub(crate) use self::streams::Widening;
use self::writer::{Output, Writer};
use crate::SetupError;
use crate::base::sync::{BoxFuture, race, spawn};
use crate::dispatch::Reply;
use crate::model::channel::Channel;
use crate::protocol::failure::Failure;
use crate::transport::hand_over::HandOver;
use crate::transport::in_place::Inbox;
use crate::transport::recorder::{Recorder, Tee};
use crate::transport::wind_down::{Serving, Transport};

/// Takes stdin and stdout, and sends `print!` to stderr from now on.
pub(crate) fn claim() -> Result<(File, File), SetupError> {
    streams::claim().map_err(|error| SetupError(format!("cannot take stdin and stdout: {error}")))
}

/// Serves until the input ends, the output breaks or `signal` is ready.
pub(crate) async fn serve(
    serving: Serving,
    mut input: Box<dyn Read + Send>,
    doorbell: Option<Doorbell>,
    mut output: Box<dyn Output>,
    signal: BoxFuture<()>,
) -> Result<(), SetupError> {
    if let Some(tap) = serving.recorder.as_ref().map(Recorder::tap) {
        input = Box::new(Tee::new(input, tap.clone(), serving.core.limits.message_size));
        output = Box::new(Tee::new(output, tap, usize::MAX));
    }
    let (core, writer) = (&serving.core, Writer::new(output));
    let reader = Reader::new(Lines::new(input, core.limits.message_size), doorbell);
    let channel = Arc::new(Channel::local(core.clone(), writer.outbox.clone()));
    let outbox = writer.outbox.clone();
    serving.spawn(Box::pin(channel.session.clone().forward_changes(core.clone(), outbox)));
    let (inbox, is_stopped) = (Inbox::new(core.runtime.clone()), AtomicBool::new(false));
    let pipes = Arc::new(Pipes { channel, writer, inbox, hand_over: HandOver::new(), is_stopped });
    let _stop = Stop(&pipes);

    let (thread, shared) = (thread::Builder::new().name("mcp-writer".into()), pipes.clone());
    (pipes.start_reading(reader))
        .and_then(|()| spawn(thread, Box::new(move || shared.writer.run())))
        .map_err(|error| SetupError(format!("cannot start a thread: {error}")))?;

    // A host kills soon after it signals, and once the output has broken replies are no use.
    let mut hurry: BoxFuture<()> = Box::pin({
        let pipes = pipes.clone();
        async move { race(signal, pipes.writer.done()).await }
    });
    let hurried = async {
        hurry.as_mut().await;
        true
    };
    let input_ended = async {
        pipes.channel.session.closing().await;
        false
    };
    if race(hurried, input_ended).await {
        hurry = Box::pin(async {});
    }
    serving.wind_down(&*pipes, core.limits.shutdown_time, hurry).await
}

impl Transport for Pipes {
    fn stop_reading(&self) {
        self.is_stopped.store(true, Ordering::Release);
        self.inbox.close();
        self.channel.session.close();
    }

    async fn answered(&self) {
        self.channel.session.finished().await;
    }

    fn cancel_requests(&self) {
        for request in self.channel.session.cancel_all() {
            self.send(&Reply::failure(Some(request.id().into()), Failure::stopping()));
        }
    }

    async fn flush(&self, patience: Duration) -> Result<(), SetupError> {
        let (Channel { core, session, .. }, writer) = (&*self.channel, &self.writer);
        writer
            .outbox
            .push(&core.budget, |out| session.subscriber(&core.handle).write_pending(None, out));
        writer.outbox.close();
        let written = async {
            writer.done().await;
            writer.fault.get().map(|error| format!("cannot write the output ({error})"))
        };
        let stalled = async {
            writer.stalled(patience).await;
            Some(format!("the client read nothing for {patience:?} (`Limits::shutdown_time`)"))
        };
        let cause = race(written, stalled).await;
        cause.map_or(Ok(()), |cause| Err(SetupError(format!("{cause}, so replies are lost"))))
    }
}

/// Releases the threads and the requests, even if serving is dropped midway.
struct Stop<'a>(&'a Pipes);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.stop_reading();
        self.0.channel.session.cancel_all();
        self.0.hand_over.stop();
        self.0.writer.outbox.close();
    }
}
