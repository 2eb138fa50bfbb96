//! Writes results as JSON. serde_json writes NaN and infinity as `null`, which would pass for an
//! answer, so output that holds a `null` is searched for them.

use std::fmt;

use serde::ser::{self, Serialize, Serializer};

/// Compact JSON with no control characters, and so on one line.
pub(crate) fn to_json<T: Serialize + ?Sized>(value: &T) -> Result<String, String> {
    let json = serde_json::to_string(value).map_err(|error| error.to_string())?;
    // A `Value` cannot hold such a number.
    if typeid::of::<T>() != typeid::of::<serde_json::Value>() && json.contains("null") {
        value.serialize(Search::default()).map_err(|found| found.to_string())?;
    }
    Ok(one_line(json))
}

/// A `RawValue` keeps its line breaks and tabs, which in JSON can only be white space.
fn one_line(json: String) -> String {
    match memchr::memchr3(b'\n', b'\r', b'\t', json.as_bytes()) {
        Some(_) => json.replace(['\n', '\r', '\t'], " "),
        None => json,
    }
}

#[derive(Debug)]
struct Found {
    what: String,
    path: String,
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.trim_start_matches('.') {
            "" => write!(f, "the value is {}", self.what),
            path => write!(f, "`{path}` is {}", self.what),
        }
    }
}

impl std::error::Error for Found {}

impl ser::Error for Found {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { what: format!("not serializable: {message}"), path: String::new() }
    }
}

type Outcome = Result<(), Found>;

fn under(outcome: Outcome, step: fmt::Arguments<'_>) -> Outcome {
    outcome.map_err(|found| Found { path: format!("{step}{}", found.path), ..found })
}

/// A serializer that writes nothing, and fails at the first number that JSON cannot hold.
#[derive(Default)]
struct Search {
    index: usize,
}

macro_rules! accept {
    ($outcome:ty, $value:expr; $($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Result<$outcome, Found> {
            Ok($value)
        }
    )*};
}

impl Serializer for Search {
    type Ok = ();
    type Error = Found;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    accept! { (), ();
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_none() serialize_unit() serialize_unit_struct(&'static str)
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    accept! { Self, Self::default();
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_struct(&'static str, usize) serialize_tuple_struct(&'static str, usize)
        serialize_tuple_variant(&'static str, u32, &'static str, usize)
        serialize_struct_variant(&'static str, u32, &'static str, usize)
    }

    fn serialize_f32(self, number: f32) -> Outcome {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Outcome {
        if number.is_finite() {
            return Ok(());
        }
        let name = if number.is_nan() { "NaN" } else { "infinite" };
        Err(Found { what: format!("{name}, which JSON cannot hold"), path: String::new() })
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        value: &T,
    ) -> Outcome {
        value.serialize(self)
    }

    fn collect_str<T: fmt::Display + ?Sized>(self, _: &T) -> Outcome {
        Ok(())
    }
}

macro_rules! compound {
    ($($trait:ident { $($methods:tt)* })*) => {$(
        impl ser::$trait for Search {
            type Ok = ();
            type Error = Found;

            $($methods)*

            fn end(self) -> Outcome {
                Ok(())
            }
        }
    )*};
}

macro_rules! item {
    ($method:ident) => {
        fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
            self.index += 1;
            under(value.serialize(Self::default()), format_args!("[{}]", self.index - 1))
        }
    };
}

macro_rules! field {
    () => {
        fn serialize_field<T: Serialize + ?Sized>(
            &mut self,
            name: &'static str,
            value: &T,
        ) -> Outcome {
            under(value.serialize(Self::default()), format_args!(".{name}"))
        }
    };
}

compound! {
    SerializeSeq { item!(serialize_element); }
    SerializeTuple { item!(serialize_element); }
    SerializeTupleStruct { item!(serialize_field); }
    SerializeTupleVariant { item!(serialize_field); }
    SerializeStruct { field!(); }
    SerializeStructVariant { field!(); }
    SerializeMap {
        item!(serialize_value);

        fn serialize_key<T: Serialize + ?Sized>(&mut self, _: &T) -> Outcome {
            Ok(())
        }

        fn serialize_entry<K: Serialize + ?Sized, V: Serialize + ?Sized>(&mut self, key: &K, value: &V) -> Outcome {
            value.serialize(Self::default()).or_else(|found| {
                let key = serde_json::to_string(key).unwrap_or_default();
                under(Err(found), format_args!(".{}", key.trim_matches('"')))
            })
        }
    }
}
