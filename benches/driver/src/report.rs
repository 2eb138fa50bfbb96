//! The comparison as Markdown.

use crate::Options;
use crate::compare::{Figures, Row};
use crate::servers::Sdk;
use crate::table::{Table, number, verdict};
use crate::workloads::{Call, WORKLOADS};

const MEAN_TARGET: f64 = 4.0;
const RATE_TARGET: f64 = 1.5;
/// The most of the best peer's memory to use on small calls.
const MEMORY_TARGET: f64 = 0.7;

pub fn markdown(rows: &[Row], options: &Options) -> String {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    format!(
        "{}, {} cores; {} rounds of {} ms. Revision 2026-07-28 unless stated.\n\n{}{}{}",
        model.map_or(std::env::consts::ARCH, |(_, model)| model),
        std::thread::available_parallelism().map_or(1, usize::from),
        options.rounds,
        options.millis,
        figures(rows, &options.servers()),
        ratios(rows),
        failures(rows),
    )
}

fn figures(rows: &[Row], sdks: &[Sdk]) -> Table {
    let columns = [
        "Workload",
        "Server",
        "Calls a second",
        "CPU per call, µs",
        "Its quartiles",
        "Median, µs",
        "p99, µs",
        "Peak memory, MiB",
        "Set-up with least CPU",
    ];
    let mut table = Table::new("Each server's best on each measure", &columns);
    for row in rows {
        let took_part = |sdk: &&Sdk| row.entries.iter().any(|entry| entry.sdk == **sdk);
        for (place, &sdk) in sdks.iter().filter(took_part).enumerate() {
            let title = if place == 0 { row.workload.title } else { "" };
            let mut cells = vec![title.into(), sdk.name().into()];
            match row.best(|it| it == sdk) {
                Some(Figures { rate, cpu, spread, median, p99, memory }) => {
                    cells.extend([number(rate), number(cpu), spread.map(number).join(" to ")]);
                    cells.extend([median, p99, memory].map(number));
                    let mut entries = row.entries.iter().filter(|entry| entry.sdk == sdk);
                    let least =
                        entries.find(|it| it.figures.as_ref().is_ok_and(|it| it.cpu == cpu));
                    cells.extend(least.map(|entry| entry.setup.replace("--", "")));
                }
                None => cells.push("failed".into()),
            }
            table.row(cells);
        }
    }
    table
}

fn ratios(rows: &[Row]) -> Table {
    let columns = [
        "Workload",
        "Less CPU",
        "By quartiles",
        "The floor's",
        "More calls a second",
        "Lower p99",
        "Share of memory",
    ];
    let mut table = Table::new("Against the best peer on each measure (target)", &columns);
    let at_least = |ratio, target| verdict(ratio, target, ratio >= target);
    let (mut headlines, mut floors) = (Vec::new(), Vec::new());
    for row @ Row { workload, .. } in rows {
        // Without one of its set-ups, a peer would look slower than it is.
        if row.entries.iter().any(|entry| entry.figures.is_err()) {
            continue;
        }
        let pair = row.best(|sdk| sdk == Sdk::Ours).zip(row.best(Sdk::is_peer));
        let Some((ours, peer)) = pair else { continue };
        let floor = row.best(|sdk| sdk == Sdk::Floor).map(|floor| peer.cpu / floor.cpu);
        let spread = [peer.spread[0] / ours.spread[1], peer.spread[1] / ours.spread[0]];
        let memory = ours.memory / peer.memory;
        table.row([
            workload.title.into(),
            at_least(peer.cpu / ours.cpu, workload.target),
            spread.map(number).join(" to "),
            floor.map(|floor| number(floor) + "x").unwrap_or_default(),
            match workload.call {
                // The timer sets the pace.
                Call::Sleep => number(ours.rate / peer.rate) + "x",
                _ => at_least(ours.rate / peer.rate, RATE_TARGET.min(workload.target)),
            },
            at_least(peer.p99 / ours.p99, 1.0),
            match workload.call {
                Call::Add => verdict(memory, MEMORY_TARGET, memory <= MEMORY_TARGET),
                _ => number(memory) + "x",
            },
        ]);
        if workload.is_headline {
            headlines.push(peer.cpu / ours.cpu);
            floors.extend(floor);
        }
    }
    // The mean of some of the rows is not the figure that the target is about.
    let count = WORKLOADS.iter().filter(|workload| workload.is_headline).count();
    let mean = |ratios: &[f64]| {
        (ratios.len() == count).then(|| ratios.iter().product::<f64>().powf(1.0 / count as f64))
    };
    if let Some(ours) = mean(&headlines) {
        table.row([
            format!("**Geometric mean** of the first {count}"),
            at_least(ours, MEAN_TARGET),
            String::new(),
            mean(&floors).map(|floor| number(floor) + "x").unwrap_or_default(),
        ]);
    }
    table
}

fn failures(rows: &[Row]) -> Table {
    let mut table = Table::new("Failed, and left out above", &["Workload", "Server", "Set-up"]);
    for row in rows {
        for entry in row.entries.iter().filter(|entry| entry.figures.is_err()) {
            table.row([row.workload.title, entry.sdk.name(), entry.setup].map(Into::into));
        }
    }
    table
}
