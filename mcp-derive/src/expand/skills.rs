//! `skills::embed!`, which becomes a call of `skills::files` with an `include_bytes!` for each file.

use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;

use crate::runtime::Runtime;
use crate::skill_files::skill_files;

pub(crate) fn embed(input: TokenStream) -> TokenStream {
    let expanded = syn::parse2(input).and_then(|folder: LitStr| {
        let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
        let files = skill_files(&package.join(folder.value()))
            .map_err(|mistake| syn::Error::new(folder.span(), mistake))?;
        let count = files.len();
        let files = files.iter().map(|(name, path)| {
            let path = path.to_string_lossy();
            quote!((#name, ::core::include_bytes!(#path)))
        });
        Ok(quote!({
            static FILES: [(&str, &[u8]); #count] = [#(#files),*];
            ::#Runtime::skills::files(FILES)
        }))
    });
    expanded.unwrap_or_else(syn::Error::into_compile_error)
}
