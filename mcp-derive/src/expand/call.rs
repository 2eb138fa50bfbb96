//! The closures through which the runtime calls the user's functions.
//!
//! `(&probe).kind()` chooses a conversion by the returned type; mcp-runtime's `private` module explains how.

use super::{ends, generated_at};
use crate::keys::Setting;
use crate::model::{Handler, Kind, Parameter, Passing, Receiver};
use crate::runtime::Runtime;
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{LitStr, ReturnType, Type, spanned::Spanned};

/// Takes the arguments, calls the function and converts its result while they still live.
pub(super) fn handler(handler: &Handler, in_block: bool) -> TokenStream {
    let mut takes = TokenStream::new();
    let mut passed = Vec::from_iter(handler.receiver.map(|receiver| match receiver {
        Receiver::Borrowed => quote!(&__state),
        Receiver::Shared => quote!(::std::sync::Arc::clone(&__state)),
    }));
    for (index, parameter) in handler.parameters.iter().enumerate() {
        let value = format_ident!("__value{index}");
        let (take, passing) = match parameter {
            Parameter::Argument(argument) => {
                let owned = &argument.owned;
                let take = match &argument.name {
                    Some(name) => quote!(__arguments.take::<#owned>(#name)?),
                    None => quote!(__arguments.take_flattened::<#owned>()?),
                };
                (take, argument.passing)
            }
            Parameter::Injected(injected) => {
                let source = source(wanted(&injected.ty), &injected.ty);
                takes
                    .extend(quote!(let #value = #source.get(&__private::NoSelf, "", &__context)?;));
                passed.push(quote!(&*#value));
                continue;
            }
            Parameter::Invalid => return stub(handler),
        };
        takes.extend(quote!(let #value = #take;));
        passed.push(match passing {
            Passing::Moved => quote!(#value),
            Passing::Borrowed => quote!(&#value),
            Passing::OptionBorrowed => quote!(#value.as_deref()),
        });
    }
    let function = path(handler, in_block);
    let wait = handler.is_async.then(|| quote!(.await));
    let Returned { variable, value } = Returned::of(handler);
    let convert = match handler.kind {
        Kind::Tool => quote!((&__private::probe(&#value)).tool_kind().tool(#value)),
        Kind::Resource => quote!((&&__private::probe(&#value)).resource_kind().resource(#value)),
        Kind::Prompt => quote!(__private::prompt(#value)),
    };
    let body = quote! {
        use ::#Runtime::__private::{self, kinds::*};
        #takes
        let #variable = (#function(#(#passed),*) #wait,);
        let #variable = ((&&&__private::probe(&#value)).result_kind().unwrap(#value)?,);
        #convert
    };
    let parameters = quote!(mut __arguments: ::#Runtime::Arguments, __context: ::#Runtime::Context);
    match (handler.is_async, handler.receiver.is_some()) {
        (true, has_state) => asynchronous(parameters, body, has_state, &handler.signature.ident),
        // As function pointers, all handlers share one copy of the runtime's generic code.
        (false, true) => {
            quote!(::#Runtime::__private::method(__state, |__state, #parameters| { #body }))
        }
        (false, false) => quote!(::#Runtime::__private::function(|#parameters| { #body })),
    }
}

/// The call that tells the item what its injected parameters need.
pub(super) fn needs(handler: &Handler) -> Option<TokenStream> {
    let sources: Vec<_> = handler.injected().map(|it| source(wanted(&it.ty), &it.ty)).collect();
    (!sources.is_empty()).then(|| quote!(.__needs(&[#(#sources.need),*])))
}

fn wanted(ty: &Type) -> TokenStream {
    quote!(::#Runtime::__private::Wanted::<#ty>::NEW)
}

/// Chooses how a parameter is supplied. If it cannot be, the error points at `place`.
fn source(wanted: TokenStream, place: impl ToTokens) -> TokenStream {
    let Returned { variable, value } = Returned::at(place);
    quote!(::core::convert::identity({
        use ::#Runtime::__private::kinds::*;
        let #variable = (#wanted,);
        (&&&#value).source_kind().source(#value)
    }))
}

/// The state of `__server` that a key reads, in a `Result`.
pub(super) fn read_state(ty: &Type) -> TokenStream {
    let (wanted, Returned { variable, value }) = (wanted(ty), Returned::at(ty));
    quote!(::core::convert::identity({
        use ::#Runtime::__private::kinds::*;
        let #variable = ((&&&#wanted).source_kind(),);
        ::#Runtime::__private::read_state(#value, #wanted, __server)
    }))
}

/// Stands in for a function that has an unusable parameter.
fn stub(handler: &Handler) -> TokenStream {
    let failure = quote!(::#Runtime::__private::never::<::#Runtime::Result<&str>>());
    if handler.is_async { quote!(|_, _| async { #failure }) } else { quote!(|_, _| #failure) }
}

/// Gives the tool `__item` the schema of its return type, which a call that never runs reveals.
pub(super) fn output_schema(handler: &Handler, in_block: bool) -> TokenStream {
    if !handler.is_callable() {
        return TokenStream::new();
    }
    let function = path(handler, in_block);
    let anything = handler.signature.inputs.iter().map(|_| quote!(__private::never()));
    let infer = if handler.is_async { quote!(is_output_of) } else { quote!(is_type_of) };
    let Returned { variable, value } = Returned::of(handler);
    quote! {
        let __item = {
            use ::#Runtime::__private::{self, kinds::*};
            let __probe = __private::Probe::NEW;
            if false {
                __probe.#infer(&#function(#(#anything),*));
            }
            let #variable = ((&&&__probe).result_kind().inside(__probe),);
            (&#value).tool_kind().describe(__item, #value)
        };
    }
}

/// Gives `__item` a completer for the argument `name`.
pub(super) fn completer(name: &LitStr, setting: &Setting, in_block: bool) -> TokenStream {
    callback(setting, Some(name), in_block)
}

/// Gives `__item` a lister.
pub(super) fn lister(setting: &Setting, in_block: bool) -> TokenStream {
    callback(setting, None, in_block)
}

/// Calls a function whose signature the macro cannot see, so traits reveal it as five parameters.
fn callback(setting: &Setting, completed: Option<&LitStr>, in_block: bool) -> TokenStream {
    let (key, function) = (&setting.ident, &setting.values[0]);
    let context = quote!(__context: ::#Runtime::Context);
    let (reveal, parameters, typed, collect) = match completed {
        Some(_) => (
            quote!(completer),
            quote!(__typed: ::std::string::String, #context),
            quote!(&__typed),
            quote!(completions),
        ),
        None => (quote!(lister), context, quote!(""), quote!(links)),
    };
    let no_self = quote!(&::#Runtime::__private::NoSelf);
    let (this_now, this_later) =
        if in_block { (quote!(&**__state), quote!(&*__state)) } else { (no_self.clone(), no_self) };
    let numbered = |name: &str| (0..5).map(|n| format_ident!("__{name}{n}")).collect::<Vec<_>>();
    let (wanted, sources, values) = (numbered("wanted"), numbered("source"), numbered("value"));
    let chosen = wanted.iter().map(|wanted| source(wanted.to_token_stream(), function));
    let Returned { variable, value } = Returned::at(function);
    let body = quote! {
        use ::#Runtime::__private::{self, kinds::*};
        #(let #values = #sources.get(#this_later, #typed, &__context)?;)*
        let #variable = (__private::call(#function, (#(&*#values),*)),);
        let #variable = ((&__private::probe(&#value)).future_kind().future(#value).await,);
        let #variable = ((&&&__private::probe(&#value)).result_kind().unwrap(#value)?,);
        __private::#collect(#value)
    };
    let closure = asynchronous(parameters, body, in_block, function);
    let completed = completed.into_iter();
    quote! {
        let __item = {
            let (#(#wanted),*) = ::#Runtime::__private::#reveal(#function, #this_now);
            #(let #sources = #chosen;)*
            __item.__needs(&[#(#sources.need),*]).#key(#(#completed,)* #closure)
        };
    }
}

/// A closure that returns a future. If that is not `Send`, the error points at `place`.
fn asynchronous(
    parameters: TokenStream,
    body: TokenStream,
    has_state: bool,
    place: impl ToTokens,
) -> TokenStream {
    let share = has_state.then(|| quote!(let __state = ::std::sync::Arc::clone(&__state);));
    quote_spanned! {generated_at(place.span())=> {
        #share
        move |#parameters| {
            #share
            async move { #body }
        }
    }}
}

fn path(handler: &Handler, in_block: bool) -> TokenStream {
    let ident = &handler.signature.ident;
    if in_block { quote!(Self::#ident) } else { quote!(#ident) }
}

/// A variable that holds a function's result in a tuple of one. The expression for the value then
/// has a first and a last token, which lets errors about it underline the whole return type.
struct Returned {
    variable: syn::Ident,
    value: TokenStream,
}

impl Returned {
    fn of(handler: &Handler) -> Self {
        match &handler.signature.output {
            ReturnType::Type(_, ty) => Self::at(ty),
            ReturnType::Default => Self::at(&handler.signature.ident),
        }
    }

    fn at(place: impl ToTokens) -> Self {
        let (first, last) = ends(place);
        let variable = format_ident!("__returned", span = first);
        let mut field = Literal::u8_unsuffixed(0);
        field.set_span(last);
        Returned { value: quote_spanned!(last=> #variable.#field), variable }
    }
}
