//! `group![..]` and `server![..]`.

use super::{generated_at, hidden_name};
use crate::errors::Errors;
use crate::keys::ungrouped;
use crate::parse::Entry;
use crate::runtime::Runtime;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, Path, Token, parse::Parser, punctuated::Punctuated};

pub(crate) fn server(list: TokenStream) -> TokenStream {
    let group = group(list);
    let mut server = quote! {
        ::#Runtime::Server::new(
            ::core::option_env!("CARGO_BIN_NAME").unwrap_or(::core::env!("CARGO_PKG_NAME")),
            ::core::env!("CARGO_PKG_VERSION"),
        )
    };
    if let Some(features) = features() {
        let package = quote!(::core::env!("CARGO_PKG_NAME"));
        server = quote!(::#Runtime::__private::with_features(#server, #package, #features));
    }
    quote!(#server.with(#group))
}

/// The features that are on, for `dev`. Cargo names them nowhere but in the compiler's arguments, so
/// they are unknown in an editor, and when a long command line is passed in a file.
fn features() -> Option<String> {
    let words: Vec<_> = std::env::args_os().filter_map(|word| word.into_string().ok()).collect();
    let settings = words.windows(2).filter(|pair| pair[0] == "--cfg");
    let on = settings.filter_map(|pair| pair[1].strip_prefix("feature=\"")?.strip_suffix('"'));
    words.iter().any(|word| word == "--crate-name").then(|| on.collect::<Vec<_>>().join(","))
}

pub(crate) fn group(list: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let entries = errors.ok(Punctuated::<Entry, Token![,]>::parse_terminated.parse2(list));
    let mut seen = std::collections::HashSet::new();
    let mut steps = Vec::new();
    for Entry { attrs, function } in entries.into_iter().flatten() {
        let Some(path) = free_function(&function) else {
            errors.at(
                function,
                "this list takes the names of free functions; \
                add a value with `#[handlers]`, or a group, with `.with(value)` after it",
            );
            continue;
        };
        if !seen.insert(quote!(#(#attrs)* #path).to_string()) {
            errors.at(path, "this function is listed twice; remove one");
        }
        let step = add(path);
        steps.push(quote!(#(#attrs)* let __group = #step;));
    }
    quote!({
        #errors
        let __group = ::#Runtime::Group::new();
        #(#steps)*
        __group
    })
}

fn free_function(entry: &Expr) -> Option<&Path> {
    let Expr::Path(syn::ExprPath { qself: None, path, .. }) = ungrouped(entry) else { return None };
    let is_type =
        |segment: &syn::PathSegment| segment.ident.to_string().starts_with(char::is_uppercase);
    (!path.segments.iter().any(is_type)).then_some(path)
}

/// Adds the function's hidden struct, which is named in a pattern. Where no such struct is in
/// scope the pattern is a variable instead, whose type falls back to one that is not `Listed`.
/// That trait's message then explains the mistake, where a plain path would report a mangled name.
fn add(path: &Path) -> TokenStream {
    let mut module: Vec<_> = path.segments.iter().map(|segment| &segment.ident).collect();
    let function = module.pop().expect("a path has a segment");
    let hidden = hidden_name(function);
    let add = quote_spanned! {generated_at(function.span())=>
        ::#Runtime::__private::add_listed(__group, |#hidden| if true { #hidden } else { loop {} })
    };
    if module.is_empty() {
        return add;
    }
    // The function hides any struct of the same name in this module, and is no pattern.
    let root = path.leading_colon;
    quote!({
        fn #hidden() {}
        #hidden();
        { use #root #(#module::)* *; #add }
    })
}
