//! Serving one client over stdin and stdout, or any pair of streams.

use std::fs::File;
use std::io::{Read, Write};

use tokio::io::{AsyncRead, AsyncWrite};

use super::async_streams::{Blocking, Input, Output};
use super::signals;
use crate::base::stderr;
use crate::transport::stdio::{Doorbell, Widening, claim, serve};
use crate::transport::wind_down::Serving;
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
        match self.check().and_then(|()| claim()) {
            Ok(streams) => self.serve_claimed(streams, None).await,
            Err(error) => Err(self.abandon(error).await),
        }
    }

    /// `hint` is for a person who has started the server by hand.
    pub(crate) async fn serve_claimed(
        self,
        (input, output): (File, File),
        hint: Option<&str>,
    ) -> Result<(), SetupError> {
        let (signal, serving) = self.launch(|it| Ok((signals::catch()?, it.start()?))).await?;
        stderr::say(&format!("{} MCP server running on stdio", serving.core.identity.name));
        hint.into_iter().for_each(stderr::say);
        let doorbell = Doorbell::beside(&input);
        let (input, output) = (Box::new(Widening::new(input)), Box::new(Widening::new(output)));
        serve(serving, input, doorbell, output, Box::pin(signal)).await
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
        serve_streams(self.launch(Self::start).await?, Box::new(input), Box::new(output)).await
    }

    /// Like [`serve`](Self::serve), for tokio's streams, such as the halves of a socket or of
    /// `tokio::io::duplex`. It shuts the output down at the end.
    ///
    /// # Errors
    /// As for `serve`.
    pub async fn serve_async(
        self,
        input: impl AsyncRead + Send + 'static,
        output: impl AsyncWrite + Send + 'static,
    ) -> Result<(), SetupError> {
        let serving = self.launch(Self::start).await?;
        let is_serving = tokio::sync::watch::Sender::default();
        let input = Input::new(Box::pin(input), &is_serving);
        let output = Output(Blocking::new(Box::pin(output), &is_serving));
        serve_streams(serving, Box::new(input), Box::new(output)).await
    }
}

async fn serve_streams(
    serving: Serving,
    input: Box<dyn Read + Send>,
    output: Box<dyn Write + Send>,
) -> Result<(), SetupError> {
    serve(serving, input, None, Box::new(output), Box::pin(std::future::pending())).await
}
