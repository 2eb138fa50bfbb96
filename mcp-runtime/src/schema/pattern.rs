//! Patterns as they are published. Hosts compile them in JavaScript with the `u` flag, and lose
//! every tool if one fails. What is enforced is always the pattern that the author wrote.

use serde_json::Value;

use super::headers::{MAPS, NESTED};
use super::portable::explain;
use crate::base::json::object;
use crate::base::lists::Gather;

/// Unicode's general categories, which are the names for `\p{..}` that every engine knows.
const CATEGORIES: &str = "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po \
                          S Sm Sc Sk So Z Zs Zl Zp C Cc Cf Co Cn";

/// The schema with each of its patterns translated, or moved to the description.
pub(crate) fn portable(mut schema: Value) -> Value {
    make_portable(&mut schema);
    schema
}

/// Says whether any pattern was moved, so that the schema now accepts more.
fn make_portable(schema: &mut Value) -> bool {
    let Some(keywords) = schema.as_object_mut() else { return false };
    let (mut is_looser, mut moved) = (false, Vec::new());
    for (keyword, value) in keywords.iter_mut() {
        let mut is_lost = false;
        match (keyword.as_str(), &mut *value) {
            ("pattern", Value::String(pattern)) => match translate(pattern) {
                Some(translated) => *pattern = translated,
                None => is_lost = true,
            },
            (keyword, Value::Object(named)) if MAPS.contains(&keyword) => {
                named.values_mut().for_each(|inner| is_looser |= make_portable(inner));
                if keyword == "patternProperties" {
                    let entries =
                        named.iter().filter_map(|(key, it)| Some((translate(key)?, it.clone())));
                    is_lost = named.keys().any(|key| translate(key).is_none());
                    if !is_lost {
                        *named = entries.collect_map();
                    }
                }
            }
            (keyword, nested) if NESTED.contains(&keyword) => {
                let mut has_moved = false;
                match nested {
                    Value::Array(all) => {
                        all.iter_mut().for_each(|it| has_moved |= make_portable(it))
                    }
                    only => has_moved = make_portable(only),
                }
                // Under these, a schema that accepts more can make the whole accept less.
                is_lost = has_moved && ["not", "if", "oneOf"].contains(&keyword);
                is_looser |= has_moved;
            }
            _ => {}
        }
        moved.extend(is_lost.then(|| (keyword.clone(), value.take())));
    }
    for (keyword, value) in &moved {
        let frees_keys = keyword == "patternProperties";
        let closes = |own: &str| ["additionalProperties", "unevaluatedProperties"].contains(&own);
        if let Some(keywords) = schema.as_object_mut() {
            keywords.retain(|own, _| own != keyword && !(frees_keys && closes(own)));
        }
        let hint = match value.as_str() {
            Some(pattern) => format!("Must match {pattern}."),
            None => format!("Must also fit {}.", object! {keyword: value}),
        };
        explain(schema, &hint);
    }
    is_looser || !moved.is_empty()
}

/// The pattern in the syntax that JavaScript and Rust share, unless it has more than that can say,
/// such as a flag.
fn translate(pattern: &str) -> Option<String> {
    let mut translator = Translator { rest: pattern, out: String::new() };
    // For each open group, whether it can be repeated once it is closed.
    let (mut groups, mut can_repeat) = (Vec::new(), false);
    while let Some(c) = translator.next() {
        can_repeat = match c {
            '\\' => !matches!(translator.escape(false)?, Escaped::Position),
            '[' => translator.class().map(|()| true)?,
            '(' => translator.group().map(|can_repeat| groups.push(can_repeat)).map(|()| false)?,
            '*' | '+' | '?' | '{' if !can_repeat => return None,
            '*' | '+' | '?' | '{' => translator.repetition(c).map(|()| false)?,
            _ => {
                translator
                    .out
                    .extend(matches!(c, ']' | '}').then_some('\\').into_iter().chain([c]));
                if c == ')' { groups.pop()? } else { !matches!(c, '^' | '$' | '|') }
            }
        };
    }
    groups.is_empty().then_some(translator.out)
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
}

enum Escaped {
    Char(char),
    Class,
    Position,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.take(c.len_utf8()).map(|_| c)
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    /// What comes before `end`, which is passed too.
    fn until(&mut self, end: char) -> Option<&'a str> {
        let taken = self.take(self.rest.find(end)?);
        self.next().and(taken)
    }

    /// Copies `text` if it comes next.
    fn copy(&mut self, text: &str) -> bool {
        let found = self.rest.starts_with(text).then(|| self.take(text.len())).flatten();
        found.map(|text| self.out.push_str(text)).is_some()
    }

    /// After `(`. Says whether the group can be repeated, which a lookaround cannot.
    fn group(&mut self) -> Option<bool> {
        self.out.push('(');
        if ["?=", "?!", "?<=", "?<!"].into_iter().any(|opening| self.copy(opening)) {
            return Some(false);
        }
        // Engines spell a group's name differently, and it does not change what matches.
        if self.rest.starts_with("?<") || self.rest.starts_with("?P<") {
            return self.until('>').map(|_| true);
        }
        (self.copy("?:") || !self.rest.starts_with('?')).then_some(true)
    }

    fn repetition(&mut self, operator: char) -> Option<()> {
        self.out.push(operator);
        if operator == '{' {
            let counts = self.until('}').filter(|counts| !counts.contains('+'))?;
            let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
            let most = if most.is_empty() { u32::MAX } else { most.parse().ok()? };
            least.parse().ok().filter(|least: &u32| *least <= most)?;
            self.out.extend([counts, "}"]);
        }
        self.copy("?");
        Some(())
    }

    /// After `[`.
    fn class(&mut self) -> Option<()> {
        self.out.push('[');
        self.copy("^");
        loop {
            let first = self.class_item()?;
            if !self.rest.starts_with("-]") && self.copy("-") {
                match (first, self.class_item().filter(|_| !self.out.ends_with("--"))?) {
                    (Escaped::Char(first), Escaped::Char(last)) if first <= last => {}
                    _ => return None,
                }
            }
            if self.copy("]") {
                return Some(());
            }
        }
    }

    /// A bracket or a doubled operator means one thing to Rust and another to JavaScript.
    fn class_item(&mut self) -> Option<Escaped> {
        match self.next()? {
            '\\' => self.escape(true),
            '[' | ']' => None,
            c @ ('-' | '&' | '~') if self.rest.starts_with(c) => None,
            c => {
                self.out.push(c);
                Some(Escaped::Char(c))
            }
        }
    }

    /// After `\`.
    fn escape(&mut self, in_class: bool) -> Option<Escaped> {
        let c = self.next()?;
        let kept = format!("\\{c}");
        let (text, meaning) = match c {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => (kept, Escaped::Class),
            'b' | 'B' if !in_class => (kept, Escaped::Position),
            'A' if !in_class => ("^".into(), Escaped::Position),
            'z' if !in_class => ("$".into(), Escaped::Position),
            't' | 'n' | 'v' | 'f' | 'r' => {
                (kept, Escaped::Char((9 + "tnvfr".find(c)? as u8).into()))
            }
            'p' | 'P' => {
                let name = self.until('}')?.strip_prefix('{')?;
                CATEGORIES.split(' ').find(|known| *known == name)?;
                (format!("\\{c}{{{name}}}"), Escaped::Class)
            }
            'x' | 'u' => {
                let is_braced = self.rest.starts_with('{');
                let digits = match is_braced {
                    true => &self.until('}')?[1..],
                    false => self.take(if c == 'x' { 2 } else { 4 })?,
                };
                let code =
                    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.contains('+'))?;
                let text = if is_braced { format!("\\u{{{digits}}}") } else { kept + digits };
                (text, Escaped::Char(char::from_u32(code)?))
            }
            _ if "^$\\.*+?()[]{}|/".contains(c) || (in_class && c == '-') => {
                (kept, Escaped::Char(c))
            }
            '&' | '~' if in_class => (format!("\\x{:x}", c as u8), Escaped::Char(c)),
            // JavaScript refuses an escape that is not needed. To Rust, `\<` and `\>` are positions.
            _ if c.is_ascii() && !c.is_ascii_alphanumeric() && !"<>".contains(c) => {
                (c.into(), Escaped::Char(c))
            }
            _ => return None,
        };
        self.out.push_str(&text);
        Some(meaning)
    }
}
