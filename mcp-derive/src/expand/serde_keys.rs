//! The keys of `#[serde(..)]` that schemars leaves out of a schema: aliases and custom serializers.

use crate::errors::Errors;
use crate::keys::text;
use crate::runtime::Runtime;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Fields, Meta, Token, Variant, parse_quote};

pub(super) fn describe(input: &mut DeriveInput, errors: &mut Errors) {
    // With these, the schema does not come from the fields.
    let is_converted =
        has(&input.attrs, "serde", &["into"]) && has(&input.attrs, "serde", &["from", "try_from"]);
    if is_converted || has_own_schema(&input.attrs) {
        return;
    }
    let variants = match &mut input.data {
        Data::Struct(data) => return fields(&mut data.fields, errors),
        Data::Enum(data) => &mut data.variants,
        Data::Union(_) => return,
    };
    let mut entries = Vec::new();
    for variant in variants {
        require_schema(&mut variant.attrs, errors);
        if !has_own_schema(&variant.attrs) {
            fields(&mut variant.fields, errors);
        }
        let (name, aliases) = (name(variant, &input.attrs), texts(&variant.attrs, "alias"));
        entries.extend((!aliases.is_empty()).then(|| quote!((#name, &[#(#aliases),*]))));
    }
    if !entries.is_empty() && !has(&input.attrs, "serde", &["untagged"]) {
        let tag = texts(&input.attrs, "tag").pop().map_or(quote!(None), |tag| quote!(Some(#tag)));
        let aliases = quote!(::#Runtime::__private::VariantAliases(::core::option::Option::#tag, &[#(#entries),*]));
        input.attrs.push(parse_quote!(#[schemars(transform = #aliases)]));
    }
}

fn fields(fields: &mut Fields, errors: &mut Errors) {
    for field in fields {
        require_schema(&mut field.attrs, errors);
        let aliases = texts(&field.attrs, "alias");
        if !aliases.is_empty() && field.ident.is_some() {
            field.attrs.push(parse_quote!(#[schemars(extend("x-mcp-aliases" = [#(#aliases),*]))]));
        }
    }
}

/// schemars would describe the Rust type, which is not what a custom serializer reads or writes.
fn require_schema(attrs: &mut Vec<Attribute>, errors: &mut Errors) {
    // `with` may also name a type, which schemars then describes.
    let names_a_type = texts(attrs, "with").iter().any(|path| {
        path.split("::").any(|segment| segment.trim_start().starts_with(char::is_uppercase))
    });
    let is_custom = |key: &Meta| is_one_of(key, &["with", "serialize_with", "deserialize_with"]);
    let Some(key) = keys(attrs, "serde").find(is_custom) else { return };
    if !names_a_type && !has_own_schema(attrs) {
        let message = "the schema cannot tell what JSON this function reads or writes; add \
            `#[schemars(with = \"..\")]` with a type that has the same JSON, such as `i64` for a \
            timestamp, or the field's own type if its JSON is unchanged";
        errors.at(key, message);
        // This keeps schemars from reporting the same mistake.
        attrs.push(parse_quote!(#[schemars(with = "()")]));
    }
}

fn has_own_schema(attrs: &[Attribute]) -> bool {
    let is_conditional = |attr: &Attribute| {
        attr.path().is_ident("cfg_attr") && attr.to_token_stream().to_string().contains("schemars")
    };
    has(attrs, "schemars", &["with", "schema_with", "skip"])
        || has(attrs, "serde", &["skip"])
        || attrs.iter().any(is_conditional)
}

/// The name under which serde reads a variant.
fn name(variant: &Variant, container: &[Attribute]) -> String {
    let ident = crate::model::published(&variant.ident);
    let words = |separator: &str| {
        let letters =
            ident.char_indices().map(|(index, letter)| match index > 0 && letter.is_uppercase() {
                true => format!("{separator}{letter}"),
                false => letter.into(),
            });
        letters.collect::<String>()
    };
    let by_rule = match texts(container, "rename_all").pop().as_deref() {
        Some("lowercase") => ident.to_ascii_lowercase(),
        Some("UPPERCASE") => ident.to_ascii_uppercase(),
        Some("camelCase") => ident
            .char_indices()
            .map(|(index, it)| if index == 0 { it.to_ascii_lowercase() } else { it })
            .collect(),
        Some("snake_case") => words("_").to_ascii_lowercase(),
        Some("SCREAMING_SNAKE_CASE") => words("_").to_ascii_uppercase(),
        Some("kebab-case") => words("-").to_ascii_lowercase().replace('_', "-"),
        Some("SCREAMING-KEBAB-CASE") => words("-").to_ascii_uppercase().replace('_', "-"),
        _ => ident.clone(),
    };
    texts(&variant.attrs, "rename").pop().unwrap_or(by_rule)
}

/// The values of `#[serde(key = "..")]` and of `#[serde(key(deserialize = ".."))]`.
fn texts(attrs: &[Attribute], key: &str) -> Vec<String> {
    let value = |meta: Meta| Some(text(&meta.require_name_value().ok()?.value)?.value());
    let for_reading = |meta: Meta| {
        let nested = inside(&meta).find(|it| it.path().is_ident("deserialize"));
        value(nested.unwrap_or(meta))
    };
    keys(attrs, "serde").filter(|meta| meta.path().is_ident(key)).filter_map(for_reading).collect()
}

fn has(attrs: &[Attribute], attribute: &str, names: &[&str]) -> bool {
    keys(attrs, attribute).any(|key| is_one_of(&key, names))
}

fn is_one_of(key: &Meta, names: &[&str]) -> bool {
    names.iter().any(|name| key.path().is_ident(name))
}

fn keys(attrs: &[Attribute], attribute: &str) -> impl Iterator<Item = Meta> {
    attrs
        .iter()
        .filter(move |attr| attr.path().is_ident(attribute))
        .flat_map(|attr| inside(&attr.meta))
}

/// The derives report a list that is malformed.
fn inside(meta: &Meta) -> impl Iterator<Item = Meta> + use<> {
    let list = meta.require_list();
    list.and_then(|it| it.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated))
        .into_iter()
        .flatten()
}
