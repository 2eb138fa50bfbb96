//! `#[data]`.

use super::serde_keys;
use crate::errors::Errors;
use crate::parse::option_of;
use crate::runtime::Runtime;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Attribute, Data, DeriveInput, Field, Meta};

pub(crate) fn data(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if !keys.is_empty() {
        errors.at(keys, "`#[data]` takes no keys; put `#[serde(..)]`, `#[schemars(..)]` or `#[derive(..)]` below it");
    }
    let attrs = match syn::parse2::<DeriveInput>(item.clone()) {
        Ok(input) if !matches!(input.data, Data::Union(_)) => input.attrs,
        _ => {
            errors.ok::<()>(Err(syn::Error::new(
                Span::call_site(),
                "`#[data]` goes on a struct or an enum",
            )));
            return quote!(#errors #item);
        }
    };
    // What the user has already written is not written twice.
    let has = |attribute: &str, word: &str| mentions(&attrs, attribute, word);
    let derives = [("serde", "Serialize"), ("serde", "Deserialize"), ("schemars", "JsonSchema")];
    let derives = derives.iter().filter(|(_, name)| !has("derive", name)).map(|(library, name)| {
        let (library, name) = (format_ident!("{library}"), format_ident!("{name}"));
        quote!(::#Runtime::#library::#name)
    });
    let paths =
        ["serde", "schemars"].into_iter().filter(|library| !has(library, "crate")).map(|library| {
            let (path, library) =
                (format!("::{}::{library}", Runtime::name()), format_ident!("{library}"));
            quote!(#[#library(crate = #path)])
        });
    // The paths go last, since a helper attribute must follow the derive that introduces it.
    let mut input: DeriveInput = syn::parse_quote!(#[derive(#(#derives),*)] #item);
    input.attrs.extend(paths.map(|attr| -> Attribute { syn::parse_quote!(#attr) }));
    serde_keys::describe(&mut input, &mut errors);
    match &mut input.data {
        Data::Struct(data) => data.fields.iter_mut().for_each(keep_together),
        Data::Enum(data) => {
            data.variants.iter_mut().flat_map(|variant| &mut variant.fields).for_each(keep_together)
        }
        Data::Union(_) => {}
    }
    note_order(&mut input.data);
    let (ident, (generics, arguments, where_clause)) =
        (&input.ident, input.generics.split_for_impl());
    quote! {
        #errors
        #input
        impl #generics ::#Runtime::__private::LikeAnArgument for #ident #arguments #where_clause {}
    }
}

/// schemars sorts fields by name, so each one notes its place as it is described.
fn note_order(data: &mut Data) {
    let fields: Vec<_> = match data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data.variants.iter_mut().flat_map(|it| &mut it.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    for field in fields.into_iter().filter(|field| field.ident.is_some()) {
        field.attrs.push(syn::parse_quote!(#[schemars(transform = ::#Runtime::__private::place)]));
    }
}

/// serde turns a flattened `Option` that is incomplete into `None`, and drops the keys that were
/// sent. schemars' own schema does not show which keys go together, so this one does.
fn keep_together(field: &mut Field) {
    let has = |attribute: &str, word: &str| mentions(&field.attrs, attribute, word);
    let is_custom = has("serde", "with")
        || ["with", "schema_with", "required"].iter().any(|key| has("schemars", key));
    if let Some(inner) = option_of(&field.ty).filter(|_| has("serde", "flatten") && !is_custom) {
        let schema = quote!(::#Runtime::__private::AllOrNone<#inner>).to_string();
        field.attrs.push(syn::parse_quote!(#[schemars(with = #schema)]));
    }
}

fn mentions(attrs: &[Attribute], attribute: &str, word: &str) -> bool {
    attrs.iter().any(|attr| {
        let Meta::List(list) = &attr.meta else { return false };
        let is_word = |token| matches!(token, TokenTree::Ident(ident) if ident == word);
        list.path.is_ident(attribute) && list.tokens.clone().into_iter().any(is_word)
    })
}
