//! The messages that users see for their mistakes.
//!
//! After a deliberate change, run this with `TRYBUILD=overwrite` and read the difference.

/// Each Rust words its own notes differently, so the test is ignored on any but the one whose
/// wording the `.stderr` files record. `.ci/run` runs ignored tests too, and so fails on another.
#[rustversion::attr(not(stable(1.95)), ignore = "the expected messages are those of Rust 1.95")]
#[cfg_attr(windows, ignore = "needs a Windows cargo, which Wine lacks")]
#[test]
fn each_mistake_is_one_clear_error() {
    if !rustversion::cfg!(stable(1.95)) {
        panic!("use Rust 1.95, or name this Rust here and record the messages again");
    }
    trybuild::TestCases::new().compile_fail("tests/compile/*.rs");
}
