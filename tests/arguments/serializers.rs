//! Custom serializers, whose JSON is not that of their Rust type.

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::second::required as seconds;
use mcp_runtime::data;

use crate::harness::{echo, serve};

#[test]
fn a_field_that_names_its_json_works_in_both_directions() {
    #[data]
    struct Event {
        #[serde(serialize_with = "seconds::serialize", deserialize_with = "seconds::deserialize")]
        #[schemars(with = "i64")]
        start: Timestamp,
        #[serde(with = "seconds")]
        #[schemars(with = "i64")]
        end: Timestamp,
    }
    let mut server = serve(echo::<Event>());
    assert_eq!(server.call(r#"{"v":{"start":5,"end":"6"}}"#).unwrap(), r#"{"start":5,"end":6}"#);
    assert_eq!(server.listing()["outputSchema"]["properties"]["start"]["type"], "integer");
}

#[cfg(debug_assertions)]
#[test]
fn a_debug_build_logs_a_result_that_does_not_fit() {
    let mut command = crate::support::example("cli-fixture");
    let output = command.env("FIXTURE", "misfit").args(["call", "event"]).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");
    assert!(log.contains("The result of `event` does not fit its output schema"), "{log}");
    assert!(log.contains("`start`: expected"), "{log}");
}
