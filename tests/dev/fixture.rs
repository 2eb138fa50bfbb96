//! A server, and a stand-in for the cargo that builds it, for tests of `dev` that need no compiler.
//!
//! A "build" is this program with the text of `source.txt` after its last byte. The first word is
//! what each tool says, and the other words name the tools.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use mcp_runtime::Tool;
use mcp_runtime::prelude::*;
use serde_json::json;

const SOURCE: &str = "source.txt";

/// Say which process this is.
#[tool]
fn process() -> String {
    std::process::id().to_string()
}

/// End the process.
#[tool]
fn crash(why: &str) {
    eprintln!("giving up, as {why}");
    std::process::exit(7);
}

fn source_of(program: &Path) -> io::Result<String> {
    let bytes = fs::read(program)?;
    Ok(String::from_utf8_lossy(bytes.rsplit(|byte| *byte == 0).next().unwrap()).into())
}

/// Touches the files that cargo does: the linker writes one in `deps`, and the program is a hard
/// link to that.
fn build(root: &Path) -> io::Result<()> {
    let source = fs::read_to_string(SOURCE)?;
    if source.contains('?') {
        let spans = [json!({"is_primary": true, "file_name": SOURCE})];
        let error = json!({"level": "error", "rendered": "error: stray `?`\n", "spans": spans});
        println!("{}", json!({"reason": "compiler-message", "message": error}));
        return Err(io::Error::other("could not compile"));
    }
    let [linked, program] = ["deps/edited-0123", "edited"].map(|name| {
        root.join("target/debug").join(name).with_extension(env::consts::EXE_EXTENSION)
    });
    if source_of(&linked).ok().as_ref() != Some(&source) {
        fs::create_dir_all(linked.parent().unwrap())?;
        let _ = fs::remove_file(&linked);
        fs::copy(env::current_exe()?, &linked)?;
        let mut file = fs::File::options().append(true).open(&linked)?;
        io::Write::write_all(&mut file, format!("\0{source}").as_bytes())?;
    }
    if program.exists() {
        fs::remove_file(&program)?;
    }
    fs::hard_link(&linked, &program)?;
    let word = |path: PathBuf| path.to_str().unwrap().replace(' ', "\\ ");
    let rule = format!("{}: {}\n", word(program.clone()), word(root.join(SOURCE)));
    fs::write(program.with_extension("d"), rule)
}

fn main() -> ExitCode {
    let root = env::current_dir().unwrap();
    match env::args().nth(1).as_deref() {
        Some("metadata") => {
            let target = json!({"name": "edited", "kind": ["bin"], "src_path": root.join(SOURCE)});
            let package = json!({"manifest_path": root.join("Cargo.toml"), "targets": [target]});
            println!("{}", json!({"workspace_root": root, "packages": [package]}));
        }
        Some("build") => {
            if let Err(error) = build(&root) {
                eprintln!("error: {error}");
                return ExitCode::from(101);
            }
        }
        _ => {
            let source = source_of(&env::current_exe().unwrap()).unwrap();
            let (word, names) = source.split_once(' ').unwrap();
            let tools = names.split(' ').map(|name| {
                let word = word.to_owned();
                Tool::blocking(name, move |_, _| Ok(word.clone())).description("Say the word.")
            });
            return tools.fold(server![process, crash], Server::with).run();
        }
    }
    ExitCode::SUCCESS
}
