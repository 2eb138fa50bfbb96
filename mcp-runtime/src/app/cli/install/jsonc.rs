//! Edits JSON with comments and trailing commas by replacing spans of its text, so that removing
//! an entry gives back the very bytes that were there before it was added. jsonc-parser's `cst`
//! does not: it spreads a compact object over several lines, and leaves it so.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ParseResult};
use serde_json::{Value, json};

use crate::app::cli::Outcome;
use crate::base::json::object;
use crate::base::lists::sort_by_number;

fn parse(text: &str) -> Outcome<ParseResult<'_>> {
    // No host takes the parser's other liberties.
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    let parsed = jsonc_parser::parse_to_ast(text, &collect, &options);
    parsed.map_err(|error| format!("it is not valid JSON: {error}"))
}

pub(super) fn read(text: &str) -> Outcome<Value> {
    Ok(parse(text)?.value.map(Value::from).unwrap_or_default())
}

struct Source<'a> {
    text: &'a str,
    /// Comments included.
    tokens: Vec<TokenAndRange<'a>>,
    newline: &'a str,
    /// One level of indentation.
    step: &'a str,
}

/// An object, or a list whose items are known by their `id`.
struct Holder<'a> {
    span: Range<usize>,
    is_list: bool,
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    key: Option<&'a str>,
    span: Range<usize>,
    value: &'a ast::Value<'a>,
}

impl<'a> Holder<'a> {
    fn of(value: &'a ast::Value<'a>) -> Option<Self> {
        let property = |it: &'a ast::ObjectProp<'a>| Member {
            key: Some(it.name.as_str()),
            span: it.start()..it.end(),
            value: &it.value,
        };
        let item = |value: &'a ast::Value<'a>| Member {
            key: value.as_object().and_then(|it| it.get_string("id")).map(|id| &*id.value),
            span: value.start()..value.end(),
            value,
        };
        let (is_list, members) = match value {
            ast::Value::Object(object) => (false, object.properties.iter().map(property).collect()),
            ast::Value::Array(list) => (true, list.elements.iter().map(item).collect()),
            _ => return None,
        };
        Some(Self { span: value.start()..value.end(), is_list, members })
    }
}

/// Replacements that do not overlap.
type Edits = Vec<(Range<usize>, String)>;

/// Null removes the value.
pub(super) fn set(text: &str, keys: &[&str], value: &Value) -> Outcome<String> {
    let ParseResult { value: root, tokens, .. } = parse(text)?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let Some(root) = root.as_ref().and_then(Holder::of).filter(|root| !root.is_list) else {
        if root.is_some() {
            return Err("it does not hold settings by name".into());
        }
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
        return set(&format!("{text}{gap}{{}}{newline}"), keys, value);
    };
    let mut source = Source { text, tokens: tokens.unwrap_or_default(), newline, step: "  " };
    let first = root.members.first().map(|first| source.margin(first.span.start));
    source.step = first.filter(|margin| !margin.is_empty()).unwrap_or(source.step);
    let mut edits = source.edit(&root, keys, value)?;
    sort_by_number(&mut edits, |(span, _)| span.start);
    let mut text = text.to_owned();
    edits.into_iter().rev().for_each(|(span, replacement)| text.replace_range(span, &replacement));
    Ok(text)
}

impl<'a> Source<'a> {
    fn edit(&self, holder: &Holder<'_>, keys: &[&str], value: &Value) -> Outcome<Edits> {
        let [key, inner @ ..] = keys else { return Ok(Vec::new()) };
        let nested = inner.iter().rfold(value.clone(), |value, key| object! {key: value});
        let mut named = holder.members.iter().filter(|it| it.key == Some(key));
        let Some(Member { span, value: old, .. }) = named.next() else {
            return Ok(self.append(holder, key, &nested));
        };
        match Holder::of(old) {
            _ if named.next().is_some() => Err(format!("it has `{key}` twice; remove one")),
            Some(holder) if !inner.is_empty() => self.edit(&holder, inner, value),
            _ if value.is_null() => Ok(self.remove(holder, span.clone())),
            _ => {
                let margin = self.margin(span.start);
                Ok(vec![(old.start()..old.end(), self.render(&nested, Some(margin)))])
            }
        }
    }

    fn append(&self, holder: &Holder<'_>, key: &str, value: &Value) -> Edits {
        let label = if holder.is_list { String::new() } else { format!("{}: ", json!(key)) };
        let member = |margin: Option<&str>| format!("{label}{}", self.render(value, margin));
        let (newline, outer) = (self.newline, self.margin(holder.span.start));
        let Some(Member { span: last, .. }) = holder.members.last() else {
            let (inside, margin) = (holder.span.start + 1, format!("{outer}{}", self.step));
            let is_open = self.text[inside..holder.span.end].contains('\n');
            let close = if is_open { String::new() } else { format!("{newline}{outer}") };
            let member = member(Some(&margin));
            return vec![(inside..inside, format!("{newline}{margin}{member}{close}"))];
        };
        let end = last.end;
        if !self.text[holder.span.start..last.start].contains('\n') {
            return vec![(end..end, format!(", {}", member(None)))];
        }
        // The new line goes after the last member's comma, and after any comment on its line.
        let comma = self.comma_after(end);
        let mut at = comma.clone().map_or(end, |comma| comma.end);
        for token in &self.tokens[self.tokens.partition_point(|token| token.start() < at)..] {
            if !is_comment(token) || self.text[at..token.start()].contains('\n') {
                break;
            }
            at = token.end();
        }
        at = self.blank_until(at).unwrap_or(at);
        let margin = self.margin(last.start);
        let line = format!("{newline}{margin}{}", member(Some(margin)));
        match comma {
            Some(_) => vec![(at..at, format!("{line},"))],
            None => vec![(end..end, ",".into()), (at..at, line)],
        }
    }

    fn remove(&self, holder: &Holder<'_>, member: Range<usize>) -> Edits {
        let previous = holder.members.iter().rfind(|it| it.span.end <= member.start);
        let own_comma = self.comma_after(member.end);
        let end =
            own_comma.clone().filter(|it| it.start == member.end).map_or(member.end, |it| it.end);
        let comma = own_comma.or_else(|| self.comma_after(previous?.span.end));
        let before = self.text[..member.start].trim_end_matches([' ', '\t']);
        let line_above = before.strip_suffix("\r\n").or(before.strip_suffix('\n'));
        // What follows on the line must not be pulled up into a `//` comment.
        let above = self.tokens.iter().rfind(|token| token.end() <= member.start);
        let is_below_comment = above.is_some_and(|it| matches!(it.token, Token::CommentLine(_)));
        let may_join = self.blank_until(end).is_some() || !is_below_comment;
        let start = line_above.filter(|_| may_join).unwrap_or(before).len();
        let inside = holder.span.start + 1..holder.span.end - 1;
        let rest = [&self.text[inside.start..start], &self.text[end..inside.end]];
        if rest.iter().all(|text| text.trim().is_empty()) {
            return vec![(inside, String::new())];
        }
        let comma = comma.filter(|comma| !(start..end).contains(&comma.start));
        comma.into_iter().chain(Some(start..end)).map(|span| (span, String::new())).collect()
    }

    fn comma_after(&self, at: usize) -> Option<Range<usize>> {
        let next = self.tokens.iter().find(|token| token.start() >= at && !is_comment(token))?;
        (next.token == Token::Comma).then(|| next.start()..next.end())
    }

    /// Where the line ends, if it has only spaces from `at` on.
    fn blank_until(&self, at: usize) -> Option<usize> {
        let rest = self.text[at..].trim_start_matches([' ', '\t']);
        rest.starts_with(['\r', '\n']).then(|| self.text.len() - rest.len())
    }

    /// The indentation of the line that holds `at`.
    fn margin(&self, at: usize) -> &'a str {
        let line = self.text[..at].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// With no margin, it is all on one line.
    fn render(&self, value: &Value, margin: Option<&str>) -> String {
        match (value, margin) {
            (Value::Object(members), Some(margin)) => {
                let (newline, inner) = (self.newline, format!("{margin}{}", self.step));
                let line = |(key, value)| {
                    format!("{newline}{inner}{}: {}", json!(key), self.render(value, Some(&inner)))
                };
                let lines: Vec<_> = members.iter().map(line).collect();
                format!("{{{}{newline}{margin}}}", lines.join(","))
            }
            (Value::Array(items), _) => {
                format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
            }
            _ => value.to_string(),
        }
    }
}

fn is_comment(token: &TokenAndRange<'_>) -> bool {
    matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}
