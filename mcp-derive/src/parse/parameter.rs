//! Tells arguments from injected parameters. It goes by shape, since an alias can hide any name.

use super::{docs, keys_of};
use crate::errors::Errors;
use crate::keys::{self, Settings};
use crate::model::{Argument, Injected, Kind, Parameter, Passing, published};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, LitStr, Pat, PatType, PathArguments, Type, TypeReference};

pub(super) fn parse(typed: &mut PatType, kind: Kind, errors: &mut Errors) -> Parameter {
    let docs = docs::read(&typed.attrs);
    typed.attrs.retain(|attr| !attr.path().is_ident("doc"));
    let attrs: Vec<_> = typed.attrs.extract_if(.., |attr| attr.path().is_ident("arg")).collect();
    let is_for_fields = |attr: &mut syn::Attribute| {
        attr.path().is_ident("serde") || attr.path().is_ident("schemars")
    };
    for attr in typed.attrs.extract_if(.., is_for_fields) {
        errors.at(attr, "this goes on a type's fields; a parameter takes `#[arg(..)]`, as in `#[arg(default = 20, min = 1)]`");
    }
    let (owned, passing) = match errors.ok(shape(&typed.ty)) {
        Some(Shape::Argument(owned, passing)) => (with_static_lifetimes(&owned), passing),
        Some(Shape::Injected(ty)) => {
            if let Some(attr) = attrs.first() {
                let message = "`#[arg]` describes what clients send, and the server supplies this reference; \
                    remove the attribute, or take an owned value to make it an argument";
                errors.at(attr, message);
                return Parameter::Invalid;
            }
            let ident = match &*typed.pat {
                Pat::Ident(pat) => Some(pat.ident.clone()),
                _ => None,
            };
            let ty = with_static_lifetimes(bare(ty));
            return Parameter::Injected(Box::new(Injected { ident, ty }));
        }
        None => return Parameter::Invalid,
    };
    let mut settings = Settings::default();
    for attr in &attrs {
        settings.parse(keys_of(attr, errors), keys::ARGUMENT, kind, errors);
    }
    let name = match (settings.get("flatten"), settings.text("name"), &*typed.pat) {
        (Some(_), ..) => None,
        (_, Some(name), _) => Some(name),
        // A leading underscore speaks to the compiler, not to clients.
        (.., Pat::Ident(pat)) => {
            Some(LitStr::new(published(&pat.ident).trim_start_matches('_'), pat.ident.span()))
        }
        (.., pattern) => {
            if !settings.incomplete {
                errors.at(pattern, "clients need a name for this argument; use a plain name, `#[arg(name = \"..\")]`, \
                    or `#[arg(flatten)]` to make its fields the arguments");
            }
            return Parameter::Invalid;
        }
    };
    Parameter::Argument(Box::new(Argument { name, owned, passing, docs, settings }))
}

enum Shape<'a> {
    Argument(Box<Type>, Passing),
    Injected(&'a Type),
}

fn shape(ty: &Type) -> syn::Result<Shape<'_>> {
    let (owned, passing) = match (bare(ty), option_of(ty).map(bare)) {
        (Type::Reference(reference), _) => match owned(reference)? {
            Some(owned) => (owned, Passing::Borrowed),
            None => return Ok(Shape::Injected(&reference.elem)),
        },
        (_, Some(Type::Reference(reference))) => {
            let message = "only `&str`, `&Path` and `&[T]` can be borrowed in an `Option`; \
                take an owned value, or drop the `Option` from a `&Context`";
            let inner =
                owned(reference)?.ok_or_else(|| syn::Error::new_spanned(reference, message))?;
            (spanning(ty, quote::quote!(::core::option::Option<#inner>)), Passing::OptionBorrowed)
        }
        _ => (ty.clone(), Passing::Moved),
    };
    let is_impl = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "impl");
    if any_token(owned.to_token_stream(), &is_impl) {
        let message = "a handler cannot be generic, since clients need one schema for it; use a concrete type";
        return Err(syn::Error::new_spanned(ty, message));
    }
    let is_borrow =
        |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == '&');
    if any_token(owned.to_token_stream(), &is_borrow) {
        let message =
            "an argument cannot hold references; use owned elements, such as `String` for `&str`";
        return Err(syn::Error::new_spanned(ty, message));
    }
    Ok(Shape::Argument(Box::new(owned), passing))
}

/// The type that is decoded for a borrowed argument. None for any other reference.
fn owned(reference: &TypeReference) -> syn::Result<Option<Type>> {
    let refuse = |message| Err(syn::Error::new_spanned(reference, message));
    if reference.mutability.is_some() {
        return refuse(
            "a handler cannot take `&mut`; use `&`, or an owned value such as `mut text: String`",
        );
    }
    if reference.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident == "static") {
        return refuse("a parameter lives only as long as the call; remove `'static`");
    }
    let owned = match bare(&reference.elem) {
        Type::Slice(syn::TypeSlice { elem, .. }) => quote::quote!(::std::vec::Vec<#elem>),
        Type::ImplTrait(generic) => generic.to_token_stream(),
        ty if is_named(ty, "str") => quote::quote!(::std::string::String),
        ty if is_named(ty, "Path") => quote::quote!(::std::path::PathBuf),
        _ => return Ok(None),
    };
    Ok(Some(spanning(reference, owned)))
}

/// A generated type that errors show at the place of the `written` one.
fn spanning(written: impl ToTokens, generated: TokenStream) -> Type {
    let (first, last) = crate::expand::ends(written);
    let mut tokens: Vec<TokenTree> = generated.into_iter().collect();
    tokens.iter_mut().take(2).for_each(|token| token.set_span(first));
    tokens.iter_mut().rev().take(1).for_each(|token| token.set_span(last));
    syn::parse_quote!(#(#tokens)*)
}

/// The function's lifetime parameters do not exist where its glue is, and decoded values own their data.
fn with_static_lifetimes(ty: &Type) -> Type {
    fn replace(tokens: TokenStream) -> TokenStream {
        let mut after_quote = false;
        let replaced = tokens.into_iter().map(|token| {
            let is_quote = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
            match (std::mem::replace(&mut after_quote, is_quote), token) {
                (true, name) => Ident::new("static", name.span()).into(),
                (_, TokenTree::Group(group)) => {
                    let mut new = Group::new(group.delimiter(), replace(group.stream()));
                    new.set_span(group.span());
                    new.into()
                }
                (_, token) => token,
            }
        });
        replaced.collect()
    }
    syn::parse2(replace(ty.to_token_stream())).unwrap_or_else(|_| ty.clone())
}

fn any_token(tokens: TokenStream, test: &dyn Fn(&TokenTree) -> bool) -> bool {
    tokens.into_iter().any(|token| match &token {
        TokenTree::Group(group) => any_token(group.stream(), test),
        _ => test(&token),
    })
}

/// A type without parentheses, or the invisible group that `macro_rules!` puts around it.
pub(super) fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    let Type::Path(ty) = bare(ty) else { return None };
    ty.path.segments.last()
}

pub(crate) fn is_named(ty: &Type, name: &str) -> bool {
    last_segment(ty).is_some_and(|last| last.ident == name)
}

pub(crate) fn option_of(ty: &Type) -> Option<&Type> {
    let last = last_segment(ty).filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(generics) = &last.arguments else { return None };
    let GenericArgument::Type(inner) = generics.args.first()? else { return None };
    Some(inner)
}
