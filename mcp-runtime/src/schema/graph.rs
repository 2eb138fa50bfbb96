//! A compiled schema. References and combinators are gone: every node is a list of forms, each of
//! one JSON type, and a value must take one of them.

use std::ops::Index;

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::compile::ANY_NODE;
use super::defaults::WITHHELD;
use super::number::Numbers;
use super::sure::Sure;
use crate::schema::arguments::{Fields, Trial};

/// A node's place in its graph.
pub(crate) type Id = usize;

/// The node that every value fits. It is not among a graph's own.
pub(crate) const ANY: Id = Id::MAX;

pub(crate) type Keywords = Map<String, Value>;

/// The keyword that lists the other names of a property.
pub(crate) const ALIASES: &str = "x-mcp-aliases";

/// The keyword that maps members of an `enum` to their other names.
pub(crate) const MEMBER_ALIASES: &str = "x-mcp-member-aliases";

/// Who wrote a schema, which decides how it is read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// schemars, for a type that serde will decode. Its objects take only the keys that they list.
    Derived,
    /// The server's author. It means what JSON Schema says that it means.
    Supplied,
}

pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub root: Id,
    pub origin: Origin,
    /// What the graph leaves out. With any of these, it accepts more than the schema does.
    pub unchecked: Vec<String>,
}

impl Graph {
    /// Whether there is a place in it that every value fits.
    pub(crate) fn has_any(&self) -> bool {
        self.nodes.iter().flat_map(|node| &node.forms).any(|form| match &form.rule {
            Rule::List(list) => list.prefix.iter().chain([&list.items]).any(|&id| self[id].any),
            Rule::Object(object) => {
                matches!(object.rest, Rest::Holds(id) if self[id].any)
                    || object.properties.iter().any(|property| self[property.node].any)
            }
            _ => false,
        })
    }
}

impl Index<Id> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, id: Id) -> &Node {
        if id == ANY { &ANY_NODE } else { &self.nodes[id] }
    }
}

#[derive(Default)]
pub(crate) struct Node {
    /// In the order in which serde tries them.
    pub forms: Box<[Form]>,
    /// Keywords that constrain nothing, such as `description` and `default`.
    pub notes: Keywords,
    /// Whether every value fits.
    pub any: bool,
    /// Whether serde finds the form by trying each in turn.
    pub untagged: bool,
    /// The name and node of the definition that this node only refers to, perhaps optionally.
    pub definition: Option<(String, Id)>,
    /// What several object forms agree on, to explain a value that takes none of them.
    pub outline: Option<Box<Object>>,
    /// The scalars that need no closer look.
    pub sure: Sure,
    /// Finds the keys of an object that serde would drop, where the schema cannot show them.
    pub trials: Vec<Trial>,
    /// Finds the aliases of a struct that also takes every other key, which serde does not list.
    pub fields: Option<Box<Fields>>,
}

impl Node {
    pub(crate) fn admits(&self, kind: Kind) -> bool {
        self.forms.iter().any(|form| form.kind == kind)
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.forms.iter().filter_map(Form::object)
    }

    /// The properties of the outline if there is one, or else of the first object.
    pub(crate) fn properties(&self) -> impl Iterator<Item = &Property> {
        let listing = self.outline.as_deref().or(self.objects().next());
        listing.into_iter().flat_map(|object| &object.properties)
    }

    /// The forms other than null, which hosts are not told about.
    pub(crate) fn advertised(&self) -> impl Iterator<Item = &Form> {
        self.forms.iter().filter(|form| form.kind != Kind::Null)
    }

    pub(crate) fn note(&self, keyword: &str) -> Option<&Value> {
        self.notes.get(keyword).filter(|value| !value.is_null())
    }

    pub(crate) fn has_default(&self) -> bool {
        self.notes.contains_key("default") || self.notes.contains_key(WITHHELD)
    }

    /// Whether sending null gives another value than sending nothing.
    pub(crate) fn null_is_not_default(&self) -> bool {
        self.admits(Kind::Null) && self.note("default").or(self.note(WITHHELD)).is_some()
    }

    /// The one string that fits, if this is the tag of an enum's variant.
    pub(crate) fn tag(&self) -> Option<&Choice> {
        match &self.forms[..] {
            [Form { kind: Kind::Text, choices, .. }] if choices.len() == 1 => choices.first(),
            _ => None,
        }
    }
}

/// The JSON types.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Null,
    Boolean,
    Number,
    Text,
    List,
    Object,
}

impl Kind {
    /// The type of the value that starts with `byte`.
    pub(crate) fn of(byte: Option<u8>) -> Self {
        match byte {
            Some(b'"') => Self::Text,
            Some(b'{') => Self::Object,
            Some(b'[') => Self::List,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'n') => Self::Null,
            _ => Self::Number,
        }
    }
}

pub(crate) struct Form {
    pub kind: Kind,
    pub rule: Rule,
    /// The only values that fit, unless there are none.
    pub choices: Vec<Choice>,
    /// What the variant's doc comment says.
    pub doc: Option<String>,
    /// Whether it came from a definition, as a struct does and a struct variant does not.
    pub named: bool,
    /// Its keywords that the graph does not check.
    pub unchecked: Keywords,
}

impl Form {
    /// Whether this is a scalar that asks nothing beyond its Rust type, so that serde enforces all
    /// of it. Every short cut past the walk rests on this.
    pub(crate) fn is_enforced_by_serde(&self) -> bool {
        self.choices.is_empty()
            && match &self.rule {
                Rule::None => true,
                Rule::Number(numbers) => numbers.plain && !numbers.has_fragile_digits(),
                Rule::Text(text) => !text.is_constrained(),
                Rule::List(_) | Rule::Object(_) => false,
            }
    }

    /// Whether this is a scalar that one look at its text can check.
    pub(crate) fn is_quick_to_check(&self) -> bool {
        self.choices.is_empty()
            && matches!(
                self.rule,
                Rule::None | Rule::Number(_) | Rule::Text(Text { pattern: None, .. })
            )
    }

    pub(crate) fn object(&self) -> Option<&Object> {
        match &self.rule {
            Rule::Object(object) => Some(object),
            _ => None,
        }
    }
}

pub(crate) enum Rule {
    None,
    Number(Numbers),
    Text(Text),
    List(List),
    Object(Object),
}

/// One member of an `enum`.
#[derive(Clone)]
pub(crate) struct Choice {
    pub value: Value,
    /// A string itself, or the canonical JSON of any other value.
    pub key: String,
    pub aliases: Vec<String>,
    pub title: Option<String>,
    pub doc: Option<String>,
}

impl Choice {
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.key == name || self.aliases.iter().any(|alias| alias == name)
    }
}

/// Limits on a length.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Count {
    pub min: Option<u64>,
    pub max: Option<u64>,
}

impl Count {
    pub(crate) fn is_limited(self) -> bool {
        self != Self::default()
    }

    pub(crate) fn allows(self, count: usize) -> bool {
        (self.min.unwrap_or(0)..=self.max.unwrap_or(u64::MAX)).contains(&(count as u64))
    }
}

#[derive(Default)]
pub(crate) struct Text {
    pub length: Count,
    pub pattern: Option<Regex>,
    pub format: Option<String>,
}

impl Text {
    pub(crate) fn is_constrained(&self) -> bool {
        self.length.is_limited() || self.pattern.is_some()
    }
}

pub(crate) struct List {
    /// The leading items, as in a tuple.
    pub prefix: Vec<Id>,
    pub items: Id,
    pub length: Count,
    pub unique: bool,
}

pub(crate) struct Object {
    pub properties: Vec<Property>,
    /// How many of the properties are required.
    pub required: usize,
    pub patterns: Vec<(Regex, Id)>,
    pub rest: Rest,
    /// A name that two fields of the type share.
    pub clash: Option<String>,
    /// Whether JSON spells each property's name as it is, with no escape.
    pub has_plain_keys: bool,
}

impl Object {
    pub(crate) fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.name == name)
    }

    /// The place of the property that has `key` as its name, or else as an alias.
    pub(crate) fn position(&self, key: &str) -> Option<usize> {
        let all = || self.properties.iter();
        let by_alias = || all().position(|it| it.aliases.iter().any(|alias| alias == key));
        all().position(|property| property.name == key).or_else(by_alias)
    }

    /// The property that a client means by `key`.
    pub(crate) fn called(&self, key: &str) -> Option<&Property> {
        self.position(key).map(|index| &self.properties[index])
    }

    /// What a key that is not a property may hold.
    pub(crate) fn other(&self, key: &str) -> Rest {
        let matching = self.patterns.iter().find(|(pattern, _)| pattern.is_match(key));
        matching.map_or(self.rest, |(_, id)| Rest::Holds(*id))
    }

    /// Whether it takes keys that are not properties.
    pub(crate) fn is_open(&self) -> bool {
        self.others().next().is_some()
    }

    /// The nodes of the values under keys that are not properties.
    pub(crate) fn others(&self) -> impl Iterator<Item = Id> {
        let rest = match self.rest {
            Rest::Holds(id) => Some(id),
            Rest::Unknown | Rest::Denied => None,
        };
        self.patterns.iter().map(|(_, id)| *id).chain(rest)
    }
}

#[derive(Clone)]
pub(crate) struct Property {
    pub name: String,
    /// Other names that are accepted, and not advertised.
    pub aliases: Vec<String>,
    pub node: Id,
    pub required: bool,
}

/// What becomes of keys that an object does not list.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rest {
    /// serde would drop them without a word.
    Unknown,
    /// The type or the schema forbids them.
    Denied,
    Holds(Id),
}
