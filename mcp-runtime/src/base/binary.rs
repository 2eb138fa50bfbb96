//! Reads base64 as clients and models write it.

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

/// Takes either alphabet, with or without padding and line breaks, and the `data:` URL around it.
pub(crate) fn decode(text: &str) -> Result<Vec<u8>, String> {
    let in_url = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
    let mut symbols = Vec::from(in_url.map_or(text, |(_, data)| data));
    // Not spaces, or a sentence would pass for base64.
    symbols.retain(|byte| !matches!(byte, b'\r' | b'\n'));
    let alphabet =
        if memchr::memchr2(b'-', b'_', &symbols).is_some() { URL_SAFE } else { STANDARD };
    let config =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decoded = GeneralPurpose::new(&alphabet, config).decode(symbols);
    decoded.map_err(|_| "the data is not base64".into())
}
