//! Icons.

use serde::{Deserialize, Serialize};

/// A picture that hosts show beside a server, an item or a link.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Icon {
    /// Its URL.
    pub src: String,
    /// Its MIME type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// The sizes that it suits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<String>,
    /// The background that it suits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub theme: Option<Theme>,
}

/// The background that an [`Icon`] is drawn for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Theme {
    /// A light background.
    Light,
    /// A dark background.
    Dark,
}

impl Icon {
    /// The icon at an `https:` or `data:` URL.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            src: crate::base::uri::valid(&url.into()).into(),
            mime_type: None,
            sizes: Vec::new(),
            theme: None,
        }
    }

    /// The icon's MIME type, if its URL does not give one.
    #[must_use]
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }

    /// Adds a size that the icon suits: `48x48`, or `any` for one that scales.
    #[must_use]
    pub fn size(mut self, size: impl Into<String>) -> Self {
        self.sizes.push(size.into());
        self
    }

    /// The background that the icon suits.
    #[must_use]
    pub fn theme(mut self, theme: Theme) -> Self {
        self.theme = Some(theme);
        self
    }
}

impl From<&str> for Icon {
    fn from(url: &str) -> Self {
        Self::new(url)
    }
}

impl From<String> for Icon {
    fn from(url: String) -> Self {
        Self::new(url)
    }
}
