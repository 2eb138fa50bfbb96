//! Runs each workload on each SDK, in turns.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::inputs::{self, Inputs};
use crate::link::Transport;
use crate::load::{Load, Turn};
use crate::process::Process;
use crate::servers::Sdk;
use crate::table::{Table, median, met, micros, number, quantile};
use crate::workloads::{ADD, Serving, Set, WORKLOADS, Workload};
use crate::{Options, chart, guards, report};

/// Times are in microseconds, and memory is in MiB.
#[derive(Clone, Copy)]
pub struct Figures {
    pub rate: f64,
    pub cpu: f64,
    /// The quartiles of `cpu` over the turns.
    pub spread: [f64; 2],
    pub median: f64,
    pub p99: f64,
    pub memory: f64,
}

impl Figures {
    fn of(turns: &[Turn], memory: f64) -> Self {
        let calls = |turn: &Turn| turn.latencies.len() as f64;
        // One turn has too few slow calls to place a 99th percentile.
        let latencies = || turns.iter().flat_map(|turn| &turn.latencies).copied().map(micros);
        let cpus = || turns.iter().map(|turn| micros(turn.cpu) / calls(turn));
        Self {
            rate: median(turns.iter().map(|turn| calls(turn) / turn.elapsed.as_secs_f64())),
            cpu: median(cpus()),
            spread: [0.25, 0.75].map(|share| quantile(cpus(), share)),
            median: median(latencies()),
            p99: quantile(latencies(), 0.99),
            memory,
        }
    }

    /// The better of the two on each measure.
    fn best(self, other: Self) -> Self {
        Self {
            rate: self.rate.max(other.rate),
            cpu: self.cpu.min(other.cpu),
            spread: if self.cpu <= other.cpu { self.spread } else { other.spread },
            median: self.median.min(other.median),
            p99: self.p99.min(other.p99),
            memory: self.memory.min(other.memory),
        }
    }
}

/// One set-up of one SDK on one workload.
pub struct Entry {
    pub sdk: Sdk,
    pub setup: &'static str,
    pub figures: Result<Figures>,
}

pub struct Row {
    pub workload: Workload,
    pub entries: Vec<Entry>,
}

impl Row {
    pub fn has(&self, sdk: Sdk) -> bool {
        self.entries.iter().any(|entry| entry.sdk == sdk)
    }

    pub fn of(&self, sdk: Sdk) -> Option<Figures> {
        self.best(|it| it == sdk)
    }

    /// The best on each measure, over every set-up of the chosen SDKs.
    pub fn best(&self, is_chosen: impl Fn(Sdk) -> bool) -> Option<Figures> {
        let chosen = self.entries.iter().filter(|entry| is_chosen(entry.sdk));
        chosen.filter_map(|entry| entry.figures.as_ref().ok().copied()).reduce(Figures::best)
    }
}

fn warm_up(sdk: Sdk, options: &Options) -> Duration {
    // Node compiles as it runs.
    options.turn().min(Duration::from_secs(1)) * if sdk == Sdk::Typescript { 10 } else { 1 }
}

fn start(
    (sdk, setup): (Sdk, &str),
    workload: Workload,
    inputs: &Inputs,
    options: &Options,
    allowance: Duration,
) -> Result<Load> {
    let mut command = sdk.command(setup, workload.set, options.baseline.as_deref());
    command.env("BENCH_INPUTS", inputs::folder()).env("BENCH_BACKEND", &inputs.backend);
    match workload.serving {
        Serving::Plain => &mut command,
        Serving::Guarded => command.env("BENCH_TOKEN", guards::TOKEN),
        Serving::Mounted => command.arg("--axum"),
    };
    let process = Process::start(command, workload.transport, allowance)?;
    if workload.serving == Serving::Guarded && sdk != Sdk::Floor {
        guards::check(&process, (!sdk.is_peer()).then_some(inputs.sources[0].name))?;
    }
    Load::start(process, workload, workload.call.cases(inputs)?)
}

fn measure(workload: Workload, inputs: &Inputs, options: &Options) -> Row {
    let setups = |sdk: Sdk| sdk.setups(&workload).iter().map(move |&setup| (sdk, setup));
    let field: Vec<_> = options.servers().into_iter().flat_map(setups).collect();
    let allowance = options.turn() * (u32::from(options.rounds) + 10) * field.len() as u32 * 2;
    let start = |&(sdk, setup): &(Sdk, &str)| {
        let mut load = start((sdk, setup), workload, inputs, options, allowance)?;
        if sdk == Sdk::Ours {
            eprintln!("{}: {} is process {}", workload.name, sdk.name(), load.process.id);
        }
        load.turn(warm_up(sdk, options))?;
        Ok((load, Vec::new()))
    };
    let mut runs: Vec<Result<_>> = field.iter().map(start).collect();
    for round in 0..usize::from(options.rounds) {
        // Each round opens with another server, so that none always has the same place.
        for place in 0..field.len() {
            let run = &mut runs[(round + place) % field.len()];
            if let Ok((load, turns)) = run {
                match load.turn(options.turn()) {
                    Ok(turn) => turns.push(turn),
                    Err(error) => *run = Err(error),
                }
            }
        }
    }
    let entries = field.into_iter().zip(runs).map(|((sdk, setup), run)| {
        let label = format!("{}: {} {setup}", workload.name, sdk.name());
        let figures = run.and_then(|(load, turns)| {
            let parsed: usize = turns.iter().map(|turn| turn.parsed).sum();
            if parsed > 0 {
                eprintln!("{label}: {parsed} replies varied, and parsing them slowed the driver");
            }
            Ok(Figures::of(&turns, load.process.peak_memory()?))
        });
        match &figures {
            Ok(it) => {
                let [cpu, rate, p99] = [it.cpu, it.rate, it.p99].map(number);
                eprintln!("{label:52} {cpu:>7} µs {rate:>8} a second, p99 {p99:>6} µs")
            }
            Err(error) => eprintln!("{label}: {error:#}"),
        }
        Entry { sdk, setup, figures }
    });
    Row { workload, entries: entries.collect() }
}

/// CPU used by servers that have answered some calls and still have their client.
fn idle(options: &Options) -> Result<Table> {
    let window = options.turn() * u32::from(options.rounds);
    let mut table = Table::new("Idle CPU", &["Server", "Transport", "CPU, µs a second"]);
    let mut loads = Vec::new();
    for sdk in options.sdks() {
        for transport in Transport::ALL {
            let workload = Workload { transport, ..ADD };
            let setup = (sdk, sdk.setups(&workload)[0]);
            let mut load = start(setup, workload, &Inputs::default(), options, window)?;
            load.turn(Duration::from_millis(20))?;
            loads.push((sdk, transport, load));
        }
    }
    std::thread::sleep(Duration::from_secs(1));
    let before = loads.iter().map(|(.., load)| load.process.cpu()).collect::<Result<Vec<_>>>()?;
    std::thread::sleep(window);
    for ((sdk, transport, load), before) in loads.iter().zip(before) {
        let used = micros(load.process.cpu()? - before) / window.as_secs_f64();
        let target = (*sdk == Sdk::Ours).then(|| format!(" (none: {})", met(used == 0.0)));
        let target = target.unwrap_or_default();
        table.row([sdk.name().into(), transport.name().into(), number(used) + &target]);
    }
    Ok(table)
}

pub fn run(options: &Options) -> Result<()> {
    let names = WORKLOADS.map(|workload| workload.name);
    options.check_rows(&[&Set::ALL.map(Set::name)[..], &names, &["idle"]].concat())?;
    let is_chosen = |it: &Workload| options.wants(it.name) || options.wants(it.set.name());
    let chosen: Vec<_> = WORKLOADS.into_iter().filter(is_chosen).collect();
    let mut inputs = Inputs::default();
    if chosen.iter().any(|workload| workload.set == Set::Everyday) {
        options.build(&options.servers(), Set::Everyday)?;
        inputs = Inputs::fetch()?;
    }
    if options.wants("idle") || chosen.iter().any(|workload| workload.set != Set::Everyday) {
        options.build(&options.servers(), Set::Protocol)?;
    }
    let rows: Vec<_> = chosen.into_iter().map(|it| measure(it, &inputs, options)).collect();
    let mut markdown = report::markdown(&rows, &inputs, options);
    let idle = options.wants("idle").then(|| idle(options)).transpose();
    if let Ok(Some(table)) = &idle {
        markdown += &table.to_string();
    }
    options.publish("compare.md", &markdown)?;
    options.save("compare-details.md", &report::details(&rows, &options.servers()).to_string())?;
    options.save("compare.svg", &chart::svg(&rows, &options.sdks()))?;
    let mut entries = rows.iter().flat_map(|row| &row.entries);
    ensure!(entries.all(|it| it.figures.is_ok()), "a server failed a row");
    idle.map(drop).context("idle CPU was not measured")
}
