//! Keys that read the state, as in `description = db.describe()` or `max = self.most`.

use super::call;
use crate::keys::Setting;
use crate::model::{Handler, Injected};
use crate::runtime::Runtime;
use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

/// These keys are needed before there is state, or name a function, which a parameter must not hide.
const READ_NO_STATE: [&str; 4] = ["name", "visible_to", "list", "complete"];

/// The parameters that a handler's keys read.
pub(super) struct Readers<'a> {
    parameters: Vec<&'a Injected>,
    reads_self: bool,
}

impl<'a> Readers<'a> {
    pub(super) fn of(handler: &'a Handler, in_block: bool) -> Self {
        let of_arguments = handler.arguments().flat_map(|argument| &argument.settings.given);
        let values: Vec<_> = (handler.settings.given.iter().chain(of_arguments))
            .filter(|setting| may_read(setting))
            .flat_map(|setting| &setting.values)
            .collect();
        let is_read = |name: &str| values.iter().any(|value| mentions(value, name, false));
        let parameters = handler
            .injected()
            .filter(|it| it.ident.as_ref().is_some_and(|ident| is_read(&ident.to_string())));
        Self { parameters: parameters.collect(), reads_self: in_block && is_read("self") }
    }

    pub(super) fn are_in(&self, value: impl ToTokens) -> bool {
        let idents = self.parameters.iter().filter_map(|it| it.ident.as_ref());
        let mut names = idents.map(Ident::to_string).chain(self.reads_self.then(|| "self".into()));
        names.any(|name| mentions(&value, &name, false))
    }

    /// The builder's `calls`, put off until the server has its state if they read any.
    pub(super) fn around(&self, calls: TokenStream) -> TokenStream {
        if self.parameters.is_empty() && !self.reads_self {
            return calls;
        }
        let mut reads = TokenStream::new();
        for (index, Injected { ident, ty }) in self.parameters.iter().enumerate() {
            let (held, read) = (format_ident!("__held{index}"), call::read_state(ty));
            reads.extend(quote!(let #held = #read?; let #ident = &*#held; let _ = #ident;));
        }
        let (share, calls) = match self.reads_self {
            true => {
                reads.extend(quote!(let __this = &*__state;));
                (quote!(let __state = ::std::sync::Arc::clone(__state);), without_self(calls))
            }
            false => (TokenStream::new(), calls),
        };
        quote!(.__later({
            #share
            move |__item, __server| {
                #reads
                ::#Runtime::Result::Ok(__item #calls)
            }
        }))
    }
}

pub(super) fn may_read(setting: &Setting) -> bool {
    !READ_NO_STATE.contains(&setting.key.name)
}

/// Whether the tokens use `name` as a variable, which a format string in a macro's brackets can too.
fn mentions(value: &impl ToTokens, name: &str, is_nested: bool) -> bool {
    let tokens: Vec<_> = value.to_token_stream().into_iter().collect();
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Ident(word) => word == name && is_variable(&tokens, at),
        TokenTree::Group(group) => mentions(&group.stream(), name, true),
        TokenTree::Literal(text) if is_nested => {
            let text = text.to_string().replace("{{", "");
            ['}', ':'].iter().any(|end| text.contains(&format!("{{{name}{end}")))
        }
        _ => false,
    })
}

/// False for a word that is a field, a method, a function or a part of a path.
fn is_variable(tokens: &[TokenTree], at: usize) -> bool {
    let is = |place: Option<usize>, mark: char| matches!(place.and_then(|place| tokens.get(place)), Some(TokenTree::Punct(it)) if it.as_char() == mark);
    let (before, after) = (|count| at.checked_sub(count), |count| Some(at + count));
    let is_member = is(before(1), '.') && !is(before(2), '.');
    let is_in_path =
        is(before(1), ':') && is(before(2), ':') || is(after(1), ':') && is(after(2), ':');
    let is_called = matches!(tokens.get(at + 1), Some(TokenTree::Group(group))
        if group.delimiter() == proc_macro2::Delimiter::Parenthesis);
    !(is_member || is_in_path || is_called)
}

/// The calls are not in a method, so `self` becomes `__this`.
fn without_self(calls: TokenStream) -> TokenStream {
    let tokens: Vec<_> = calls.into_iter().collect();
    let replaced = tokens.iter().enumerate().map(|(at, token)| match token {
        TokenTree::Ident(word) if word == "self" && is_variable(&tokens, at) => {
            Ident::new("__this", Span::call_site().located_at(word.span())).into()
        }
        TokenTree::Group(group) => {
            let mut new = Group::new(group.delimiter(), without_self(group.stream()));
            new.set_span(group.span());
            new.into()
        }
        _ => token.clone(),
    });
    replaced.collect()
}
