//! A deserializer that leads serde down a path of keys, and stops it there to ask one question.
//! The answer comes back as the error.
//!
//! serde copies the content of tagged and untagged enums and of flattened fields before it reads
//! it, so no path leads inside those.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::hash::BuildHasher;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

type Names = &'static [&'static str];

/// [`ask`] for one type.
pub(super) type Ask = fn(Probe<'_>) -> Result<(), Answer>;

pub(super) fn ask<T: DeserializeOwned>(probe: Probe<'_>) -> Result<(), Answer> {
    probe.finish(T::deserialize(probe).map(drop))
}

/// A key that no type has as a field.
pub(super) const NO_FIELD: &str = "\0";

/// A number that is the same for the names of one field or variant of the type at `path`.
pub(super) fn identity(ask: Ask, path: &[String], name: &str) -> Option<u64> {
    match ask(Probe { path, question: Question::Identity(name) }) {
        Err(Answer::Identity(identity)) => Some(identity),
        _ => None,
    }
}

thread_local! {
    /// Counts the errors that serde makes. One that it discards leaves no other trace.
    static ERRORS: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    /// The keys and variants to enter. Options, lists and newtypes are entered without one.
    pub path: &'a [String],
    pub question: Question<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Question<'a> {
    Names,
    /// Which field or variant a name stands for.
    Identity(&'a str),
    /// How many errors serde discards as it reads an object with these members. The cell stays
    /// empty if the reading fails.
    Read(&'a [(&'a str, &'a str)], &'a Cell<Option<usize>>),
}

#[derive(Debug)]
pub(super) enum Answer {
    /// The names of the fields or the variants, each beside its aliases.
    Names(Names),
    Identity(u64),
    /// serde copies the value first, as it does for a struct that flattens a field.
    Copies {
        flattens: bool,
    },
    Nothing,
}

impl Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Answer {}

impl de::Error for Answer {
    fn custom<T: Display>(_: T) -> Self {
        ERRORS.set(ERRORS.get() + 1);
        Self::Nothing
    }
}

impl<'de> Probe<'de> {
    /// Gives serde the next key of the path, or else the name in question.
    fn key<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<K::Value, Answer> {
        match (self.path, self.question) {
            ([key, rest @ ..], _) => {
                self.path = rest;
                seed.deserialize(StrDeserializer::new(key))
            }
            ([], Question::Identity(name)) => {
                // serde's derive reads a name as an enum with one variant for each field.
                let field = seed.deserialize(StrDeserializer::new(name))?;
                let hasher = foldhash::fast::FixedState::default();
                Err(Answer::Identity(hasher.hash_one(std::mem::discriminant(&field))))
            }
            _ => Err(Answer::Nothing),
        }
    }

    /// Ends the probe once a value has been read, as its neighbours are not there to be read.
    fn finish<T>(self, read: Result<T, Answer>) -> Result<T, Answer> {
        read?;
        if let Question::Read(_, count) = self.question {
            count.set(Some(ERRORS.get()));
        }
        Err(Answer::Nothing)
    }

    fn enter(self, names: Names) -> Result<Self, Answer> {
        match (self.path, self.question) {
            ([], Question::Names) => Err(Answer::Names(names)),
            _ => Ok(self),
        }
    }

    fn copied<V: Visitor<'de>>(self, flattens: bool, visitor: V) -> Result<V::Value, Answer> {
        match (self.path, self.question) {
            ([], Question::Read(members, _)) => {
                ERRORS.set(0);
                visitor.visit_map(Members(members))
            }
            ([], Question::Names) => Err(Answer::Copies { flattens }),
            ([], Question::Identity(_)) => visitor.visit_map(self),
            _ if flattens => visitor.visit_map(self),
            _ => Err(Answer::Nothing),
        }
    }
}

/// Deserializer methods that ask nothing of the visitor, so that none of its code is compiled.
macro_rules! dead_ends {
    ($($method:ident($($extra:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $extra,)* _: V) -> Result<V::Value, Answer> {
            Err(Answer::Nothing)
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'de> {
    type Error = Answer;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Answer> {
        self.copied(false, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Answer> {
        self.copied(true, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Answer> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Answer> {
        visitor.visit_seq(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Answer> {
        visitor.visit_seq(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Answer> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Answer> {
        match (self.path, self.question) {
            ([], Question::Read(..)) => self.copied(false, visitor),
            _ => visitor.visit_map(self.enter(fields)?),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Answer> {
        visitor.visit_enum(self.enter(variants)?)
    }

    dead_ends! {
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_unit() deserialize_identifier() deserialize_ignored_any()
        deserialize_unit_struct(&str) deserialize_tuple_struct(&str, usize)
    }
}

impl<'de> de::SeqAccess<'de> for Probe<'de> {
    type Error = Answer;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Answer> {
        self.finish(seed.deserialize(*self)).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Probe<'de> {
    type Error = Answer;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Answer> {
        self.key(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Answer> {
        self.finish(seed.deserialize(*self))
    }
}

impl<'de> de::EnumAccess<'de> for Probe<'de> {
    type Error = Answer;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(
        mut self,
        seed: S,
    ) -> Result<(S::Value, Self), Answer> {
        Ok((self.key(seed)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'de> {
    type Error = Answer;

    fn unit_variant(self) -> Result<(), Answer> {
        Err(Answer::Nothing)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Answer> {
        seed.deserialize(self)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Answer> {
        self.deserialize_struct("", fields, visitor)
    }

    dead_ends!(tuple_variant(usize));
}

/// The members of a real object, whose values serde_json reads.
struct Members<'a>(&'a [(&'a str, &'a str)]);

impl<'de> de::MapAccess<'de> for Members<'de> {
    type Error = Answer;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Answer> {
        self.0.first().map(|(key, _)| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Answer> {
        let (_, json) = self.0.split_off_first().ok_or(Answer::Nothing)?;
        seed.deserialize(&mut serde_json::Deserializer::from_str(json)).or(Err(Answer::Nothing))
    }
}
