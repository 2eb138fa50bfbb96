//! What `dev` builds, how it is started, and how it ends.

use serde_json::{Value, json};

use crate::assert_has;
use crate::project::{Project, SERVER, answer, complaint, manifest, output, workspace};
use crate::support::{LEGACY, Wire, eventually, example, text};

/// Reads `word.txt`, writes its own process id, and then waits while the file `gate` is there.
const GATED: &str = r#"fn main() {
    println!("cargo::rerun-if-changed=word.txt");
    println!("cargo::rustc-env=WORD={}", std::fs::read_to_string("word.txt").unwrap());
    std::fs::write("waiting.new", std::process::id().to_string()).unwrap();
    std::fs::rename("waiting.new", "waiting").unwrap();
    for _ in (0..12_000).take_while(|_| std::path::Path::new("gate").exists()) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}"#;

const TOOL: &str = r#"
use mcp_runtime::prelude::*;

#[derive(clap::Args)]
struct Options {
    #[arg(long)]
    name: String,
    #[arg(long)]
    features: bool,
    place: String,
}

#[handlers]
impl Options {
    /// Describe the build and the options.
    #[tool]
    fn describe(&self) -> String {
        let features = [cfg!(feature = "usual"), cfg!(feature = "extra"), self.features];
        format!("{} {} in {} {features:?}", words::WORD, self.name, self.place)
    }
}

#[derive(clap::Parser)]
enum Command {
    Mcp(mcp_runtime::Cli<Options>),
}

fn main() -> ExitCode {
    let Command::Mcp(cli) = clap::Parser::parse();
    let serving = cli.run_with(server![], |server, options| Ok(server.with(options)));
    tokio::runtime::Runtime::new().unwrap().block_on(serving)
}
"#;

/// A project, and a connection to it, with a build of "second" that is held up.
fn held_up() -> (Project, Wire, u32) {
    let project = Project::new(&SERVER.replace(r#""hello""#, r#"env!("WORD")"#));
    project.write("build.rs", GATED);
    project.write("word.txt", "first");
    let mut wire = project.dev().open(LEGACY);
    let server = answer(&mut wire, "process").parse().unwrap();
    std::fs::remove_file(project.root.join("waiting")).unwrap();
    project.write("gate", "");
    project.write("word.txt", "second");
    eventually("the build begins", || project.has("waiting"));
    (project, wire, server)
}

#[test]
#[ignore = "builds a project with cargo"]
fn a_file_that_is_saved_during_a_build_is_built_too() {
    let (project, mut wire, _) = held_up();
    let held = wire.start("tools/call", json!({"name": "greet"}));
    // A listing does not wait for a slow build.
    assert_eq!(wire.result("tools/list", json!({}))["tools"].as_array().unwrap().len(), 4);
    project.write("word.txt", "third");
    std::fs::remove_file(project.root.join("gate")).unwrap();
    assert_eq!(text(&wire.reply_to(&held)["result"]), "third");
}

// SIGTERM and SIGKILL have no meaning on Windows.
#[cfg(unix)]
#[test]
#[ignore = "builds a project with cargo"]
fn no_process_outlives_it() {
    use crate::support::{is_running, signal};

    for ending in ["input", "TERM", "KILL"] {
        let (project, mut wire, server) = held_up();
        let script = std::fs::read_to_string(project.root.join("waiting")).unwrap();
        let script = script.parse().unwrap();
        assert!(is_running(script) && is_running(server));
        match ending {
            "input" => drop(wire.close()),
            name => signal(name, wire.process_id()),
        }
        let (status, log) = wire.finish();
        assert_eq!(status.success(), ending != "KILL", "{log}");
        eventually("the server ends", || !is_running(server));
        if ending == "KILL" {
            // Nothing could stop the build, which runs to its end.
            std::fs::remove_file(project.root.join("gate")).unwrap();
            project.build(&[]);
        }
        eventually("the build ends", || !is_running(script));
    }
}

#[test]
#[ignore = "builds a project with cargo"]
fn a_member_keeps_its_features_its_options_and_its_subcommand() {
    let project = Project::empty();
    project.write("Cargo.toml", &workspace(&["my-tool", "words"]));
    let rest = "tokio = '1'\nwords.path = '../words'\n[features]\ndefault = ['usual']\nusual = []\nextra = []";
    project.write("my-tool/Cargo.toml", &(manifest("my-tool") + rest));
    project.write("my-tool/src/main.rs", TOOL);
    project.write("words/Cargo.toml", "[package]\nname = 'words'\nedition = '2024'");
    project.write("words/src/lib.rs", r#"pub const WORD: &str = "hello";"#);
    let built = ["-p", "my-tool", "--no-default-features", "--features", "extra"];
    project.build(&built);
    let run = |words: &[&str]| {
        project.cargo("run", &[&built[..], &["--", "mcp", "Paris"], words].concat())
    };

    let mut wire = Wire::spawn(&mut run(&["--features", "dev", "--name", "Ada"]));
    assert_eq!(answer(&mut wire, "describe"), "hello Ada in Paris [false, true, true]");
    project.edit("words/src/lib.rs", "hello", "goodbye");
    assert_eq!(answer(&mut wire, "describe"), "goodbye Ada in Paris [false, true, true]");
    wire.close();
    wire.finish();

    output(&mut run(&["install", "claude-code", "--dev", "--name", "Bo"]));
    let settings = std::fs::read_to_string(project.root.join(".mcp.json")).unwrap();
    let entry = serde_json::from_str::<Value>(&settings).unwrap()["mcpServers"]["my-tool"].take();
    let args =
        ["mcp", "Paris", "--name=Bo", "dev", "--no-default-features", "--mcp-features=extra"];
    assert_eq!(entry["args"], json!(args));

    // The host finds a build with other features and older code, and starts it in another folder.
    project.build(&["-p", "my-tool"]);
    project.edit("words/src/lib.rs", "goodbye", "welcome");
    let mut command = project.command(entry["command"].as_str().unwrap());
    let mut wire = Wire::spawn(command.args(args).current_dir(std::env::temp_dir())).open(LEGACY);
    assert_eq!(answer(&mut wire, "describe"), "welcome Bo in Paris [false, true, false]");
}

#[test]
#[ignore = "builds a project with cargo"]
fn it_builds_what_cargo_built_so_nothing_is_compiled_twice() {
    let project = Project::new(SERVER);
    project.write(
        "build.rs",
        r#"fn main() {
        println!("cargo::rerun-if-env-changed=RUSTC\ncargo::rerun-if-env-changed=CARGO_PKG_NAME");
    }"#,
    );
    project.build(&[]);
    let mut by_host = project.command(project.program("edited"));
    by_host.arg("dev").env_remove("CARGO").env_remove("RUSTUP_TOOLCHAIN");
    // The cargo home is then not the usual one, and the host does not name it.
    let home = tempfile::tempdir().unwrap();
    if std::env::var_os("CARGO_HOME").is_some() {
        by_host.env("HOME", home.path()).env_remove("CARGO_HOME").env_remove("RUSTUP_HOME");
    }
    for mut command in [by_host, project.cargo("run", &["--", "dev"])] {
        let mut wire = Wire::spawn(&mut command);
        assert_eq!(answer(&mut wire, "greet"), "hello");
        wire.close();
        let (_, log) = wire.finish();
        assert!(log.contains("Finished") && !log.contains("Compiling"), "{log}");
    }
}

#[test]
#[ignore = "builds a project with cargo"]
fn a_manifest_that_is_broken_at_the_start_is_served_as_a_fault() {
    let project = Project::new(SERVER);
    project.build(&[]);
    project.edit("Cargo.toml", "[package]", "[package");
    let mut wire = Wire::spawn(project.command(project.program("edited")).arg("dev")).open(LEGACY);
    assert_has(&complaint(&mut wire, "greet"), &["Cargo.toml"]);
    project.edit("Cargo.toml", "[package", "[package]");
    assert_eq!(answer(&mut wire, "greet"), "hello");
    project.edit("src/main.rs", "hello", "goodbye");
    assert_eq!(answer(&mut wire, "greet"), "goodbye");
}

#[test]
#[ignore = "builds a project with cargo"]
fn an_example_is_rebuilt_and_not_the_program_of_its_name() {
    let project = Project::new("fn main() {}");
    project.write("examples/edited.rs", SERVER);
    project.build(&["--example", "edited"]);
    let mut wire = Wire::spawn(&mut project.cargo("run", &["--example", "edited", "--", "dev"]));
    assert_eq!(answer(&mut wire, "greet"), "hello");
    project.edit("examples/edited.rs", "hello", "goodbye");
    assert_eq!(answer(&mut wire, "greet"), "goodbye");
}

#[test]
#[ignore = "builds a project with cargo"]
fn a_server_that_does_not_start_is_not_installed() {
    let project = Project::new(&SERVER.replace(".run()", ".page_size(0).run()"));
    let run = project.cargo("run", &["--", "install", "claude-code", "--dev"]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&run.stderr), &["does not start", "`page_size` is 0"]);
    assert!(!run.status.success() && !project.has(".mcp.json"));
}

#[test]
fn a_program_that_has_left_its_target_folder_says_so() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = std::path::PathBuf::from(example("toolkit").get_program());
    let copy = folder.path().join(program.file_name().unwrap());
    std::fs::hard_link(program, &copy).unwrap();
    let run = std::process::Command::new(copy).arg("dev").output().unwrap();
    assert_eq!(run.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&run.stderr), &["must run where cargo built it"]);
}
