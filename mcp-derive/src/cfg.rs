//! Settles the `#[cfg]` and `#[cfg_attr]` on methods and parameters, which reach a macro unevaluated.
//!
//! The compiler does evaluate those on the item itself. So a macro that meets conditions puts
//! each on the item as a question, and has itself called once more to read the answers.

use crate::runtime::Runtime;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::{Attribute, Meta, Token, punctuated::Punctuated};

const ANSWER: &str = "__mcp_cfg";

#[derive(Default)]
pub(crate) struct Conditions {
    answers: Vec<(String, bool)>,
    questions: Vec<TokenStream>,
}

impl Conditions {
    /// Removes the answers from an item's attributes.
    pub(crate) fn take(attrs: &mut Vec<Attribute>) -> Self {
        let answer = |input: ParseStream| {
            let holds = input.parse::<syn::LitBool>()?.value;
            Ok((input.parse::<syn::LitStr>()?.value(), holds))
        };
        let answers = attrs.extract_if(.., |attr| attr.path().is_ident(ANSWER));
        let answers = answers.filter_map(|attr| attr.parse_args_with(answer).ok()).collect();
        Conditions { answers, questions: Vec::new() }
    }

    /// Expands each `cfg_attr` and removes each `cfg`. False if their owner is compiled out.
    pub(crate) fn apply(&mut self, attrs: &mut Vec<Attribute>) -> bool {
        let mut present = true;
        for attr in std::mem::take(attrs) {
            match condition(&attr) {
                Some((predicate, _)) if attr.path().is_ident("cfg") => {
                    present &= self.holds(predicate)
                }
                Some((predicate, metas)) if self.holds(predicate.clone()) => {
                    let mut inner =
                        metas.into_iter().map(|meta| Attribute { meta, ..attr.clone() }).collect();
                    present &= self.apply(&mut inner);
                    attrs.append(&mut inner);
                }
                Some(_) => {}
                None => attrs.push(attr),
            }
        }
        present
    }

    fn holds(&mut self, predicate: TokenStream) -> bool {
        let text = predicate.to_string();
        if let Some((_, holds)) = self.answers.iter().find(|(known, _)| *known == text) {
            return *holds;
        }
        let answer = quote::format_ident!("{ANSWER}");
        self.questions.push(quote! {
            #[cfg_attr(#predicate, #answer(true #text))]
            #[cfg_attr(not(#predicate), #answer(false #text))]
        });
        true
    }

    /// The expansion that calls `this_macro` on `item` again, if any condition is still open.
    pub(crate) fn ask(&self, this_macro: impl ToTokens, item: &TokenStream) -> Option<TokenStream> {
        let questions = &self.questions;
        // Only a tool that does not evaluate the questions comes back with some still open.
        let asked =
            !self.answers.is_empty() || questions.is_empty() || item.to_string().contains(ANSWER);
        (!asked).then(|| quote!(#[::#Runtime::#this_macro] #(#questions)* #item))
    }
}

/// The predicate of a `cfg` or `cfg_attr`, and the attributes that follow it.
fn condition(attr: &Attribute) -> Option<(TokenStream, Punctuated<Meta, Token![,]>)> {
    if !attr.path().is_ident("cfg") && !attr.path().is_ident("cfg_attr") {
        return None;
    }
    let parts = |input: ParseStream| {
        let predicate = crate::keys::until_comma(input)?;
        input.parse::<Option<Token![,]>>()?;
        Ok((predicate, Punctuated::parse_terminated(input)?))
    };
    attr.parse_args_with(parts).ok()
}
