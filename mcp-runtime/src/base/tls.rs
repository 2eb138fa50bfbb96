//! The cryptography for TLS to an issuer, a collector or Redis.
//!
//! rustls picks its default provider by its crate features, and panics if there are two. So this
//! crate turns on neither `ring` nor `aws_lc_rs`, installs no default, and brings a provider that
//! is a crate of its own.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The provider that the program has installed, or else Graviola.
pub(crate) fn provider() -> Result<Arc<CryptoProvider>, &'static str> {
    CryptoProvider::get_default().cloned().or_else(|| graviola().map(Arc::new)).ok_or(
        "the built-in TLS does not run on this processor; install a rustls provider at the top of \
         `main`, as in `rustls::crypto::aws_lc_rs::default_provider().install_default()`",
    )
}

/// Graviola panics on a processor that lacks these instructions.
fn graviola() -> Option<CryptoProvider> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        let is_able = has!("aes") && has!("pclmulqdq") && has!("adx") && has!("avx2");
        (is_able && has!("bmi1")).then(rustls_graviola::default_provider)
    }
    #[cfg(target_arch = "aarch64")]
    {
        use std::arch::is_aarch64_feature_detected as has;
        (has!("aes") && has!("pmull") && has!("sha2")).then(rustls_graviola::default_provider)
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    None
}
