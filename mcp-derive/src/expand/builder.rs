//! Lowers a handler to calls of the public builder.

use super::state::{self, Readers};
use super::{call, generated_at};
use crate::keys::{self, Setting};
use crate::model::{Argument, Handler, Kind, Passing};
use crate::parse::is_named;
use crate::runtime::Runtime;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Expr, Lit, spanned::Spanned};

/// The body of a function that adds the handler to `__group`. In a block, `__state` is its `&Arc<Self>`.
pub(super) fn add_to_group(handler: &Handler, in_block: bool) -> TokenStream {
    if !handler.is_plain {
        return quote!(__group);
    }
    let settings = &handler.settings;
    let name = settings
        .value("name")
        .map_or_else(|| handler.name.to_token_stream(), ToTokens::to_token_stream);
    let readers = Readers::of(handler, in_block);
    // `calls` may have to wait for the state. `early` and `callbacks` never do.
    let (mut early, mut calls) = (TokenStream::new(), description(&handler.docs, settings));
    let mut callbacks = TokenStream::new();
    let (builder, key) = match handler.kind {
        Kind::Tool => ("Tool", name),
        Kind::Prompt => ("Prompt", name),
        Kind::Resource => {
            early.extend(quote!(.name(#name)));
            ("Resource", handler.uri.as_ref().map_or_else(|| quote!(""), ToTokens::to_token_stream))
        }
    };
    for setting in &settings.given {
        match setting.key.name {
            "name" => {}
            "list" => callbacks.extend(call::lister(setting, in_block)),
            _ if state::may_read(setting) => calls.extend(plain(setting)),
            _ => early.extend(plain(setting)),
        }
    }
    for argument in handler.arguments() {
        let arg = arg(argument, &readers);
        calls.extend(quote!(.arg(#arg)));
        if let (Some(name), Some(setting)) = (&argument.name, argument.settings.get("complete")) {
            callbacks.extend(call::completer(name, setting, in_block));
        }
    }
    let (needs, calls) = (call::needs(handler), readers.around(calls));
    // Start-up errors name the place of this call as the handler's origin.
    let place = handler.signature.ident.span();
    let builder = format_ident!("{builder}", span = place);
    let constructor =
        format_ident!("{}", if handler.is_async { "new" } else { "blocking" }, span = place);
    let run = call::handler(handler, in_block);
    let new = quote_spanned!(place=> ::#Runtime::#builder::#constructor(#key, #run));
    let output_schema =
        (handler.kind == Kind::Tool).then(|| call::output_schema(handler, in_block));
    quote! {
        let __item = #new.__ignores_context() #needs;
        #output_schema
        #callbacks
        __group.with(__item #early #calls)
    }
}

fn arg(argument: &Argument, readers: &Readers) -> TokenStream {
    let Argument { owned, settings, .. } = argument;
    let Some(name) = &argument.name else {
        return quote!(::#Runtime::__private::flattened::<#owned>());
    };
    // A default that reads the state does so once, as every other key does.
    let is_fixed = |value| is_constant(value) || readers.are_in(value);
    let given = settings.value("default").map(|value| (is_fixed(value), default(value, argument)));
    let new = match given {
        Some((true, value)) => quote!(arg_with_default::<#owned>(#name, #value)),
        Some((false, value)) => quote!(arg_with_computed::<#owned>(#name, || #value)),
        // Only the wording of the error depends on the type's name.
        None if is_named(owned, "Context") => quote!(arg_named_context::<#owned>(#name)),
        None => quote!(arg::<#owned>(#name)),
    };
    let description = description(&argument.docs, settings);
    let mut arg = quote!(::#Runtime::__private::#new #description);
    for setting in &settings.given {
        let call = match setting.key.name {
            "name" | "default" | "complete" => continue,
            "min" | "max" => method(setting, number(&setting.values[0])),
            _ => plain(setting),
        };
        // A key that does not fit the type is reported at the receiver, so that stands at the key.
        let receiver = format_ident!("__arg", span = setting.ident.span());
        arg = quote!({ let #receiver = #arg; #receiver #call });
    }
    arg
}

fn plain(setting: &Setting) -> TokenStream {
    let values = &setting.values;
    method(setting, quote!(#(#values),*))
}

fn method(Setting { ident, .. }: &Setting, arguments: TokenStream) -> TokenStream {
    quote!(.#ident(#arguments))
}

fn description(docs: &[Expr], settings: &keys::Settings) -> TokenStream {
    if docs.is_empty() || settings.get("description").is_some() {
        return TokenStream::new();
    }
    quote!(.description(::#Runtime::__private::description(&[#(#docs),*])))
}

/// Text converts to the argument's type. So do constants and the defaults of borrowed arguments,
/// which are written as the borrowed type. Other expressions may need the type to be inferred.
fn default(value: &Expr, argument: &Argument) -> TokenStream {
    let converts = match keys::ungrouped(value) {
        Expr::Path(constant) => !constant.path.is_ident("None"),
        _ => keys::text(value).is_some() || argument.passing == Passing::Borrowed,
    };
    match converts {
        true => {
            quote_spanned!(generated_at(value.span())=> ::#Runtime::__private::default(#value))
        }
        false => number(value),
    }
}

/// Whether an expression calls nothing that could give another value the next time.
fn is_constant(value: &Expr) -> bool {
    let last =
        |path: &syn::Path| path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default();
    match value {
        Expr::Lit(_) | Expr::Path(_) | Expr::Const(_) => true,
        Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. }) => is_constant(expr),
        // `*SETTING` reads a static that is filled at run time.
        Expr::Unary(it) => !matches!(it.op, syn::UnOp::Deref(_)) && is_constant(&it.expr),
        Expr::Binary(it) => is_constant(&it.left) && is_constant(&it.right),
        Expr::Repeat(it) => is_constant(&it.expr) && is_constant(&it.len),
        Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            elems.iter().all(is_constant)
        }
        Expr::Struct(it) => it.rest.is_none() && it.fields.iter().all(|it| is_constant(&it.expr)),
        // A variant or a tuple struct, such as `Some(5)`.
        Expr::Call(it) => {
            matches!(&*it.func, Expr::Path(it) if last(&it.path).starts_with(char::is_uppercase))
                && it.args.iter().all(is_constant)
        }
        Expr::MethodCall(it) => {
            ["into", "to_owned", "to_string"].iter().any(|name| it.method == name)
                && keys::text(&it.receiver).is_some()
        }
        Expr::Macro(syn::ExprMacro { mac, .. }) => {
            let items = &mac.tokens;
            last(&mac.path) == "vec"
                && syn::parse2(quote!([#items])).is_ok_and(|it| is_constant(&it))
        }
        _ => false,
    }
}

/// Lets `0` stand for `0.0` too.
fn number(value: &Expr) -> TokenStream {
    match keys::signed_literal(value) {
        Some((_, Lit::Int(whole))) if whole.suffix().is_empty() => {
            quote_spanned!(whole.span()=> ::#Runtime::__private::whole(#value))
        }
        _ => value.to_token_stream(),
    }
}
