//! Where Redis is, and how to connect to it.
//!
//! TLS is set up here because the `redis` crate takes only rustls' process-wide provider, and its
//! TLS features would change how the user's own connections are made.

use std::net::IpAddr;
use std::sync::Arc;

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, ConnectionAddr, IntoConnectionInfo, ProtocolVersion, RedisError,
    RedisResult,
};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::PATIENCE;
use crate::{Error, SetupError};

/// A node of a cluster, as the cluster names it.
#[derive(Clone, PartialEq)]
pub(super) struct Node {
    /// Empty for the host that the URL names.
    host: String,
    port: u16,
}

impl Node {
    pub(super) fn parse(address: &str) -> Option<Self> {
        let (host, port) = address.rsplit_once(':')?;
        Some(Self { host: host.trim_matches(['[', ']']).into(), port: port.parse().ok()? })
    }
}

pub(super) struct Address {
    client: redis::Client,
    tls: Option<TlsConnector>,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, SetupError> {
        // Neither the URL nor the library's error is quoted, as either may hold the password.
        let invalid = |_| {
            let form = "`redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, or `rediss://` for TLS";
            SetupError(format!("the Redis URL must be {form}, with the password percent-encoded"))
        };
        let url = url.trim();
        let secure = url.split_once("://").filter(|(scheme, _)| {
            ["rediss", "valkeys"].iter().any(|secure| secure.eq_ignore_ascii_case(scheme))
        });
        let url = secure.map_or_else(|| url.into(), |(_, rest)| format!("redis://{rest}"));
        let info = url.into_connection_info().map_err(invalid)?;
        let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        let tcp = TcpSettings::default().set_nodelay(true);
        let client = redis::Client::open(info.set_redis_settings(settings).set_tcp_settings(tcp));
        let tls = secure.map(|_| connector()).transpose();
        let tls = tls.map_err(|cause| SetupError(format!("cannot use TLS with Redis: {cause}")))?;
        Ok(Self { client: client.map_err(invalid)?, tls })
    }

    pub(super) fn database(&self) -> i64 {
        self.client.get_connection_info().redis_settings().db()
    }

    /// Connects to `node`, or else to the one that the URL names. A connection over TLS is closed
    /// when `drivers` is dropped.
    pub(super) async fn connect(
        &self,
        node: Option<&Node>,
        config: AsyncConnectionConfig,
        drivers: &mut JoinSet<()>,
    ) -> crate::Result<MultiplexedConnection> {
        let config =
            config.set_connection_timeout(Some(PATIENCE)).set_response_timeout(Some(PATIENCE));
        self.open(node, config, drivers).await.map_err(refusal)
    }

    async fn open(
        &self,
        node: Option<&Node>,
        config: AsyncConnectionConfig,
        drivers: &mut JoinSet<()>,
    ) -> RedisResult<MultiplexedConnection> {
        let info = self.client.get_connection_info();
        let ConnectionAddr::Tcp(url_host, url_port) = info.addr() else {
            return self.client.get_multiplexed_async_connection_with_config(&config).await;
        };
        let host = node.map(|node| &node.host).filter(|host| !host.is_empty()).unwrap_or(url_host);
        let port = node.map_or(*url_port, |node| node.port);
        let Some(tls) = &self.tls else {
            let info = info.clone().set_addr(ConnectionAddr::Tcp(host.clone(), port));
            let client = redis::Client::open(info)?;
            return client.get_multiplexed_async_connection_with_config(&config).await;
        };
        // A cluster that names its nodes by address has a certificate for the name in its URL.
        let is_address = |host: &str| host.parse::<IpAddr>().is_ok();
        let name = if is_address(host) && !is_address(url_host) { url_host } else { host };
        let connecting = async {
            let name = ServerName::try_from(name.clone()).map_err(std::io::Error::other)?;
            let stream = TcpStream::connect((host.as_str(), port)).await?;
            stream.set_nodelay(true)?;
            let stream = tls.connect(name, stream).await?;
            MultiplexedConnection::new_with_config(info.redis_settings(), stream, config).await
        };
        let (connection, driver) =
            timeout(PATIENCE, connecting).await.map_err(std::io::Error::from)??;
        drivers.spawn(driver);
        Ok(connection)
    }
}

/// Why a connection was not made. Redis's own words are left out: they can repeat the password.
fn refusal(error: RedisError) -> Error {
    if error.is_io_error() {
        return error.into();
    }
    let kind = error.code().unwrap_or(error.category());
    format!("it refused the connection ({kind}); check the URL, and that it is Redis 6 or later")
        .into()
}

/// Trusts the system's certificates, or those that `SSL_CERT_FILE` names.
fn connector() -> Result<TlsConnector, Box<dyn std::error::Error>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let config = ClientConfig::builder_with_provider(crate::base::tls::provider()?)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
