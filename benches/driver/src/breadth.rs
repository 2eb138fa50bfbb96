//! Times our server's other features, one operation at a time, at two sizes.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::client::Client;
use crate::commands::{INVOCATIONS, Invocation};
use crate::features::FEATURES;
use crate::guards::refuse_forgery;
use crate::issuer::ISSUER;
use crate::link::Transport;
use crate::operations::{Guard, OPERATIONS, Operation, Scene, sized};
use crate::process::Process;
use crate::servers::{BREADTH, breadth_server, build, new_record};
use crate::shapes::SHAPES;
use crate::table::{Table, median, micros, number, quantile};
use crate::{Options, expect};

/// A turn ends after this many operations, however much time is left.
const MOST_OPERATIONS: u32 = 1_000_000;
/// Ten times the size may cost this many times as much, allowing for noise, before it is marked.
const LINEAR: f64 = 12.0;
/// Shorter than any that a model leaves between its turns.
const PAUSE: Duration = Duration::from_millis(50);

fn start(
    operation: &Operation,
    size: usize,
    transport: Transport,
    options: &Options,
) -> Result<Scene> {
    let mut command = breadth_server(operation.setup, size);
    if operation.setup == "record" {
        command.env("BENCH_RECORD", new_record()?);
    } else if operation.setup == "telemetry" {
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &ISSUER.url);
    }
    let token = match operation.guard {
        Some(Guard::Token) => {
            let token = "7".repeat(size);
            command.env("BENCH_TOKEN", &token);
            Some(token)
        }
        Some(Guard::Jwt) => {
            command.env("BENCH_ISSUER", &ISSUER.url);
            Some(ISSUER.token("first", 0)?)
        }
        Some(Guard::Introspection) => {
            command.env("BENCH_OPAQUE_ISSUER", &ISSUER.url);
            Some(ISSUER.opaque_token("first", 0))
        }
        None => None,
    };
    let allowance = options.turn() * (u32::from(options.rounds) + 1);
    let process = Process::start(command, transport, allowance)?;
    token.iter().try_for_each(|token| refuse_forgery(&process, token))?;
    let mut link = process.link()?;
    link.token = token;
    let client = Client::open(link, operation.era)?;
    Ok(Scene {
        process,
        client,
        size,
        listeners: Vec::new(),
        stock: Vec::new(),
        steps: 0,
        heard: 0,
    })
}

/// The median over the rounds of the server's CPU for one operation, in microseconds.
fn cost(
    operation: &Operation,
    size: usize,
    transport: Transport,
    options: &Options,
) -> Result<f64> {
    let start = || {
        let mut scene = start(operation, size, transport, options)?;
        (operation.prepare)(&mut scene).map(|()| scene)
    };
    let mut scene = start()?;
    let most = operation.most_steps.unwrap_or(MOST_OPERATIONS);
    let mut turn = || {
        if operation.most_steps.is_some() && scene.steps > 0 {
            scene = start()?;
        }
        let (began, before) = (Instant::now(), scene.process.cpu()?);
        let (mut count, mut starting) = (0, Duration::ZERO);
        // A quarter of a turn keeps the suite's many cells within a few minutes.
        while count == 0 || (began.elapsed() < options.turn() / 4 && count < most) {
            match operation.step {
                Some(step) => step(&mut scene)?,
                None => starting += start()?.process.cpu()?,
            }
            count += 1;
            scene.steps += 1;
        }
        let used = if operation.step.is_some() { scene.process.cpu()? - before } else { starting };
        Ok(micros(used) / f64::from(count))
    };
    let turns = (0..=options.rounds).map(|_| turn()).collect::<Result<Vec<_>>>()?;
    // The first turn is the warm-up.
    Ok(median(turns.into_iter().skip(1)))
}

/// The median CPU and wall time of a command, in microseconds.
fn command_cost(invocation: &Invocation, size: usize, options: &Options) -> Result<[f64; 2]> {
    let runs = (0..=u32::from(options.rounds) * 2).map(|_| invocation.time(size));
    let runs = runs.collect::<Result<Vec<_>>>()?;
    // The first run is the warm-up.
    Ok([0, 1].map(|measure| median(runs[1..].iter().map(|run| run[measure]))))
}

/// What went wrong in a run, by the names of its rows.
#[derive(Default)]
struct Findings {
    failed: Vec<String>,
    above_linear: Vec<String>,
}

impl Findings {
    /// Cells for each measure that `cost` takes: at `size`, at ten times it, and the growth.
    fn at_both_sizes<const N: usize>(
        &mut self,
        row: String,
        size: usize,
        cost: impl Fn(usize) -> Result<[f64; N]>,
    ) -> [Vec<String>; N] {
        eprintln!("{row}");
        let (small, large) = match cost(size).and_then(|small| Ok((small, cost(size * 10)?))) {
            Ok(costs) => costs,
            Err(error) => {
                eprintln!("  {error:#}");
                self.failed.push(row);
                return std::array::from_fn(|_| vec!["**failed**".into()]);
            }
        };
        let growths: [f64; N] = std::array::from_fn(|measure| large[measure] / small[measure]);
        if growths.iter().any(|&growth| growth > LINEAR) {
            self.above_linear.push(row);
        }
        std::array::from_fn(|measure| {
            let mark = if growths[measure] > LINEAR { " **above linear**" } else { "" };
            let growth = format!("{}x{mark}", number(growths[measure]));
            vec![number(small[measure]), number(large[measure]), growth]
        })
    }
}

/// How long a quick call takes on stdio, alone and when sent just after one that blocks.
fn blocking_delay(options: &Options) -> Result<Table> {
    let columns = ["A quick call", "Median, µs", "Slowest, µs"];
    let mut table = Table::new("Latency behind a plain `fn` that blocks for 100 ms", &columns);
    let cases = [
        ("alone, after a pause", false, PAUSE),
        ("behind it, after a pause", true, PAUSE),
        ("behind it, in a steady stream", true, Duration::ZERO),
    ];
    for (title, is_behind, pause) in cases {
        let mut times = Vec::new();
        for _ in 0..u32::from(options.rounds) * 4 {
            // A new server each time, whose `block` has only ever been quick.
            let Scene { process: _process, client, .. } =
                &mut start(&sized("", 0, "", |_| Ok(())), 0, Transport::Stdio, options)?;
            for _ in 0..100 {
                expect::text(&client.call_tool("block", json!({"ms": 0}))?, "blocked")?;
            }
            std::thread::sleep(pause);
            let blocking = json!({"name": "block", "arguments": {"ms": 100}});
            let quick = json!({"name": "plain", "arguments": {"lines": []}});
            let [blocking, quick] = [blocking, quick].map(|it| client.request("tools/call", it));
            if is_behind {
                client.send(&blocking)?;
            }
            let sent = Instant::now();
            client.send(&quick)?;
            for _ in 0..=usize::from(is_behind) {
                let reply = client.receive()?;
                if reply["id"] == quick["id"] {
                    times.push(micros(sent.elapsed()));
                    expect::text(&expect::result(reply)?, 0)?;
                } else {
                    expect::equal(&reply["id"], &blocking["id"])?;
                    expect::text(&expect::result(reply)?, "blocked")?;
                }
            }
        }
        table.row([title.into(), number(median(times.clone())), number(quantile(times, 1.0))]);
    }
    Ok(table)
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(options.servers.is_empty(), "`breadth` times only our server; leave out `--servers`");
    let operations = [OPERATIONS, SHAPES, FEATURES].concat();
    let names = operations.iter().map(|operation| operation.name);
    let names = names.chain(INVOCATIONS.iter().map(|it| it.name)).chain(["blocking"]);
    options.check_rows(&names.collect::<Vec<_>>())?;
    if !options.no_build {
        build(BREADTH)?;
    }
    let columns = |kind| ["Operation", "Small size", kind, "Small, µs", "Ten times, µs", "Growth"];
    let mut table = Table::new("Server CPU per operation", &columns("Transport"));
    let mut findings = Findings::default();
    for operation in operations.iter().filter(|operation| options.wants(operation.name)) {
        let Operation { name, size, unit, .. } = *operation;
        let size = size * options.scale;
        for &transport in operation.transports {
            let cost = |size| Ok([cost(operation, size, transport, options)?]);
            let [cells] =
                findings.at_both_sizes(format!("{name} on {}", transport.name()), size, cost);
            let labels = [name.into(), format!("{size} {unit}"), transport.name().into()];
            table.row(labels.into_iter().chain(cells));
        }
    }
    let mut commands = Table::new("The command line, as a whole process", &columns("Time"));
    for invocation in INVOCATIONS.iter().filter(|invocation| options.wants(invocation.name)) {
        let Invocation { name, size, unit, .. } = *invocation;
        let size = size * options.scale;
        let cost = |size| command_cost(invocation, size, options);
        for (time, cells) in
            ["CPU", "wall"].into_iter().zip(findings.at_both_sizes(name.into(), size, cost))
        {
            let labels = [name.into(), format!("{size} {unit}"), time.into()];
            commands.row(labels.into_iter().chain(cells));
        }
    }
    let mut markdown = format!("{table}{commands}");
    if options.wants("blocking") {
        markdown += &blocking_delay(options)?.to_string();
    }
    let Findings { failed, above_linear } = findings;
    let above_linear =
        if above_linear.is_empty() { "none".into() } else { above_linear.join(", ") };
    markdown += &format!(
        "Rows that cost over {LINEAR} times as much at ten times the size: {above_linear}.\n"
    );
    options.publish("breadth.md", &markdown)?;
    ensure!(failed.is_empty(), "these rows failed: {}", failed.join(", "));
    Ok(())
}
