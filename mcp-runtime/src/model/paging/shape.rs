//! What an output schema says about how far a value may be shortened.
//!
//! It is a guide, which errs on the side of keeping more. The shortened data is checked afterwards.

use serde_json::Value;

use crate::base::json::strings;
use crate::base::lists::Gather;

/// Every subschema that may apply to a value. With none, the value is free.
#[derive(Clone)]
pub(super) struct Shape<'a> {
    root: &'a Value,
    schemas: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    pub(super) const FREE: Shape<'static> = Shape { root: &Value::Null, schemas: Vec::new() };

    pub(super) fn of(root: &'a Value) -> Self {
        Self::gather(root, vec![root])
    }

    fn gather(root: &'a Value, mut waiting: Vec<&'a Value>) -> Self {
        let mut schemas: Vec<&Value> = Vec::new();
        while let Some(schema) = waiting.pop() {
            if schemas.iter().any(|seen| std::ptr::eq(*seen, schema)) {
                continue;
            }
            schemas.push(schema);
            let branches = ["allOf", "anyOf", "oneOf"].map(|keyword| schema[keyword].as_array());
            waiting.extend(branches.into_iter().flatten().flatten());
            let pointer = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
            waiting.extend(pointer.and_then(|pointer| root.pointer(pointer)));
        }
        Self { root, schemas }
    }

    pub(super) fn member(&self, name: &str) -> Self {
        self.inside(|schema| schema["properties"].get(name).or(schema.get("additionalProperties")))
    }

    pub(super) fn item(&self, index: usize) -> Self {
        self.inside(|schema| schema["prefixItems"].get(index).or(schema.get("items")))
    }

    fn inside(&self, pick: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        Self::gather(self.root, self.schemas.iter().copied().filter_map(pick).collect_vec())
    }

    pub(super) fn required(&self) -> Vec<&'a str> {
        self.schemas.iter().flat_map(|schema| strings(schema.get("required"))).collect_vec()
    }

    /// The highest value of a keyword such as `minItems`.
    pub(super) fn least(&self, keyword: &str) -> usize {
        let given = self.schemas.iter().filter_map(|schema| schema[keyword].as_u64());
        given.max().map_or(0, |least| least.try_into().unwrap_or(usize::MAX))
    }

    /// Whether a part of the value would be no value of its kind.
    pub(super) fn is_indivisible(&self) -> bool {
        let has = |keyword| self.schemas.iter().any(|schema| schema.get(keyword).is_some());
        ["const", "enum", "format"].into_iter().any(has)
    }
}
