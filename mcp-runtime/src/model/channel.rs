//! Where a request comes from, and the request as dispatch hands it to its method.

use std::sync::Arc;

use super::core::Core;
use super::item::ReadyTool;
use super::outbox::Outbox;
use super::session::Session;
use super::sharing::{Relaying, SessionNews, Sharing};
use crate::protocol::envelope::Params;
use crate::{Arguments, Caller, Capability, Client, Level, Revision};

/// Where messages come from, and where their notifications and questions go.
pub(crate) struct Channel {
    pub(crate) core: Arc<Core>,
    pub(crate) session: Arc<Session>,
    /// `None` if the client can receive nothing but the reply.
    pub(crate) outbox: Option<Arc<Outbox>>,
    /// `None` if anonymous.
    pub(crate) caller: Option<Arc<Caller>>,
    /// Where the connection comes from, if the server accepted it itself.
    pub(crate) peer: Option<std::net::IpAddr>,
    /// The largest message that the client is sent, in bytes.
    pub(crate) reply_size: usize,
    #[cfg(feature = "http")]
    pub(crate) request: Option<http::request::Parts>,
}

impl Channel {
    pub(crate) fn new(core: Arc<Core>, session: Arc<Session>, outbox: Option<Arc<Outbox>>) -> Self {
        Self {
            reply_size: core.limits.reply_size.unwrap_or(usize::MAX),
            core,
            session,
            outbox,
            caller: None,
            peer: None,
            #[cfg(feature = "http")]
            request: None,
        }
    }

    /// A channel to the user who started the process.
    pub(crate) fn local(core: Arc<Core>, outbox: Arc<Outbox>) -> Self {
        Self {
            caller: Some(Arc::new(Caller::local())),
            reply_size: core.limits.reply_size.unwrap_or(crate::base::limits::STDIO_REPLY_SIZE),
            ..Self::new(core, Arc::default(), Some(outbox))
        }
    }

    pub(crate) fn caller(&self) -> Option<&Caller> {
        self.caller.as_deref()
    }

    /// The replicas, if they share this channel's session.
    pub(crate) fn sharing(&self) -> Option<&dyn Sharing> {
        self.session.shared_id.get().and(self.core.handle.sharing())
    }

    /// Tells the replicas, if they share this channel's session.
    pub(crate) fn tell_replicas(&self, news: SessionNews) -> Option<Relaying> {
        Some(self.sharing()?.tell(*self.session.shared_id.get()?, news))
    }
}

/// A request whose revision is settled.
pub(crate) struct Request<'a> {
    pub(crate) channel: &'a Arc<Channel>,
    pub(crate) method: &'a str,
    /// JSON text.
    pub(crate) id: &'a str,
    pub(crate) params: &'a Params<'a>,
    /// Its `_meta` as JSON, unless nothing of the author's can look at that.
    pub(crate) kept_meta: Option<&'a str>,
    pub(crate) decoded: Option<Decoded>,
    pub(crate) revision: Revision,
    /// The client, unless the request itself describes it.
    pub(crate) handshake: Option<Arc<Client>>,
    pub(crate) log_level: Option<Level>,
}

impl Request<'_> {
    /// The bytes of it that a context may keep.
    pub(crate) fn size(&self) -> usize {
        let size = self.id.len() + self.params.size();
        #[cfg(feature = "http")]
        let size = (self.channel.request.iter().flat_map(|request| &request.headers))
            .fold(size, |size, (name, value)| size + name.as_str().len() + value.len());
        size
    }

    pub(crate) fn client_has_apps(&self) -> bool {
        match &self.handshake {
            Some(client) => client.supports(Capability::Apps),
            None => {
                self.params.meta.capabilities.is_some_and(crate::protocol::extensions::has_apps)
            }
        }
    }
}

/// A tool that the caller may use, and its arguments.
pub(crate) type Decoded = (Arc<ReadyTool>, Arguments);
