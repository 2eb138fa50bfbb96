//! What the end-to-end tests share: a client that speaks raw JSON lines, and a mock web service.

#![allow(dead_code, unused_imports, reason = "each test binary uses a part of this")]

mod mock;
mod signals;
mod wire;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

pub use self::mock::{Mock, MockReply, MockRequest};
pub use self::signals::{STOP_SIGNALS, is_running, signal};
pub use self::wire::{LEGACY, MODERN, PATIENCE, REVISIONS, Wire, text};

/// The command that runs an example, which `cargo test` builds along with the tests. With
/// cargo's `build-dir` set, the two are in different places, and `EXAMPLES_DIR` says where.
pub fn example(name: &str) -> Command {
    let beside_the_tests = || {
        let tests = std::env::current_exe().unwrap();
        tests.ancestors().nth(2).unwrap().join("examples")
    };
    let folder = std::env::var_os("EXAMPLES_DIR").map_or_else(beside_the_tests, PathBuf::from);
    let path = folder.join(name).with_extension(std::env::consts::EXE_EXTENSION);
    assert!(
        path.exists(),
        "run `cargo build --workspace --example {name}` before running one test target alone"
    );
    let mut command = Command::new(path);
    // The mocks are on loopback, whatever proxy this machine has.
    command.env("NO_PROXY", "*").env("no_proxy", "*").env_remove("RUST_LOG");
    // `CREATE_NO_WINDOW`, as hosts use. With a console of its own, it alone gets a test's Ctrl-C.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000);
    command
}

/// The folder of other people's files that the `#[ignore]`d tests read.
pub fn shared_dir() -> PathBuf {
    std::env::var_os("MCP_SHARED_DIR").expect("set MCP_SHARED_DIR; see CONTRIBUTING.md").into()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for this: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
