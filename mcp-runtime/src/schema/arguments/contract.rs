//! A schema that is enforced in full: by the walk, and by the `jsonschema` crate where it has
//! keywords that the walk does not check.

use serde_json::Value;

use super::problems::{Path, Problems};
use super::walk::{Checked, Stop, Walk};
use super::{LEVELS, UnknownKeys};
use crate::base::json::Cursor;
use crate::schema::graph::{Graph, Origin};

pub(super) struct Contract {
    pub graph: Graph,
    validator: Option<validator::Validator>,
}

impl Contract {
    pub(super) fn new(schema: &Value, origin: Origin) -> Result<Self, String> {
        if origin == Origin::Supplied && schema["type"] != "object" {
            return Err(r#"hosts refuse a supplied schema without `"type": "object"` at its root; add that"#.into());
        }
        let graph = Graph::new(schema, origin);
        let validator = match &graph.unchecked[..] {
            [] => None,
            unchecked => Some(validator::Validator::new(schema, &unchecked.join(", "))?),
        };
        Ok(Self { graph, validator })
    }

    /// Whether the walk alone enforces the schema.
    pub(super) fn is_walked(&self) -> bool {
        self.validator.is_none()
    }

    /// Whether the next value is right as it stands. Its syntax is not fully checked.
    pub(super) fn accepts(&self, subject: Checked, cursor: &mut Cursor<'_>) -> bool {
        let start = *cursor;
        let mut walk = Walk::new(&self.graph, subject, cursor.rest().len());
        let walked = walk.accepts(self.graph.root, cursor);
        if let Some(validator) = self.validator.as_ref().filter(|_| walked) {
            validator.check(cursor.since(start), &mut walk.problems);
        }
        walked && walk.problems.count() == 0
    }

    /// Gives UUIDs and the like their usual spelling, in arguments that have been converted.
    pub(super) fn respell(&self, json: &str) -> Option<String> {
        let mut walk =
            Walk::new(&self.graph, Checked::Arguments(UnknownKeys::Refuse), 2 * json.len());
        (walk.rewriting, walk.is_exact, walk.respells) = (true, true, true);
        walk.value(self.graph.root, &mut Cursor::new(json, LEVELS), &Path::Root).ok()?;
        Some(walk.out)
    }

    /// Converts valid JSON as far as it goes, and lists the problems that are left. Text that
    /// `is_exact` was written here, so no host has rounded its numbers.
    pub(super) fn rewrite(
        &self,
        subject: Checked,
        json: &str,
        is_exact: bool,
    ) -> Result<(String, Problems), Problems> {
        let mut walk = Walk::new(&self.graph, subject, 2 * json.len());
        let run = |walk: &mut Walk<'_>, json: &str| {
            walk.value(self.graph.root, &mut Cursor::new(json, LEVELS), &Path::Root)
                .map_err(explain)
        };
        (walk.rewriting, walk.is_exact) = (true, is_exact);
        run(&mut walk, json)?;
        let json = std::mem::take(&mut walk.out);
        if walk.problems.count() == 0 {
            // A conversion can change which untagged variant serde picks.
            (walk.rewriting, walk.is_exact) = (false, true);
            run(&mut walk, &json)?;
        }
        if let Some(validator) = self.validator.as_ref().filter(|_| walk.problems.count() == 0) {
            validator.check(&json, &mut walk.problems);
        }
        Ok((json, walk.problems))
    }
}

fn explain(stop: Stop) -> Problems {
    Problems::of(match stop {
        Stop::Mismatch => "the value fits none of the forms that the schema allows".into(),
        Stop::OutOfFuel => "the value nests look-alike variants too deeply to tell them apart; send a shallower one".into(),
        Stop::Malformed(malformed) => format!("the value cannot be read: {malformed}"),
    })
}

/// A schema that a server's author wrote.
pub(crate) struct Supplied(Contract);

impl Supplied {
    /// Fails if the schema cannot be enforced.
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        Contract::new(schema, Origin::Supplied).map(Self)
    }

    /// Checks a result, converting nothing.
    pub(crate) fn check(&self, json: &str) -> Result<(), Problems> {
        if self.0.accepts(Checked::Result, &mut Cursor::new(json, LEVELS)) {
            return Ok(());
        }
        self.0.rewrite(Checked::Result, json, true)?.1.into_result()
    }

    pub(super) fn graph(&self) -> &Graph {
        &self.0.graph
    }

    pub(super) fn accepts_arguments(&self, mut cursor: Cursor<'_>) -> bool {
        self.0.accepts(Checked::Arguments(UnknownKeys::Refuse), &mut cursor)
    }

    pub(crate) fn convert_arguments(&self, json: &str) -> Result<String, Problems> {
        let (json, problems) =
            self.0.rewrite(Checked::Arguments(UnknownKeys::Refuse), json, false)?;
        problems.into_result().map(|()| json)
    }
}

#[cfg(feature = "jsonschema")]
mod validator {
    use serde_json::Value;

    use crate::schema::arguments::problems::{Path, Problems, shorten};

    pub(super) struct Validator(jsonschema::Validator);

    impl Validator {
        pub(super) fn new(schema: &Value, unchecked: &str) -> Result<Self, String> {
            // Offline even when another crate turns on the fetching of references.
            let built = jsonschema::options().offline().build(schema);
            let remedy = "correct the schema, and copy whatever it refers to into its `$defs`";
            built.map(Self).map_err(|error| {
                format!("the schema has {unchecked} and is not valid: {error}; {remedy}")
            })
        }

        pub(super) fn check(&self, json: &str, problems: &mut Problems) {
            let value: Value = match serde_json::from_str(json) {
                Ok(value) => value,
                Err(error) => {
                    return problems.add(&Path::Root, || crate::base::json::cause(&error));
                }
            };
            for error in self.0.iter_errors(&value) {
                let pointer = error.instance_path().to_string();
                let text = || {
                    shorten(
                        &error.masked_with(shorten(&error.instance().to_string(), 60)).to_string(),
                        300,
                    )
                };
                follow(&value, pointer.split('/').skip(1), &Path::Root, &mut |at| {
                    problems.add(at, text)
                });
            }
        }
    }

    /// Turns the steps of a JSON pointer into a path.
    fn follow<'a>(
        value: &Value,
        mut steps: impl Iterator<Item = &'a str>,
        at: &Path<'_>,
        end: &mut dyn FnMut(&Path<'_>),
    ) {
        let Some(step) = steps.next() else { return end(at) };
        let key = step.replace("~1", "/").replace("~0", "~");
        match key.parse::<usize>() {
            Ok(index) if value.is_array() => {
                follow(&value[index], steps, &Path::Index(at, index), end)
            }
            _ => follow(&value[&key], steps, &Path::Key(at, &key), end),
        }
    }
}

#[cfg(not(feature = "jsonschema"))]
mod validator {
    use serde_json::Value;

    use crate::schema::arguments::problems::Problems;

    pub(super) enum Validator {}

    impl Validator {
        pub(super) fn new(_: &Value, unchecked: &str) -> Result<Self, String> {
            let remedy = "change the schema, or turn on the `jsonschema` feature of mcp-runtime";
            Err(format!("the schema has {unchecked}, which this build cannot enforce; {remedy}"))
        }

        pub(super) fn check(&self, _: &str, _: &mut Problems) {
            match *self {}
        }
    }
}
