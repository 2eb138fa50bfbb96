//! What each macro expands to. After a mistake it still emits the user's item and the hidden
//! ones, so that nothing else fails on their account.

mod builder;
mod call;
mod data;
mod list;
mod serde_keys;
mod skills;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use data::data;
pub(crate) use list::{group, server};
pub(crate) use skills::embed;

use crate::cfg::Conditions;
use crate::check;
use crate::errors::Errors;
use crate::model::{Handler, Kind, published};
use crate::parse::{self, Block, Function, Member};
use crate::runtime::Runtime;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Attribute, Ident, parse_quote};

/// Stands in place of a method's keys once `#[handlers]` has read them. The attribute itself
/// stays, so that its import is used and editors show its documentation.
const REGISTERED: &str = "__registered";

/// `#[tool]`, `#[resource]` or `#[prompt]`, outside a `#[handlers]` block.
pub(crate) fn function(kind: Kind, keys: TokenStream, item: TokenStream) -> TokenStream {
    if keys.to_string() == REGISTERED {
        return item;
    }
    let mut errors = Errors::default();
    let attribute = format_ident!("{}", kind.word());
    let Ok(mut function) = syn::parse2::<Function>(item.clone()) else {
        errors.at(
            &attribute,
            format!(
                "`#[{attribute}]` goes on a function or a method with a body; \
            a type of argument or result takes `#[data]`, and an `impl` block `#[handlers]`"
            ),
        );
        return quote!(#errors #item);
    };
    let mut conditions = Conditions::take(&mut function.attrs);
    function.configure(&mut conditions);
    if let Some(again) = conditions.ask(quote!(#attribute(#keys)), &item) {
        return again;
    }
    let handler =
        parse::handler(kind, &attribute.into_token_stream(), keys, &mut function, &mut errors);
    check::handler(&handler, &mut errors);
    if let Some(receiver) = handler.signature.receiver() {
        errors.at(
            receiver.self_token,
            format!("this {} is a method; put `#[handlers]` on its `impl` block", kind.word()),
        );
        return quote!(#errors #function);
    }
    let listed = listed(&handler);
    allow_many_arguments(&mut function);
    quote!(#errors #function #listed)
}

/// The item through which `server![..]` finds a free function.
fn listed(handler: &Handler) -> TokenStream {
    let Handler { visibility, allowed, .. } = handler;
    let ident = &handler.signature.ident;
    let hidden = hidden_name(ident);
    let add = builder::add_to_group(handler, false);
    let reason = format!(
        "clients cannot see this {} until it is listed in `server![..]` or `group![..]`",
        handler.kind.word()
    );
    // The function counts as used. A namesake gets the warning in its place, with the remedy added.
    let used = handler.is_callable().then(|| quote!(let _ = #ident;));
    let namesake = quote_spanned!(ident.span()=> fn #ident() {});
    let glue = quote! {
        #(#allowed)*
        const _: () = {
            #used
            fn __add(__group: ::#Runtime::Group) -> ::#Runtime::Group { #add }

            const _: () = {
                #[warn(dead_code, reason = #reason)]
                #namesake

                #[diagnostic::do_not_recommend]
                impl ::#Runtime::__private::Listed for #hidden {
                    fn add_to(__group: ::#Runtime::Group) -> ::#Runtime::Group {
                        #ident();
                        __add(__group)
                    }
                }
            };
        };
    };
    // A function without `self` may be in an `impl` block that lacks `#[handlers]`. The compiler
    // refuses the struct there and drops the glue with it, which makes that one error and not five.
    quote! {
        #[::#Runtime::__private::__followed_by(#glue)]
        #[doc(hidden)]
        #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy)]
        #visibility struct #hidden;
    }
}

/// `#[handlers]`.
pub(crate) fn handlers(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if !keys.is_empty() {
        errors.at(&keys, "`#[handlers]` takes no keys; remove them");
    }
    let Some(mut block) = errors.ok(syn::parse2::<Block>(item.clone())) else {
        let item = unmarked(item);
        return quote!(#errors #item);
    };
    let mut conditions = Conditions::take(&mut block.attrs);
    block.members.retain_mut(|member| match member {
        Member::Function(function) if is_marked(&function.attrs) => {
            function.configure(&mut conditions);
            conditions.apply(&mut function.attrs)
        }
        _ => true,
    });
    if let Some(again) = conditions.ask(quote!(handlers(#keys)), &item) {
        return again;
    }
    let handlers: Vec<Handler> =
        block.members.iter_mut().filter_map(|member| method(member, &mut errors)).collect();
    check::distinct(&handlers, &mut errors);
    let methods = methods(&block, &handlers);
    for member in &mut block.members {
        match member {
            Member::Function(function) if is_marked(&function.attrs) => {
                allow_many_arguments(function)
            }
            _ => {}
        }
    }
    quote!(#errors #block #methods)
}

/// A handler's parameters are named arguments for a client, however many there are.
fn allow_many_arguments(function: &mut Function) {
    if function.signature.inputs.len() > 7 {
        function.attrs.insert(0, parse_quote!(#[allow(clippy::too_many_arguments)]));
    }
}

/// Whether a handler's attribute is among these, if only inside a `cfg_attr`.
fn is_marked(attrs: &[Attribute]) -> bool {
    let mut attrs = attrs.to_vec();
    Conditions::default().apply(&mut attrs);
    attrs.iter().any(|attr| Kind::of(attr.path()).is_some())
}

/// A trait's `impl` without the attributes that would each report the same mistake again.
fn unmarked(item: TokenStream) -> TokenStream {
    let Ok(mut block) = syn::parse2::<syn::ItemImpl>(item.clone()) else { return item };
    for item in &mut block.items {
        if let syn::ImplItem::Fn(function) = item {
            let mut member = Member::Function(parse_quote!(#function));
            method(&mut member, &mut Errors::default());
            *item = syn::ImplItem::Verbatim(member.into_token_stream());
        }
    }
    block.into_token_stream()
}

fn method(member: &mut Member, errors: &mut Errors) -> Option<Handler> {
    let Member::Function(function) = member else { return None };
    let (at, kind) = function
        .attrs
        .iter()
        .enumerate()
        .find_map(|(at, attr)| Some((at, Kind::of(attr.path())?)))?;
    let attr = function.attrs.remove(at);
    let handler = parse::handler(
        kind,
        &attr.to_token_stream(),
        parse::keys_of(&attr, errors),
        function,
        errors,
    );
    check::handler(&handler, errors);
    let (path, registered) = (attr.path(), format_ident!("{REGISTERED}"));
    function.attrs.insert(at, Attribute { meta: parse_quote!(#path(#registered)), ..attr.clone() });
    Some(handler)
}

/// Registers a block's handlers. Each has a function of its own, which compiles faster than one long one.
fn methods(block: &Block, handlers: &[Handler]) -> TokenStream {
    let self_ty = &block.self_ty;
    let generics = shareable(block);
    let (generics, _, where_clause) = generics.split_for_impl();
    let allowed: Vec<_> = block.attrs.iter().filter(|attr| attr.path().is_ident("allow")).collect();
    let names: Vec<Ident> =
        handlers.iter().map(|handler| hidden_name(&handler.signature.ident)).collect();
    let functions = handlers.iter().zip(&names).map(|(handler, name)| {
        let (allowed, add) = (&handler.allowed, builder::add_to_group(handler, true));
        quote! {
            #(#allowed)*
            fn #name(__group: ::#Runtime::Group, __state: &::std::sync::Arc<Self>) -> ::#Runtime::Group { #add }
        }
    });
    // Assuming the trait assumes `Send + Sync`, so state that lacks them is one error and not one for
    // each method. `for<>` keeps the compiler from checking the assumption here.
    let assumed = (block.generics.params.is_empty() && !has_lifetimes(block))
        .then(|| quote!(where for<'__any> Self: ::#Runtime::__private::Methods));
    let glue_clause = assumed.unwrap_or_else(|| where_clause.to_token_stream());
    quote! {
        #(#allowed)*
        impl #generics #self_ty #glue_clause { #(#functions)* }

        #(#allowed)*
        #[diagnostic::do_not_recommend]
        impl #generics ::#Runtime::__private::Methods for #self_ty #where_clause {
            fn group(self: ::std::sync::Arc<Self>) -> ::#Runtime::Group {
                let __group = ::#Runtime::Group::new();
                #(let __group = Self::#names(__group, &self);)*
                __group
            }
        }
    }
}

/// The block's generics, limited to the types that threads can share.
fn shareable(block: &Block) -> syn::Generics {
    let mut generics = block.generics.clone();
    let bounds = quote!(::core::marker::Send + ::core::marker::Sync);
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(Self: 'static));
    if has_lifetimes(block) {
        // The compiler cannot use a bound on a `Self` with lifetimes to prove that a future is `Send`.
        for syn::TypeParam { ident, .. } in block.generics.type_params() {
            predicates.push(parse_quote!(#ident: #bounds));
        }
    } else if !block.generics.params.is_empty() {
        predicates.push(parse_quote!(Self: #bounds));
    }
    generics
}

fn has_lifetimes(block: &Block) -> bool {
    block.self_ty.to_token_stream().to_string().contains('\'')
}

/// An item with the function's own name would collide with `mod search` or `use std::fs`.
fn hidden_name(function: &Ident) -> Ident {
    format_ident!("__mcp_{}", published(function), span = generated_at(function.span()))
}

/// A place in the user's code for errors to point at, which lints still know to be generated.
fn generated_at(place: Span) -> Span {
    Span::call_site().located_at(place)
}

/// The spans of the first and last tokens. Code that starts and ends with them is shown as all of `tokens`.
pub(crate) fn ends(tokens: impl ToTokens) -> (Span, Span) {
    let mut spans = tokens.into_token_stream().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    (first, spans.last().unwrap_or(first))
}
