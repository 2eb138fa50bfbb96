//! Turns what is written in attributes into what the builder takes.

use std::num::NonZero;

use serde::Serialize;
use serde_json::Value;

use crate::base::lists::Gather;
use crate::schema::graph::{ALIASES, MEMBER_ALIASES};
use crate::{Arg, Argument};

/// Joins runs of doc comments and included files.
pub fn description(pieces: &[&str]) -> String {
    let lines = pieces.iter().flat_map(|piece| piece.trim_start_matches('\u{feff}').split('\n'));
    lines.map(str::trim_end).join("\n").trim().to_owned()
}

/// An unmet bound is reported at `T` here, where `Arg::<T>::new` would report it at the whole path.
pub fn arg<T: Argument>(name: &str) -> Arg<T> {
    Arg::new(name)
}

pub fn flattened<T: Argument>() -> Arg<T> {
    Arg::flatten()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument",
    label = "for the request's context, write `&Context`",
    note = "if this is a type of your own for clients to send, put `#[data]` on it"
)]
pub trait ArgumentNamedContext: Argument {}

#[diagnostic::do_not_recommend]
impl<T: Argument> ArgumentNamedContext for T {}

pub fn arg_named_context<T: ArgumentNamedContext>(name: &str) -> Arg<T> {
    Arg::new(name)
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument with a default",
    label = "clients cannot send this type, or its default cannot be shown to them",
    note = "put `#[data]` on your own type, or derive `Serialize`, `Deserialize` and `JsonSchema` for it"
)]
pub trait ArgumentWithDefault: Argument + Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Argument + Serialize> ArgumentWithDefault for T {}

pub fn arg_with_default<T: ArgumentWithDefault>(name: &str, default: T) -> Arg<T> {
    Arg::new(name).default(default)
}

pub fn arg_with_computed<T: Argument>(name: &str, compute: fn() -> T) -> Arg<T> {
    Arg::new(name).default_with(compute)
}

#[diagnostic::on_unimplemented(
    message = "this default has the type `{Self}`, and the argument has `{T}`",
    label = "expected `{T}`"
)]
pub trait DefaultOf<T>: Into<T> {}

#[diagnostic::do_not_recommend]
impl<T, V: Into<T>> DefaultOf<T> for V {}

pub fn default<T>(value: impl DefaultOf<T>) -> T {
    value.into()
}

/// A type that an integer literal can stand for, although Rust would want `0.0` or `Some(0)`.
#[diagnostic::on_unimplemented(
    message = "this is a number, and the argument has the type `{Self}`",
    label = "expected `{Self}`"
)]
pub trait Whole {
    type Literal;

    fn from_literal(literal: Self::Literal) -> Self;
}

pub fn whole<T: Whole>(literal: T::Literal) -> T {
    T::from_literal(literal)
}

macro_rules! whole {
    ($($type:ty: $literal:ty => $convert:expr),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Whole for $type {
            type Literal = $literal;

            #[inline]
            fn from_literal(literal: $literal) -> Self {
                $convert(literal)
            }
        }
    )*};
    ($($integer:ty)*) => {$(
        whole!(
            $integer: $integer => std::convert::identity,
            NonZero<$integer>: $integer => |n| NonZero::new(n).expect("the default of a `NonZero` argument cannot be 0")
        );
    )*};
}

whole!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
whole!(f32: i128 => |n| n as f32, f64: i128 => |n| n as f64, Value: i64 => Value::from);

#[diagnostic::do_not_recommend]
impl<T: Whole> Whole for Option<T> {
    type Literal = T::Literal;

    fn from_literal(literal: T::Literal) -> Self {
        Some(T::from_literal(literal))
    }
}

/// Notes the aliases of an enum's variants in its schema. It holds the enum's tag, and each name
/// with its aliases.
pub struct VariantAliases(
    pub Option<&'static str>,
    pub &'static [(&'static str, &'static [&'static str])],
);

impl schemars::transform::Transform for VariantAliases {
    fn transform(&mut self, schema: &mut schemars::Schema) {
        for keyword in ["oneOf", "anyOf"] {
            let branches =
                schema.get_mut(keyword).and_then(Value::as_array_mut).into_iter().flatten();
            branches.filter_map(|it| it.try_into().ok()).for_each(|branch| self.transform(branch));
        }
        for &(name, aliases) in self.1 {
            let is_key =
                self.0.is_none() && schema.get("required").is_some_and(|keys| keys[0] == name);
            let holder = match self.0.or(is_key.then_some(name)) {
                Some(key) => {
                    schema.get_mut("properties").and_then(|it| it.get_mut(key)?.try_into().ok())
                }
                None => Some(&mut *schema),
            };
            let Some(holder) = holder else { continue };
            let members = holder.get("enum").and_then(Value::as_array).into_iter().flatten();
            let is_member = members.chain(holder.get("const")).any(|member| member == name);
            if is_key {
                holder.insert(ALIASES.into(), aliases.into());
            } else if is_member {
                holder.ensure_object().entry(MEMBER_ALIASES).or_insert(Value::Null)[name] =
                    aliases.into();
            }
        }
    }
}

/// The schema of a flattened `Option<T>`: all that `T` requires, or none of its keys.
pub struct AllOrNone<T>(std::marker::PhantomData<T>);

impl<T: schemars::JsonSchema> schemars::JsonSchema for AllOrNone<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("AllOrNone_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let mut whole = T::json_schema(generator);
        // It describes `T`, and would pass for a description of the type that flattens it.
        whole.remove("description");
        schemars::json_schema!({"anyOf": [whole, {}]})
    }
}
