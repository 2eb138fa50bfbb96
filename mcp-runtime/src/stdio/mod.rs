//! The stdio transport: one JSON message a line, over a pair of pipes.
//!
//! Reading and writing happen on plain threads, which cost no hop for each message and cannot hold
//! up the process's exit.

mod lines;
mod reader;
mod streams;
mod writer;

use std::fs::File;
use std::io::{Read, Write};
use std::sync::Arc;
use std::thread;

use tokio::time::timeout;

use self::lines::Lines;
use self::reader::{Connection, Reader};
use self::streams::Widening;
pub(crate) use self::streams::obey_signals;
use self::writer::{Output, Writer};
use crate::dispatch::{Channel, Failure, Kind, Reply};
use crate::relay::Relay;
use crate::sync::{BoxFuture, race, spawn};
use crate::{Server, SetupError};

impl Server {
    /// Serves over stdin and stdout on your own tokio runtime, until the input ends.
    /// [`run`](Self::run) does this for you.
    ///
    /// It takes both streams for the rest of the process: `print!` goes to stderr, and child
    /// processes get neither.
    ///
    /// # Errors
    /// If an item or setting is invalid, or the streams cannot be taken.
    pub async fn serve_stdio(self) -> Result<(), SetupError> {
        self.check()?;
        self.serve_claimed(claim()?, None).await
    }

    /// `hint` is for a person who has started the server by hand.
    pub(crate) async fn serve_claimed(
        self,
        (input, output): (File, File),
        hint: Option<&str>,
    ) -> Result<(), SetupError> {
        let _ = writeln!(std::io::stderr(), "{} MCP server running on stdio", self.identity.name);
        if let Some(hint) = hint {
            let _ = writeln!(std::io::stderr(), "{hint}");
        }
        serve(self, Box::new(Widening::new(input)), Box::new(Widening::new(output))).await
    }

    /// Serves one client over any pair of blocking streams, such as pipes or a socket, one message
    /// a line, until the input ends or the output breaks.
    ///
    /// # Errors
    /// If an item or setting is invalid, or the client leaves the last replies unread.
    pub async fn serve(
        self,
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
    ) -> Result<(), SetupError> {
        let output: Box<dyn Write + Send> = Box::new(output);
        serve(self, Box::new(input), Box::new(output)).await
    }
}

/// Takes stdin and stdout, and sends `print!` to stderr from now on.
pub(crate) fn claim() -> Result<(File, File), SetupError> {
    streams::claim().map_err(|error| SetupError(format!("cannot take stdin and stdout: {error}")))
}

async fn serve(
    server: Server,
    input: Box<dyn Read + Send>,
    output: Box<dyn Output>,
) -> Result<(), SetupError> {
    let (core, mut background) = server.start()?;
    let writer = Writer::new(output);
    let reader = Reader::new(Lines::new(input, core.limits.message_size));
    let channel = Arc::new(Channel::local(core, writer.outbox.clone()));
    let (handle, outbox) = (channel.core.handle.clone(), writer.outbox.clone());
    let changes: BoxFuture<()> = Box::pin(channel.session.clone().forward_changes(handle, outbox));
    background.spawn(changes);
    let connection = Arc::new(Connection {
        channel,
        writer,
        relay: Relay::new(),
        runtime: tokio::runtime::Handle::current(),
    });
    let _stop = Stop(&connection);

    let (thread, shared) = (thread::Builder::new().name("mcp-writer".into()), connection.clone());
    (connection.start_reading(reader))
        .and_then(|()| spawn(thread, Box::new(move || shared.writer.run())))
        .map_err(|error| SetupError(format!("cannot start a thread: {error}")))?;

    let written = async {
        connection.writer.done().await;
        // If the output broke, the replies are no use, but work that cannot be stopped may finish.
        let Channel { core, session, .. } = &*connection.channel;
        if session.in_flight(|_| true).iter().filter(|request| request.cancel()).count() > 0 {
            let _ = timeout(core.limits.shutdown_time, core.handlers_finished()).await;
        }
        Ok(())
    };
    let outcome = race(written, wind_down(&connection)).await;
    background.shutdown().await;
    outcome
}

/// Waits for the input to end, and then for the last replies, but not for ever.
async fn wind_down(connection: &Connection) -> Result<(), SetupError> {
    let Channel { core, session, .. } = &*connection.channel;
    session.closing().await;
    let patience = core.limits.shutdown_time;
    let finished = async {
        session.finished().await;
        core.handlers_finished().await;
    };
    if timeout(patience, finished).await.is_err() {
        for request in session.in_flight(|_| true).into_iter().filter(|request| request.cancel()) {
            let message = format!(
                "The input ended, and the request did not finish in the {patience:?} after (`Limits::shutdown_time`)."
            );
            connection.send(&Reply::failure(
                Some(request.id().into()),
                Failure::new(Kind::Unavailable, message),
            ));
        }
    }
    connection.writer.outbox.push(|out| session.subscriber(&core.handle).write_pending(None, out));
    connection.writer.outbox.close();
    connection.writer.stalled(patience).await;
    Err(SetupError(format!(
        "the input ended, and the client read nothing for {patience:?} (`Limits::shutdown_time`), so its last replies are lost"
    )))
}

/// Releases the threads and the author's state, however serving ends.
struct Stop<'a>(&'a Connection);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        let Channel { core, session, .. } = &*self.0.channel;
        for request in session.in_flight(|_| true) {
            request.cancel();
        }
        self.0.relay.stop();
        self.0.writer.outbox.close();
        core.handle.clear();
    }
}
