//! Serving one client over stdin and stdout, or any pair of streams.

use std::fs::File;
use std::io::{Read, Write};

use super::signals;
use crate::base::stderr;
use crate::transport::stdio::{Widening, claim, serve};
use crate::{Server, SetupError};

impl Server {
    /// Serves over stdin and stdout on your own tokio runtime, until the input ends or a signal
    /// comes. [`run`](Self::run) does this for you.
    ///
    /// It takes both streams for the rest of the process: `print!` goes to stderr, and child
    /// processes get neither. SIGINT, SIGTERM and SIGHUP stay caught too, and a second one ends the
    /// process.
    ///
    /// # Errors
    /// If an item or setting is invalid, the streams cannot be taken, replies are lost, or the
    /// state cannot be dropped.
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
        let signal = Box::pin(signals::catch()?);
        stderr::say(&format!("{} MCP server running on stdio", self.identity.name));
        hint.into_iter().for_each(stderr::say);
        serve(
            self.start()?,
            Box::new(Widening::new(input)),
            Box::new(Widening::new(output)),
            signal,
        )
        .await
    }

    /// Serves one client over any pair of blocking streams, such as pipes or a socket, one message
    /// a line, until the input ends or the output breaks.
    ///
    /// # Errors
    /// If an item or setting is invalid, replies are lost, or the state cannot be dropped.
    pub async fn serve(
        self,
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
    ) -> Result<(), SetupError> {
        let output: Box<dyn Write + Send> = Box::new(output);
        serve(self.start()?, Box::new(input), Box::new(output), Box::pin(std::future::pending()))
            .await
    }
}
