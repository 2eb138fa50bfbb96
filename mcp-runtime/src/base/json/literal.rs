//! JSON objects written out in code. `json!` expands to hundreds of bytes of machine code for each
//! member, which every server's binary would carry.

use serde::Serialize;
use serde_json::Value;

use crate::base::lists::Gather;

/// `object! {"key": value, ..}`. Each value is a Rust expression, so an inner object needs its own
/// `object!`.
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => {
        $crate::base::json::literal::build(&[$((&$key, &$value)),*])
    };
}
pub(crate) use object;

pub(crate) trait Member {
    fn to_value(&self) -> Value;
}

impl<T: Serialize> Member for T {
    fn to_value(&self) -> Value {
        const { assert!(size_of::<T>() > 0, "write `object! {{}}`, as a bare one is `null`") };
        serde_json::to_value(self).expect("the runtime's own values serialize")
    }
}

pub(crate) fn build(members: &[(&str, &dyn Member)]) -> Value {
    members.iter().map(|(key, value)| (*key, value.to_value())).collect_map().into()
}
