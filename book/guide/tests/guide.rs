//! The guide shows the files that are compiled here, and what its commands really print.

use std::fs;
use std::path::{Path, PathBuf};

/// The chapters in order, each with the program that the reader has by its end.
const CHAPTERS: [(&str, &str); 9] = [
    ("first-tool", env!("CARGO_BIN_EXE_notes1")),
    ("installing", env!("CARGO_BIN_EXE_notes1")),
    ("arguments", env!("CARGO_BIN_EXE_notes3")),
    ("state", env!("CARGO_BIN_EXE_notes4")),
    ("long-results", env!("CARGO_BIN_EXE_notes5")),
    ("asking", env!("CARGO_BIN_EXE_notes6")),
    ("testing", env!("CARGO_BIN_EXE_notes6")),
    ("editing", env!("CARGO_BIN_EXE_notes8")),
    ("shipping", env!("CARGO_BIN_EXE_notes8")),
];

fn package() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).into()
}

/// The chapter's code blocks in one language.
fn blocks(chapter: &str, language: &str) -> Vec<String> {
    let page = fs::read_to_string(package().join(format!("../src/guide/{chapter}.md"))).unwrap();
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(info, _)| info.starts_with(language)).map(|(_, code)| code.into()).collect()
}

#[test]
fn the_guide_shows_every_file_whole_and_no_other_code() {
    let read = |entry: std::io::Result<fs::DirEntry>| fs::read_to_string(entry?.path());
    let files = fs::read_dir(package().join("src")).unwrap().map(|entry| read(entry).unwrap());
    let files: Vec<String> = files.collect();
    let shown: Vec<_> = CHAPTERS.iter().flat_map(|(chapter, _)| blocks(chapter, "rust")).collect();
    // A chapter may build a file from blocks that follow one another.
    let runs = (1..=shown.len()).flat_map(|length| shown.windows(length));
    let joined: Vec<String> = runs.map(|run| run.join("\n")).collect();
    for file in &files {
        assert!(joined.contains(file), "no chapter shows this file:\n{file}");
    }
    for block in &shown {
        assert!(files.iter().any(|file| file.contains(block)), "no file has this code:\n{block}");
    }
}

/// Types each `console` block into a shell, in one folder, as a reader would.
#[cfg(unix)]
#[test]
fn the_commands_print_what_the_guide_shows() {
    use std::process::Command;

    /// Whether `printed` is `shown`, in which `…` stands for any text.
    fn fits(shown: &str, printed: &str) -> bool {
        let Some((start, shown)) = shown.split_once('…') else { return shown == printed };
        printed.strip_prefix(start).is_some_and(|rest| {
            (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|rest| fits(shown, rest))
        })
    }

    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    let mut mistakes = String::new();
    for (chapter, program) in CHAPTERS {
        let name = Path::new(program).file_name().unwrap().to_str().unwrap();
        let console = format!("\n{}", blocks(chapter, "console").concat());
        for step in console.split("\n$ ").skip(1) {
            let (typed, shown) = step.split_once('\n').unwrap_or((step, ""));
            let script = format!("exec 2>&1; {}", typed.replace("cargo run -q --", "\"$0\""));
            let mut shell = Command::new("sh");
            shell.current_dir(&folder).env_remove("RUST_LOG").args(["-c", &script, program]);
            let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
            let printed = printed
                .replace(program, "/home/you/notes/target/debug/notes")
                .replace(folder.to_str().unwrap(), "/home/you/notes")
                .replace(name, "notes")
                .replace(" \n", "\n");
            if !fits(shown.trim_end(), printed.trim_end()) {
                mistakes += &format!("\nIn {chapter}.md:\n$ {typed}\n{printed}");
            }
        }
    }
    assert!(mistakes.is_empty(), "the commands print something else:\n{mistakes}");
}
