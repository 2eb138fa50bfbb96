//! Reads the arguments of one call.

use std::borrow::Cow;

use super::expected::{form_of_text, got};
use super::problems::{Path, Problems, shorten};
use super::signature::{Position, Signature};
use super::walk::{Checked, Stop, Walk};
use super::{Arguments, Decoded, LEVELS, Parameter, UnknownKeys};
use crate::base::json::{Cursor, Malformed};
use crate::schema::graph::Kind;

const STRICT: Checked = Checked::Arguments(UnknownKeys::Refuse);

impl Signature {
    /// Reads well-formed arguments where they stand, in text whose syntax is not yet checked.
    /// After `None` the cursor is anywhere, and [`read`](Self::read) has the last word.
    pub(crate) fn read_in_place(&self, cursor: &mut Cursor<'_>) -> Option<Arguments> {
        if self.independent {
            return self.read_each(cursor);
        }
        let start = *cursor;
        if !self.contract.accepts(STRICT, cursor) {
            return None;
        }
        // Decoding checks the syntax of every value, unless a supplied schema lets one go untaken.
        if let Some(supplied) = &self.supplied {
            { start }.raw().ok().filter(|_| supplied.accepts_arguments(start))?;
        }
        self.decode(cursor.since(start), Problems::default()).ok()
    }

    /// Whether reading `json` is sure to take less time than handing it to another thread would.
    pub(crate) fn reads_quickly(&self, json: &str) -> bool {
        self.is_quick && json.len() <= 16 << 10
    }

    /// Reads valid JSON, converting what converts without loss. `null` stands for `{}`.
    pub(crate) fn read(&self, json: &str, unknown: UnknownKeys) -> Result<Arguments, Problems> {
        let json = match json.trim_ascii() {
            "null" => "{}",
            object if object.starts_with('{') => object,
            other => {
                return Err(Problems::of(format!(
                    "expected the arguments as an object, got {}",
                    got(other)
                )));
            }
        };
        if let Some(arguments) = self.read_in_place(&mut Cursor::new(json, LEVELS)) {
            return Ok(arguments);
        }
        let (json, problems) = self.rewrite(json, unknown)?;
        self.decode(&json, problems)
    }

    /// The text that [`read`](Self::read) would decode, unless it would refuse it first. Text that
    /// a type reads as one value has one spelling in it.
    pub(crate) fn convert(&self, json: &str, unknown: UnknownKeys) -> Option<String> {
        let (json, problems) = self.rewrite(json, unknown).ok()?;
        problems.into_result().ok().map(|()| self.contract.respell(&json).unwrap_or(json))
    }

    fn rewrite(&self, json: &str, unknown: UnknownKeys) -> Result<(String, Problems), Problems> {
        let converted =
            self.supplied.as_ref().map(|supplied| supplied.convert_arguments(json)).transpose()?;
        self.contract.rewrite(
            Checked::Arguments(unknown),
            converted.as_deref().unwrap_or(json),
            converted.is_some(),
        )
    }

    fn read_each(&self, cursor: &mut Cursor<'_>) -> Option<Arguments> {
        let graph = &self.contract.graph;
        let properties = &graph[graph.root].objects().next()?.properties;
        let mut walk = Walk::new(graph, STRICT, cursor.rest().len());
        let mut values: Vec<Option<Decoded>> = self.slots.iter().map(|_| None).collect();
        let read = cursor.object(|key, cursor| {
            let index = properties
                .iter()
                .position(|property| property.name == key)
                .ok_or(Stop::Mismatch)?;
            let (slot, property) = (&self.slots[index], &properties[index]);
            let fits = match slot.plain && cursor.levels_left() > 0 {
                true => graph[property.node].admits(Kind::of(cursor.peek())),
                false => walk.accepts(property.node, &mut { *cursor }),
            };
            if !fits || values[index].is_some() || walk.means_absent(property, cursor) {
                return Err(Stop::Mismatch);
            }
            values[index] = Some((slot.parameter.decode)(cursor)?);
            Ok(())
        });
        read.ok()?;
        for (value, slot) in values.iter_mut().zip(&self.slots).filter(|(value, _)| value.is_none())
        {
            *value = Some(slot.parameter.fallback()?);
        }
        Some(Arguments { names: self.names.clone(), values })
    }

    /// Decodes an object that has been walked, adding what the types themselves object to.
    fn decode(&self, json: &str, mut problems: Problems) -> Result<Arguments, Problems> {
        let texts =
            self.share_out(json).map_err(|malformed| Problems::of(malformed.to_string()))?;
        let mut values = Vec::with_capacity(texts.len());
        for (Position { parameter, .. }, text) in self.slots.iter().zip(texts) {
            let at =
                parameter.name.as_ref().map_or(Path::Root, |name| Path::Key(&Path::Root, name));
            if problems.count() > 0 && !self.is_sound(parameter, text.as_deref()) {
                continue;
            }
            let fallback = text.is_none().then(|| parameter.fallback()).flatten();
            let text = text.unwrap_or("{}".into());
            match fallback.map_or_else(|| (parameter.decode)(&mut Cursor::new(&text, LEVELS)), Ok) {
                Ok(value) => values.push(Some(value)),
                Err(error) => {
                    let column = failing_column(parameter, &text, &error);
                    let cause = shorten(&error.to_string(), 200);
                    locate(&text, column, &at, &mut |at, json| {
                        problems.add(at, || {
                            format!(
                                "{cause} (got {}){}",
                                got(json),
                                form_of_text(&self.contract.graph, at)
                            )
                        })
                    });
                }
            }
        }
        problems.into_result().map(|()| Arguments { names: self.names.clone(), values })
    }

    /// Whether one argument of a refused call passes the check, so that its type may have a say.
    fn is_sound(&self, parameter: &Parameter, json: Option<&str>) -> bool {
        let graph = &self.contract.graph;
        let property = parameter
            .name
            .as_ref()
            .and_then(|name| graph[graph.root].objects().next()?.property(name));
        property.zip(json).is_some_and(|(property, json)| {
            Walk::new(graph, STRICT, json.len())
                .accepts(property.node, &mut Cursor::new(json, LEVELS))
        })
    }

    /// The JSON that belongs to each slot, if any does.
    fn share_out<'a>(&self, json: &'a str) -> Result<Vec<Option<Cow<'a, str>>>, Malformed> {
        if matches!(&self.names[..], [None]) && self.supplied.is_none() {
            let empty = json[1..].trim_ascii_start().starts_with('}');
            return Ok(vec![(!empty).then_some(json.into())]);
        }
        let mut texts: Vec<Option<Cow<'a, str>>> = vec![None; self.slots.len()];
        Cursor::new(json, usize::MAX).object(|key, cursor| {
            let value = cursor.skip()?;
            let listed = self.slots.iter().position(|slot| slot.keys.iter().any(|own| *own == key));
            match listed.or_else(|| self.slots.iter().position(|slot| slot.open)) {
                Some(index) if self.names[index].is_some() => texts[index] = Some(value.into()),
                Some(index) => {
                    let object = texts[index].get_or_insert_default().to_mut();
                    let before = if object.pop().is_some() { "," } else { "{" };
                    object.extend([
                        before,
                        &serde_json::Value::from(key).to_string(),
                        ":",
                        value,
                        "}",
                    ]);
                }
                None => {}
            }
            Ok::<_, Malformed>(())
        })?;
        Ok(texts)
    }
}

/// How much of `json` serde had read when a type refused its value.
fn failing_column(parameter: &Parameter, json: &str, error: &Malformed) -> usize {
    let Malformed::Value(inner) = error else { return 0 };
    let column = if inner.line() == 1 { inner.column() } else { 0 };
    // serde_json may take a comma or a closing bracket more before it notes the position.
    let shorter = json.get(..column.saturating_sub(1)).unwrap_or_default();
    let again = (parameter.decode)(&mut Cursor::new(shorter, LEVELS)).err();
    if again.is_some_and(|again| again.to_string() == error.to_string()) {
        shorter.len()
    } else {
        column
    }
}

/// Finds the innermost value of `json` that serde was reading when it had got as far as `column`.
fn locate(json: &str, column: usize, at: &Path<'_>, found: &mut dyn FnMut(&Path<'_>, &str)) {
    let (mut inner, mut count) = (None, 0);
    let mut visit = |key: Option<Cow<'_, str>>, cursor: &mut Cursor<'_>| {
        let length = cursor.skip()?.len();
        let end = json.len() - cursor.rest().len();
        if (end - length + 1..=end).contains(&column) {
            inner = Some((key.map(Cow::into_owned), count, end - length..end));
        }
        count += 1;
        Ok::<_, Malformed>(())
    };
    let mut cursor = Cursor::new(json, usize::MAX);
    let read = match Kind::of(cursor.peek()) {
        Kind::Object => cursor.object(|key, cursor| visit(Some(key), cursor)),
        Kind::List => cursor.array(|cursor| visit(None, cursor)),
        _ => Ok(()),
    };
    match inner.filter(|_| read.is_ok()) {
        Some((key, index, span)) => {
            let at = key.as_deref().map_or(Path::Index(at, index), |key| Path::Key(at, key));
            locate(&json[span.clone()], column - span.start, &at, found);
        }
        None => found(at, json),
    }
}
