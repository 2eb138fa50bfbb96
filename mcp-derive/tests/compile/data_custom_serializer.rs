use mcp_runtime::prelude::*;

mod seconds {
    use mcp_runtime::serde::{Deserialize, Deserializer, Serializer};
    use std::time::Duration;

    pub fn serialize<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u64(time.as_secs())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        u64::deserialize(from).map(Duration::from_secs)
    }
}

#[data]
struct Limits {
    #[serde(serialize_with = "seconds::serialize")]
    written: std::time::Duration,
    #[serde(deserialize_with = "seconds::deserialize")]
    read: std::time::Duration,
    #[serde(with = "seconds")]
    both: std::time::Duration,
}

fn main() {}
