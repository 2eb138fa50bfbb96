//! Where Redis is, and how to connect to it.
//!
//! TLS is set up here because the `redis` crate takes only rustls' process-wide provider, and its
//! TLS features would change how the user's own connections are made.

use std::sync::Arc;

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, ConnectionAddr, IntoConnectionInfo, ProtocolVersion, RedisResult,
};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::PATIENCE;
use crate::SetupError;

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

    /// A connection over TLS is closed when `drivers` is dropped.
    pub(super) async fn connect(
        &self,
        config: AsyncConnectionConfig,
        drivers: &mut JoinSet<()>,
    ) -> RedisResult<MultiplexedConnection> {
        let info = self.client.get_connection_info();
        let Some(tls) = &self.tls else {
            return self.client.get_multiplexed_async_connection_with_config(&config).await;
        };
        let ConnectionAddr::Tcp(host, port) = info.addr() else {
            unreachable!("a `redis://` URL names a host and a port")
        };
        let connecting = async {
            let name = ServerName::try_from(host.clone()).map_err(std::io::Error::other)?;
            let stream = TcpStream::connect((host.as_str(), *port)).await?;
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
