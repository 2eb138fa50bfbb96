//! The cost of building a small server.

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Options;
use crate::process::children_cpu;
use crate::projects::{PROJECTS, Project, check_server};
use crate::servers::{benches_dir, binary, succeed, target_dir};
use crate::table::{Table, median, number, verdict};

fn crates(project: &Project, _: &Options) -> Result<f64> {
    let tree = project.cargo("tree --edges normal,build --prefix none").output()?;
    ensure!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
    let tree = String::from_utf8(tree.stdout)?;
    // The first line is the server itself.
    let crates: HashSet<_> =
        tree.lines().skip(1).map(|line| line.trim_end_matches(" (*)")).collect();
    Ok(crates.len() as f64)
}

fn cold_build(project: &Project, _: &Options) -> Result<f64> {
    let built = project.folder().join("target");
    if built.exists() {
        fs::remove_dir_all(built)?;
    }
    project.timed_build(0)
}

fn stripped_size(project: &Project, _: &Options) -> Result<f64> {
    // Not timed, so it may reuse what the benchmark has built.
    let mut cargo = project.cargo("rustc --release -- -C strip=symbols");
    succeed(cargo.env("CARGO_TARGET_DIR", target_dir()))?;
    let server = binary(project.name);
    let size = fs::metadata(server.get_program())?.len();
    check_server(server, 0)?;
    Ok(size as f64 / 1024.0)
}

fn rebuild(project: &Project, options: &Options) -> Result<f64> {
    let build = |edit| project.write_tools(100, edit).and_then(|()| project.timed_build(edit));
    let times = (0..=options.rounds).map(build).collect::<Result<Vec<_>>>()?;
    // The first of these builds is not an edit of one tool.
    Ok(median(times.into_iter().skip(1)))
}

enum Target {
    /// The figure is shown, and not judged.
    None,
    ShareOfRmcp(f64),
}

pub struct Measure {
    pub name: &'static str,
    title: &'static str,
    take: fn(&Project, &Options) -> Result<f64>,
    /// How many times each project takes its turn.
    turns: usize,
    /// With default features, and then without them if that is measured.
    targets: &'static [Target],
}

pub const MEASURES: [Measure; 4] = [
    Measure {
        name: "crates",
        title: "Crates",
        take: crates,
        turns: 1,
        targets: &[Target::None, Target::None],
    },
    Measure {
        name: "cold-build",
        title: "Cold debug build, CPU-seconds",
        take: cold_build,
        turns: 3,
        targets: &[Target::ShareOfRmcp(0.8), Target::ShareOfRmcp(0.6)],
    },
    Measure {
        name: "size",
        title: "Stripped release binary, KiB",
        take: stripped_size,
        turns: 1,
        targets: &[Target::ShareOfRmcp(1.0)],
    },
    Measure {
        name: "rebuild",
        title: "Rebuild after editing one tool of 100, CPU-seconds",
        take: rebuild,
        turns: 1,
        targets: &[Target::ShareOfRmcp(1.0)],
    },
];

pub fn table(options: &Options) -> Result<Table> {
    let columns = ["Measure", "rmcp", "mcp-runtime (target)", "Default features off (target)"];
    let mut table = Table::new("Building the one-tool server", &columns);
    for measure in MEASURES.iter().filter(|measure| options.wants(measure.name)) {
        let projects = &PROJECTS[..=measure.targets.len()];
        let mut samples = vec![Vec::new(); projects.len()];
        for _ in 0..measure.turns {
            for (project, samples) in projects.iter().zip(&mut samples) {
                project.create()?;
                let value = (measure.take)(project, options)?;
                eprintln!("{}: {} {}", measure.name, project.name, number(value));
                samples.push(value);
            }
        }
        let values: Vec<_> = samples.into_iter().map(median).collect();
        let show =
            |value: f64| if value.fract() == 0.0 { value.to_string() } else { number(value) };
        let rmcp = values[0];
        let mut cells = vec![measure.title.into(), show(rmcp)];
        for (&value, target) in values[1..].iter().zip(measure.targets) {
            cells.push(match *target {
                Target::None => show(value),
                Target::ShareOfRmcp(most) => {
                    let share = value / rmcp;
                    format!("{}, {}", show(value), verdict(share, most, share <= most))
                }
            });
        }
        table.row(cells);
    }
    Ok(table)
}

/// What the README's first command builds in a fresh clone.
pub fn first_command() -> Result<Table> {
    const MOST_SECONDS: f64 = 60.0;
    let built = target_dir().join("bench/first-command");
    if built.exists() {
        fs::remove_dir_all(&built)?;
    }
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--locked", "--color", "never", "--example", "toolkit"]);
    cargo.current_dir(benches_dir().join("..")).env("CARGO_TARGET_DIR", &built);
    let before = children_cpu();
    let output = cargo.output()?;
    let (used, log) = (children_cpu() - before, String::from_utf8(output.stderr)?);
    ensure!(output.status.success(), "{log}");
    fs::remove_dir_all(&built)?;
    let mut table = Table::new("The README's first command", &["Crates", "CPU-seconds", "Target"]);
    let verdict = if used <= MOST_SECONDS { "met" } else { "**missed**" };
    let crates = log.matches("Compiling ").count();
    table.row([crates.to_string(), number(used), format!("{MOST_SECONDS}: {verdict}")]);
    Ok(table)
}
