//! Opens the listening socket, on loopback unless the operator says otherwise.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::{TcpListener, TcpSocket, lookup_host};

use super::Http;
use crate::SetupError;
use crate::base::loopback::is_loopback;

/// The usual 128 would make a burst of clients wait seconds to retry.
pub(super) const BACKLOG: u32 = 4096;

/// Where to serve HTTP: text such as `"127.0.0.1:8080"`, a `SocketAddr`, a port on loopback, or a
/// `TcpListener` of std or tokio. Each of them converts into this.
#[derive(Debug)]
pub struct Bind(Source);

#[derive(Debug)]
enum Source {
    Address(String),
    Listener(io::Result<std::net::TcpListener>),
}

impl From<String> for Bind {
    fn from(address: String) -> Self {
        address.parse::<u16>().map_or(Self(Source::Address(address)), Self::from)
    }
}

impl From<&str> for Bind {
    fn from(address: &str) -> Self {
        address.to_owned().into()
    }
}

impl From<SocketAddr> for Bind {
    fn from(address: SocketAddr) -> Self {
        Self(Source::Address(address.to_string()))
    }
}

impl From<u16> for Bind {
    fn from(port: u16) -> Self {
        SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into()
    }
}

impl From<std::net::TcpListener> for Bind {
    fn from(listener: std::net::TcpListener) -> Self {
        Self(Source::Listener(listener.set_nonblocking(true).map(|()| listener)))
    }
}

impl From<TcpListener> for Bind {
    fn from(listener: TcpListener) -> Self {
        Self(Source::Listener(listener.into_std()))
    }
}

impl Bind {
    pub(crate) async fn listen(
        self,
        options: &Http,
    ) -> Result<(TcpListener, SocketAddr), SetupError> {
        let unusable = |error| SetupError(format!("cannot use the listener: {error}"));
        let listener = match self.0 {
            Source::Address(text) => bind(&text, options).await?,
            Source::Listener(given) => given.and_then(TcpListener::from_std).map_err(unusable)?,
        };
        let address = listener.local_addr().map_err(unusable)?;
        check_reach(address, options)?;
        #[cfg(unix)]
        allow_descriptors(options.connections);
        Ok((listener, address))
    }
}

async fn bind(text: &str, options: &Http) -> Result<TcpListener, SetupError> {
    let failed = |cause: String| SetupError(format!("cannot listen on `{text}`: {cause}"));
    let found = lookup_host(text).await;
    // Of the addresses of `localhost`, every client tries IPv4's.
    let address = found.ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    let address = address.ok_or_else(|| {
        failed("give a port, or an address and a port such as `127.0.0.1:8080`".into())
    })?;
    check_reach(address, options)?;
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // Lets a restart have the port at once. On Windows it would let anybody take it.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|error| failed(format!("{error}; choose another, or port 0 for a free one")))
}

fn check_reach(address: SocketAddr, options: &Http) -> Result<(), SetupError> {
    if is_loopback(address.ip()) || options.authenticates() || options.unauthenticated {
        return Ok(());
    }
    Err(SetupError(format!(
        "{address} is beyond loopback, where anybody who can reach it could call this server's \
         tools; listen on 127.0.0.1, add `Server::auth`, or if something else keeps them out, say \
         so with `--allow-unauthenticated` or `Http::allow_unauthenticated`"
    )))
}

/// Raises the process's soft limit on open files, which is 256 or 1,024 on many systems.
#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library has no resource limits")]
fn allow_descriptors(connections: usize) {
    // Handlers open files and sockets too.
    let wanted = connections.saturating_add(1024) as libc::rlim_t;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a pointer to a live `rlimit`, and keep nothing.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && limit.rlim_cur < wanted {
            limit.rlim_cur = wanted.min(limit.rlim_max);
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}
