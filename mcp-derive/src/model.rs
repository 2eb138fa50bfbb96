//! What the user wrote, reduced to what matters. It keeps their tokens, for errors to point at.

use crate::keys::Settings;
use syn::{Attribute, Expr, Ident, LitStr, Path, Signature, Type, Visibility};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Tool,
    Resource,
    Prompt,
}

impl Kind {
    pub(crate) const ALL: &[Kind] = &[Kind::Tool, Kind::Resource, Kind::Prompt];

    /// The kind that an attribute such as `#[tool]` or `#[mcp_runtime::tool]` declares.
    pub(crate) fn of(attribute: &Path) -> Option<Kind> {
        let name = &attribute.segments.last()?.ident;
        Kind::ALL.iter().copied().find(|kind| name == kind.word())
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Kind::Tool => "tool",
            Kind::Resource => "resource",
            Kind::Prompt => "prompt",
        }
    }
}

/// A marked function or method.
pub(crate) struct Handler {
    pub(crate) kind: Kind,
    /// The `name` key if it is a literal, or else the function's name.
    pub(crate) name: LitStr,
    pub(crate) uri: Option<LitStr>,
    pub(crate) settings: Settings,
    pub(crate) docs: Vec<Expr>,
    /// The function's `#[allow]` attributes, which apply to its glue too.
    pub(crate) allowed: Vec<Attribute>,
    pub(crate) visibility: Visibility,
    pub(crate) signature: Signature,
    pub(crate) is_async: bool,
    pub(crate) receiver: Option<Receiver>,
    pub(crate) parameters: Vec<Parameter>,
    /// False if it is generic or unsafe, or has a receiver that cannot be shared.
    pub(crate) is_plain: bool,
}

impl Handler {
    /// False after a mistake that leaves no way to call the function.
    pub(crate) fn is_callable(&self) -> bool {
        self.is_plain
            && !self.parameters.iter().any(|parameter| matches!(parameter, Parameter::Invalid))
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Argument(argument) => Some(&**argument),
            _ => None,
        })
    }

    pub(crate) fn injected(&self) -> impl Iterator<Item = &Injected> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Injected(injected) => Some(&**injected),
            _ => None,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Receiver {
    /// `&self` or `self: &Arc<Self>`.
    Borrowed,
    /// `self: Arc<Self>`.
    Shared,
}

pub(crate) enum Parameter {
    Argument(Box<Argument>),
    Injected(Box<Injected>),
    /// Its mistake has been reported.
    Invalid,
}

/// A reference that the runtime supplies: the context, the caller, an `Inject` type or state.
pub(crate) struct Injected {
    /// None if the parameter is a pattern.
    pub(crate) ident: Option<Ident>,
    /// The type behind the reference.
    pub(crate) ty: Type,
}

/// A parameter whose value the client sends.
pub(crate) struct Argument {
    /// None if it is flattened.
    pub(crate) name: Option<LitStr>,
    /// The type that is decoded, such as `String` for `&str`.
    pub(crate) owned: Type,
    pub(crate) passing: Passing,
    pub(crate) docs: Vec<Expr>,
    pub(crate) settings: Settings,
}

/// How the decoded value reaches the function.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Passing {
    Moved,
    Borrowed,
    /// `Option<&str>` and the like.
    OptionBorrowed,
}

/// An identifier as clients see it: `r#type` is `type`.
pub(crate) fn published(ident: &Ident) -> String {
    syn::ext::IdentExt::unraw(ident).to_string()
}
