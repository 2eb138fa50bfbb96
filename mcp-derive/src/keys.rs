//! The keys of every attribute, and their parser.
//!
//! A key lowers to the builder method of the same name, so a new one is usually one more row.

use crate::errors::{Errors, nearest};
use crate::model::Kind::{self, Prompt, Resource, Tool};
use crate::runtime::Runtime;
use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Lit, LitStr, Token, parse_quote_spanned};

pub(crate) struct Key {
    pub(crate) name: &'static str,
    pub(crate) form: Form,
    kinds: &'static [Kind],
    /// What follows the name in a correct use.
    example: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// `key`, or `key = false`.
    Flag,
    /// `key` alone.
    Word,
    /// `key = expression`, where a literal must be a string.
    Text,
    /// Like `Text`, any number of times.
    Texts,
    /// `key = "literal"`.
    Literal,
    /// `key = expression`, where a literal must be a number.
    Number,
    /// `key = expression`, where no literal fits.
    Object,
    /// `key = expression`.
    Any,
    /// `key("name" = JSON, ..)`.
    Pairs,
    /// `key(expression, ..)`, with at least one.
    List,
}

const fn key(name: &'static str, form: Form, kinds: &'static [Kind], example: &'static str) -> Key {
    Key { name, form, kinds, example }
}

/// The keys of `#[tool]`, `#[resource]` and `#[prompt]`.
#[rustfmt::skip]
pub(crate) const HANDLER: &[Key] = &[
    key("name",           Form::Text,   Kind::ALL,   r#" = "search_notes""#),
    key("title",          Form::Text,   Kind::ALL,   r#" = "Search notes""#),
    key("description",    Form::Text,   Kind::ALL,   r#" = "Find notes.""#),
    key("icon",           Form::Texts,  Kind::ALL,   r#" = "https://example.com/icon.png""#),
    key("meta",           Form::Pairs,  Kind::ALL,   r#"("example.com/cost" = 3)"#),
    key("scopes",         Form::List,   Kind::ALL,   r#"("notes:write")"#),
    key("visible_to",     Form::Object, Kind::ALL,   " = is_admin"),
    key("timeout",        Form::Object, Kind::ALL,   " = Duration::from_secs(30)"),
    key("toolset",        Form::Text,   &[Tool],     r#" = "issues""#),
    key("read_only",      Form::Flag,   &[Tool],     ""),
    key("destructive",    Form::Flag,   &[Tool],     ""),
    key("idempotent",     Form::Flag,   &[Tool],     ""),
    key("open_world",     Form::Flag,   &[Tool],     ""),
    key("input_schema",   Form::Object, &[Tool],     r#" = json!({"type": "object"})"#),
    key("output_schema",  Form::Object, &[Tool],     r#" = json!({"type": "object"})"#),
    key("keep_refs",      Form::Word,   &[Tool],     ""),
    key("paged",          Form::Flag,   &[Tool],     ""),
    key("ui",             Form::Text,   &[Tool],     r#" = "ui://notes/board""#),
    key("task",           Form::Word,   &[Tool],     ""),
    key("task_required",  Form::Word,   &[Tool],     ""),
    key("task_deferred",  Form::Word,   &[Tool],     ""),
    key("mime_type",      Form::Text,   &[Resource], r#" = "text/markdown""#),
    key("cache",          Form::Object, &[Resource], " = Cache::private(Duration::from_secs(60))"),
    key("list",           Form::Object, &[Resource], " = Self::all_notes"),
    key("allow_any_path", Form::Word,   &[Resource], ""),
];

/// The keys of `#[arg]`.
#[rustfmt::skip]
pub(crate) const ARGUMENT: &[Key] = &[
    key("name",        Form::Literal, Kind::ALL,           r#" = "dryRun""#),
    key("alias",       Form::Texts,   Kind::ALL,           r#" = "q""#),
    key("description", Form::Text,    Kind::ALL,           r#" = "What to look for.""#),
    key("default",     Form::Any,     Kind::ALL,           " = 20"),
    key("min",         Form::Number,  Kind::ALL,           " = 1"),
    key("max",         Form::Number,  Kind::ALL,           " = 100"),
    key("min_length",  Form::Number,  Kind::ALL,           " = 1"),
    key("max_length",  Form::Number,  Kind::ALL,           " = 80"),
    key("pattern",     Form::Text,    Kind::ALL,           r#" = "^[a-z]+$""#),
    key("min_items",   Form::Number,  Kind::ALL,           " = 1"),
    key("max_items",   Form::Number,  Kind::ALL,           " = 10"),
    key("header",      Form::Text,    &[Tool],             r#" = "Region""#),
    key("flatten",     Form::Word,    Kind::ALL,           ""),
    key("complete",    Form::Object,  &[Resource, Prompt], " = Self::ids"),
];

/// One use of a key.
pub(crate) struct Setting {
    pub(crate) key: &'static Key,
    pub(crate) ident: Ident,
    /// The arguments of the builder method.
    pub(crate) values: Vec<Expr>,
}

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) given: Vec<Setting>,
    /// Some key was refused, so one that seems to be missing may have been meant.
    pub(crate) incomplete: bool,
}

impl Settings {
    pub(crate) fn get(&self, name: &str) -> Option<&Setting> {
        self.given.iter().find(|setting| setting.key.name == name)
    }

    pub(crate) fn value(&self, name: &str) -> Option<&Expr> {
        self.get(name)?.values.first()
    }

    pub(crate) fn text(&self, name: &str) -> Option<LitStr> {
        text(self.value(name)?).cloned()
    }

    /// Adds the keys in `tokens`, and reports and skips those that are wrong.
    pub(crate) fn parse(
        &mut self,
        tokens: TokenStream,
        table: &'static [Key],
        kind: Kind,
        errors: &mut Errors,
    ) {
        let before = errors.count();
        let all = |input: ParseStream| {
            while !input.is_empty() {
                if errors.ok(self.parse_one(input, table, kind)).is_none() {
                    until_comma(input)?;
                }
                input.parse::<Option<Token![,]>>()?;
            }
            Ok(())
        };
        let result = all.parse2(tokens);
        errors.ok(result);
        self.incomplete |= errors.count() > before;
    }

    fn parse_one(
        &mut self,
        input: ParseStream,
        table: &'static [Key],
        kind: Kind,
    ) -> syn::Result<()> {
        if !input.peek(Ident::peek_any) {
            let Key { name, example, .. } = &table[0];
            return Err(input.error(format!("expected a key, as in `{name}{example}`")));
        }
        let ident = Ident::parse_any(input)?;
        let refuse = |message| syn::Error::new(ident.span(), message);
        let key = find(&ident.to_string(), table, kind).map_err(refuse)?;
        let Key { name, example, form, .. } = key;
        if !matches!(form, Form::Texts | Form::Pairs) && self.get(name).is_some() {
            return Err(refuse(format!("`{name}` is given twice; remove one")));
        }
        let usage = match form {
            Form::Flag => format!("write this key as `{name}` or `{name} = false`"),
            _ => format!("write this key as `{name}{example}`"),
        };
        let calls =
            values(input, *form, &ident).map_err(|error| syn::Error::new(error.span(), usage))?;
        for values in calls {
            self.given.push(Setting { key, ident: ident.clone(), values });
        }
        if !at_comma(input) {
            return Err(input.error("expected `,` between keys"));
        }
        Ok(())
    }
}

fn find(word: &str, table: &'static [Key], kind: Kind) -> Result<&'static Key, String> {
    let valid = table.iter().filter(|key| key.kinds.contains(&kind)).map(|key| key.name);
    match table.iter().find(|key| key.name == word) {
        Some(key) if key.kinds.contains(&kind) => Ok(key),
        Some(key) => {
            let kinds: Vec<_> = key.kinds.iter().map(|kind| format!("{}s", kind.word())).collect();
            let (kinds, kind) = (kinds.join(" and "), kind.word());
            Err(format!("`{word}` is for {kinds}, and this is a {kind}; remove it"))
        }
        None => Err(match nearest(word, valid.clone()) {
            Some(name) => format!("unknown key `{word}`; did you mean `{name}`?"),
            None => format!(
                "unknown key `{word}`; the keys are {}",
                valid.collect::<Vec<_>>().join(", ")
            ),
        }),
    }
}

/// The arguments of each builder call that a key stands for. Errors carry only a place.
fn values(input: ParseStream, form: Form, key: &Ident) -> syn::Result<Vec<Vec<Expr>>> {
    let misused = || syn::Error::new(key.span(), "");
    match form {
        Form::Word if at_comma(input) => return Ok(vec![vec![]]),
        Form::Flag if at_comma(input) => {
            return Ok(vec![vec![parse_quote_spanned!(key.span()=> true)]]);
        }
        Form::Word => return Err(misused()),
        Form::Pairs => {
            let Ok(TokenTree::Group(list)) = input.fork().parse() else { return Err(misused()) };
            input.parse::<TokenTree>()?;
            let pairs = |input: ParseStream| input.parse_terminated(pair, Token![,]);
            return Ok(pairs.parse2(list.stream())?.into_iter().collect());
        }
        Form::List => {
            let Ok(TokenTree::Group(list)) = input.fork().parse() else { return Err(misused()) };
            input.parse::<TokenTree>()?;
            let items = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(list.stream())?;
            let array = parse_quote_spanned!(list.span()=> [#items]);
            return if items.is_empty() { Err(misused()) } else { Ok(vec![vec![array]]) };
        }
        _ => {}
    }
    input.parse::<Token![=]>().map_err(|_| misused())?;
    let value: Expr = input.parse().map_err(|_| misused())?;
    match (form, literal(&value)) {
        (Form::Any, _)
        | (Form::Flag, Some(Lit::Bool(_)))
        | (Form::Text | Form::Texts | Form::Literal, Some(Lit::Str(_)))
        | (Form::Number, Some(Lit::Int(_) | Lit::Float(_))) => Ok(vec![vec![value]]),
        (_, None) if form != Form::Literal => Ok(vec![vec![value]]),
        _ => Err(syn::Error::new_spanned(value, "")),
    }
}

fn pair(input: ParseStream) -> syn::Result<Vec<Expr>> {
    let name = match input.peek(LitStr) {
        true => Expr::Lit(input.parse()?),
        false => Expr::Path(input.parse()?),
    };
    let equals = input.parse::<Token![=]>()?;
    let json = until_comma(input)?;
    if json.is_empty() {
        return Err(syn::Error::new(equals.span, ""));
    }
    Ok(vec![name, syn::parse_quote!(::#Runtime::serde_json::json!(#json))])
}

fn at_comma(input: ParseStream) -> bool {
    input.is_empty() || input.peek(Token![,])
}

pub(crate) fn until_comma(input: ParseStream) -> syn::Result<TokenStream> {
    std::iter::from_fn(|| (!at_comma(input)).then(|| input.parse::<TokenTree>())).collect()
}

/// Looks through the invisible group around an expression that `macro_rules!` passed on.
pub(crate) fn ungrouped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => ungrouped(&group.expr),
        _ => expr,
    }
}

fn literal(expr: &Expr) -> Option<&Lit> {
    match ungrouped(expr) {
        Expr::Lit(literal) => Some(&literal.lit),
        _ => None,
    }
}

pub(crate) fn text(expr: &Expr) -> Option<&LitStr> {
    match literal(expr)? {
        Lit::Str(text) => Some(text),
        _ => None,
    }
}

/// The literal in `5` or `-5`, and its sign.
pub(crate) fn signed_literal(expr: &Expr) -> Option<(f64, &Lit)> {
    match ungrouped(expr) {
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
            Some((-1.0, literal(expr)?))
        }
        other => Some((1.0, literal(other)?)),
    }
}
