//! Multiplies out the `$ref`, `allOf`, `anyOf` and `oneOf` at the top of a schema, leaving a list
//! of alternatives that have none. Their subschemas wait for their own turn.

use std::borrow::Cow;
use std::iter::repeat_n;

use serde_json::Value;

use super::constraints::Constraints;
use super::graph::{Keywords, MEMBER_ALIASES, Origin};
use super::number::{Amount, key};
use super::order;
use crate::base::json::{object, one_or_many};
use crate::base::lists::Gather;

/// Each flattened enum multiplies the alternatives of its struct.
const MOST_ALTERNATIVES: usize = 4096;

/// Keywords that constrain a value and that only the `jsonschema` crate checks.
const UNCHECKED: [&str; 18] = [
    "$dynamicRef",
    "$recursiveRef",
    "additionalItems",
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "else",
    "if",
    "maxContains",
    "maxProperties",
    "minContains",
    "minProperties",
    "multipleOf",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
];

pub(super) const TYPES: [&str; 7] =
    ["string", "number", "boolean", "object", "array", "null", "integer"];

#[derive(Clone, Default)]
pub(super) struct Alternative<'s> {
    /// Well-formed constraints. `const` has become `enum`.
    pub keywords: Constraints<'s>,
    pub unchecked: Keywords,
    pub title: Option<String>,
    pub doc: Option<String>,
    pub named: bool,
}

#[derive(Default)]
pub(super) struct Expansion<'s> {
    pub alternatives: Vec<Alternative<'s>>,
    pub notes: Keywords,
    pub untagged: bool,
}

pub(super) struct Expander<'a> {
    pub document: &'a Value,
    pub origin: Origin,
    pub unchecked: Vec<String>,
    /// The references that are being expanded.
    pub open: Vec<String>,
}

impl<'a> Expander<'a> {
    pub(super) fn leave_unchecked(&mut self, what: String) {
        if !self.unchecked.contains(&what) {
            self.unchecked.push(what);
        }
    }

    pub(super) fn expand<'s>(&mut self, schema: &'s Value) -> Expansion<'s>
    where
        'a: 's,
    {
        let mut whole = Expansion::default();
        let Value::Object(keywords) = schema else {
            if !schema.is_boolean() {
                self.leave_unchecked(format!("`{schema}` in place of a schema"));
            }
            whole.alternatives.extend((schema != false).then(Alternative::default));
            return whole;
        };
        let (mut own, mut parts) = (Alternative::default(), Vec::new());
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(target)) => parts.push(self.follow(target)),
                ("allOf", Value::Array(all)) => {
                    parts.extend(all.iter().map(|part| self.expand(part)))
                }
                ("anyOf" | "oneOf", Value::Array(branches)) => {
                    parts.push(self.union(keyword, branches))
                }
                ("$defs" | "definitions" | "$schema", _) => {}
                ("$id", _) if schema == self.document => {}
                ("const", _) => self.constrain(
                    &mut own.keywords,
                    "enum",
                    Cow::Owned(vec![value.clone()].into()),
                ),
                ("unevaluatedProperties", _) if self.origin == Origin::Derived => {
                    self.constrain(&mut own.keywords, "additionalProperties", Cow::Borrowed(value));
                }
                _ => match self.checks(keyword, value) {
                    Some(true) => self.constrain(&mut own.keywords, keyword, Cow::Borrowed(value)),
                    Some(false) => {
                        self.leave_unchecked(format!("`{keyword}`"));
                        own.unchecked.insert(keyword.clone(), value.clone());
                    }
                    None => drop(whole.notes.insert(keyword.clone(), value.clone())),
                },
            }
        }
        whole.alternatives.push(own);
        for part in parts {
            if whole.alternatives.len() * part.alternatives.len() > MOST_ALTERNATIVES {
                self.leave_unchecked(format!(
                    "more than {MOST_ALTERNATIVES} combinations of variants"
                ));
                // The keys of the part that is left out must still get through.
                for alternative in &mut whole.alternatives {
                    alternative.keywords.set("additionalProperties", Cow::Owned(true.into()));
                }
                continue;
            }
            whole.alternatives = self.product(whole.alternatives, part.alternatives);
            whole.untagged |= part.untagged;
            // What a field says about itself wins over what its type says.
            for (keyword, value) in part.notes {
                whole.notes.entry(keyword).or_insert(value);
            }
        }
        whole
    }

    /// Whether the graph checks a keyword with this value, or `None` if it constrains nothing.
    fn checks(&self, keyword: &str, value: &Value) -> Option<bool> {
        let all =
            |test: fn(&Value) -> bool| value.as_array().is_some_and(|items| items.iter().all(test));
        Some(match keyword {
            "type" => one_or_many(value).iter().all(|name| TYPES.iter().any(|known| name == known)),
            "required" | order::KEYWORD => all(Value::is_string),
            "enum" | "prefixItems" => value.is_array(),
            "properties" | "patternProperties" | MEMBER_ALIASES => value.is_object(),
            "items" | "additionalProperties" => value.is_object() || value.is_boolean(),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
            "minLength" | "maxLength" | "minItems" | "maxItems" => value.is_u64(),
            "pattern" | "format" => value.is_string(),
            "uniqueItems" => value.is_boolean(),
            // How schemars spells a signed `NonZero`.
            "not" if self.origin == Origin::Derived => is_only(value, "const", 0),
            "$ref" | "$id" | "allOf" | "anyOf" | "oneOf" | "unevaluatedProperties" => false,
            _ if UNCHECKED.contains(&keyword) => false,
            _ => return None,
        })
    }

    fn follow(&mut self, target: &str) -> Expansion<'a> {
        let document = self.document;
        let pointer = target.strip_prefix('#').map(percent_encoding::percent_decode_str);
        let found = pointer.and_then(|pointer| document.pointer(&pointer.decode_utf8_lossy()));
        let Some(schema) = found.filter(|_| !self.open.iter().any(|open| open == target)) else {
            self.leave_unchecked(format!("the `$ref` to `{target}`"));
            return self.expand(&Value::Bool(true));
        };
        self.open.push(target.into());
        let mut expansion = self.expand(schema);
        self.open.pop();
        if let [only] = &mut expansion.alternatives[..] {
            only.named = true;
        }
        expansion
    }

    fn union<'s>(&mut self, keyword: &str, branches: &'s [Value]) -> Expansion<'s>
    where
        'a: 's,
    {
        // An `Option` is not a choice between variants: it is its content, or null.
        let optional =
            keyword == "anyOf" && branches.len() == 2 && is_only(&branches[1], "type", "null");
        let mut union =
            Expansion { untagged: keyword == "anyOf" && !optional, ..Expansion::default() };
        for branch in branches {
            let mut branch = self.expand(branch);
            let overlaps = |new| union.alternatives.iter().any(|old| !disjoint(old, new));
            if keyword == "oneOf"
                && self.origin == Origin::Supplied
                && branch.alternatives.iter().any(overlaps)
            {
                self.leave_unchecked("a `oneOf` whose branches may overlap".into());
            }
            if optional {
                union.notes.append(&mut branch.notes);
            }
            for alternative in &mut branch.alternatives {
                alternative.document(&branch.notes);
            }
            union.untagged |= branch.untagged;
            union.alternatives.append(&mut branch.alternatives);
        }
        union
    }

    /// Each of `first` with each of `second`. Usually there is one of each, and nothing is copied.
    fn product<'s>(
        &mut self,
        first: Vec<Alternative<'s>>,
        second: Vec<Alternative<'s>>,
    ) -> Vec<Alternative<'s>> {
        let (count, mut product) = (second.len(), Vec::new());
        for (second, a) in repeat_n(second, first.len()).zip(first) {
            product.extend(repeat_n(a, count).zip(second).map(|(a, b)| self.both(a, b)));
        }
        product
    }

    /// The alternative for values that fit both `a` and `b`.
    fn both<'s>(&mut self, a: Alternative<'s>, b: Alternative<'s>) -> Alternative<'s> {
        // These keywords depend on their neighbours, so their meaning shifts when neighbours join.
        let shifts = |a: &Alternative, b: &Alternative| {
            let has = |side: &Alternative, keyword| {
                side.keywords.get(keyword).is_some_and(|value| value != true)
            };
            (has(a, "additionalProperties")
                && (has(b, "properties") || has(b, "additionalProperties")))
                || (has(a, "prefixItems") && (has(b, "items") || has(b, "prefixItems")))
        };
        if self.origin == Origin::Supplied && (shifts(&a, &b) || shifts(&b, &a)) {
            self.leave_unchecked(
                "`additionalProperties` or `prefixItems` in schemas that are combined".into(),
            );
        }
        let mut both = a;
        if both.keywords.is_empty() {
            both.keywords = b.keywords;
        } else {
            for (keyword, value) in b.keywords.into_entries() {
                self.constrain(&mut both.keywords, keyword, value);
            }
        }
        both.unchecked.extend(b.unchecked);
        both.title = both.title.or(b.title);
        both.doc = both.doc.or(b.doc);
        both.named |= b.named;
        both
    }

    /// Adds a constraint, keeping the stricter if there is one like it already.
    fn constrain<'s>(
        &mut self,
        keywords: &mut Constraints<'s>,
        keyword: &'s str,
        new: Cow<'s, Value>,
    ) {
        let Some(old) = keywords.get_mut(keyword) else { return keywords.set(keyword, new) };
        match (keyword, old, &*new) {
            (_, old, new) if old == new => {}
            ("type", old, new) => {
                let shared = TYPES.iter().filter(|name| has_type(old, name) && has_type(new, name));
                *old = shared.copied().collect_vec().into();
            }
            ("enum", Value::Array(old), Value::Array(new)) => {
                old.retain(|a| new.iter().any(|b| equal(a, b)))
            }
            ("required", Value::Array(old), Value::Array(new)) => {
                old.retain(|name| !new.contains(name));
                old.extend(new.iter().cloned());
            }
            (order::KEYWORD, Value::Array(old), Value::Array(new)) => old.extend_from_slice(new),
            ("properties" | "patternProperties", Value::Object(old), Value::Object(new)) => {
                for (name, schema) in new {
                    let old = old.entry(name).or_insert_with(|| schema.clone());
                    if old != schema {
                        *old = object! {"allOf": [old, schema]};
                    }
                }
            }
            ("items", old, new) => *old = object! {"allOf": [old, new]},
            ("pattern", ..) => self.leave_unchecked("two patterns for one string".into()),
            (_, old, new) => {
                let amount = |value: &Value| Amount::parse(&value.to_string());
                let order = amount(new).zip(amount(old)).map(|(new, old)| new.compare(old));
                let replace = match keyword {
                    "minimum" | "exclusiveMinimum" | "minLength" | "minItems" => {
                        order.is_some_and(|order| order.is_gt())
                    }
                    "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" => {
                        order.is_some_and(|order| order.is_lt())
                    }
                    "prefixItems" => new.as_array().map(Vec::len) > old.as_array().map(Vec::len),
                    "additionalProperties" => *old == (self.origin == Origin::Supplied),
                    "uniqueItems" => new == true,
                    _ => false,
                };
                if replace {
                    *old = new.clone();
                }
            }
        }
    }
}

impl Alternative<'_> {
    pub(super) fn list(&self, keyword: &str) -> Option<&Vec<Value>> {
        self.keywords.get(keyword)?.as_array()
    }

    /// Whether values of the named type may fit.
    pub(super) fn allows(&self, name: &str) -> bool {
        self.keywords.get("type").is_none_or(|types| has_type(types, name))
    }

    /// Keeps a variant's documentation: on the key that selects it, where it survives the merging
    /// of variants at the root, or else on the variant itself.
    fn document(&mut self, notes: &Keywords) {
        let note = |keyword: &str| Some(notes.get(keyword)?.as_str()?.to_owned());
        self.title = self.title.take().or_else(|| note("title"));
        let Some(doc) = note("description").filter(|_| self.doc.is_none()) else { return };
        let listed =
            order::sorted(self.keywords.get("properties"), self.keywords.get(order::KEYWORD));
        let (alone, name) = (listed.len() == 1, listed.first().map(|(name, _)| name.to_string()));
        match name.and_then(|name| self.keywords.get_mut("properties")?[name].as_object_mut()) {
            Some(first)
                if (alone || first.contains_key("const")) && !first.contains_key("description") =>
            {
                first.insert("description".into(), doc.into());
            }
            _ => self.doc = Some(doc),
        }
    }
}

/// Whether `schema` has this keyword with this value, and no other.
pub(super) fn is_only<T>(schema: &Value, keyword: &str, value: T) -> bool
where
    Value: PartialEq<T>,
{
    schema.as_object().is_some_and(|keywords| keywords.len() == 1) && schema[keyword] == value
}

fn has_type(types: &Value, name: &str) -> bool {
    one_or_many(types)
        .iter()
        .any(|listed| listed == name || (name == "integer" && listed == "number"))
}

fn equal(a: &Value, b: &Value) -> bool {
    a.is_string() == b.is_string() && key(a) == key(b)
}

/// Whether it is plain that no value fits both: they differ in type, in members or in a tag.
fn disjoint(a: &Alternative, b: &Alternative) -> bool {
    let apart = |a: &[Value], b: &[Value]| !a.iter().any(|a| b.iter().any(|b| equal(a, b)));
    let tag = |side: &Alternative, name: &Value| {
        let schema = side.keywords.get("properties")?.get(name.as_str()?)?;
        schema
            .get("const")
            .map(|tag| vec![tag.clone()])
            .or_else(|| schema.get("enum")?.as_array().cloned())
    };
    let tags_differ = |name| tag(a, name).zip(tag(b, name)).is_some_and(|(a, b)| apart(&a, &b));
    let mut shared = TYPES.iter().filter(|name| a.allows(name) && b.allows(name));
    a.list("enum").zip(b.list("enum")).is_some_and(|(a, b)| apart(a, b))
        || shared.all(|name| {
            *name == "object" && a.list("required").into_iter().flatten().any(tags_differ)
        })
}
