//! How the client presents itself.

use std::sync::Arc;
use std::time::Duration;

use crate::{Caller, Capability, Level, Revision};

pub(crate) struct Profile {
    pub(crate) revision: Revision,
    pub(crate) caller: Option<Arc<Caller>>,
    pub(crate) withheld: Vec<Capability>,
    pub(crate) log_level: Level,
    /// How long to wait for the server's next message.
    pub(crate) patience: Option<Duration>,
    /// Whether it stands for a host, and not for the command line, which has no limit on replies.
    pub(crate) is_test: bool,
    #[cfg(feature = "http")]
    pub(crate) headers: http::HeaderMap,
    /// How the server authenticates over HTTP, in which case its handlers never see `Authorization`.
    #[cfg(feature = "auth")]
    pub(crate) auth: Option<crate::transport::auth::Auth>,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            revision: Revision::ALL[0],
            caller: Some(Arc::new(Caller::local())),
            withheld: Vec::new(),
            log_level: Level::Info,
            patience: None,
            is_test: false,
            #[cfg(feature = "http")]
            headers: http::HeaderMap::new(),
            #[cfg(feature = "auth")]
            auth: None,
        }
    }
}

#[cfg(feature = "http")]
impl Profile {
    /// Sends this header, in place of any of the same name. No error quotes it, as it may be secret.
    pub(crate) fn set_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        let name = http::HeaderName::try_from(name)
            .map_err(|_| "a header's name may have letters, digits and `-`, and no spaces")?;
        #[cfg(feature = "auth")]
        if self.auth.is_some() && name == http::header::AUTHORIZATION {
            return Err(
                "this server's handlers never see `Authorization`, and only a request over \
                        HTTP is authenticated; in a test, use `TestClient::caller`"
                    .into(),
            );
        }
        let value = http::HeaderValue::from_bytes(value.as_bytes())
            .map_err(|_| format!("the value of the header `{name}` has a control character"))?;
        self.headers.insert(name, value);
        Ok(())
    }

    /// The HTTP request that handlers see, if there are any headers.
    pub(super) fn request(&self) -> Option<http::request::Parts> {
        let (mut request, ()) = http::Request::new(()).into_parts();
        request.headers.clone_from(&self.headers);
        (!self.headers.is_empty()).then_some(request)
    }
}
