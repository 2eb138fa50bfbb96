//! What a server costs before it does any work.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::client::{Client, Era};
use crate::link::Transport;
use crate::process::Process;
use crate::servers::Sdk;
use crate::table::{Table, median, micros, number, verdict};
use crate::workloads::ADD;
use crate::{Options, builds};

/// Milliseconds from starting the 48-tool server on stdio to its answer to `server/discover`.
fn start(sdk: Sdk, setup: &str, options: &Options) -> Result<f64> {
    let command = sdk.command(setup, ADD.set, options.baseline.as_deref());
    let began = Instant::now();
    let process = Process::start(command, Transport::Stdio, Duration::ZERO)?;
    let _client = Client::open(process.link()?, Era::Modern)?;
    let time = began.elapsed();
    drop(process);
    Ok(micros(time) / 1e3)
}

fn first_reply(options: &Options) -> Result<Table> {
    let sdks = options.sdks();
    let setups = |sdk: Sdk| sdk.setups(&ADD).iter();
    let mut field: Vec<_> =
        sdks.iter().flat_map(|&sdk| setups(sdk).map(move |it| (sdk, it, Vec::new()))).collect();
    for _ in 0..u32::from(options.rounds) * 6 {
        for (sdk, setup, times) in &mut field {
            // The first start clears away what the server before it left in the caches.
            start(*sdk, setup, options)?;
            times.push(start(*sdk, setup, options)?);
        }
    }
    let best = |sdk| {
        let setups = field.iter().filter(|(it, ..)| *it == sdk);
        setups.map(|(.., times)| median(times.iter().copied())).reduce(f64::min)
    };
    let mut table = Table::new("Time to first reply", &["Server", "Median, ms", "Share of rmcp's"]);
    for (sdk, time) in sdks.iter().filter_map(|&sdk| Some((sdk, best(sdk)?))) {
        let share = best(Sdk::Rmcp).filter(|_| sdk == Sdk::Ours).map(|rmcp| time / rmcp);
        let share = share.map(|share| verdict(share, 1.0, share <= 1.0));
        table.row([sdk.name().into(), number(time), share.unwrap_or_default()]);
    }
    Ok(table)
}

pub fn run(options: &Options) -> Result<()> {
    options.check_rows(
        &[&["first-reply", "first-command"][..], &builds::MEASURES.map(|it| it.name)].concat(),
    )?;
    let mut markdown = String::new();
    if options.wants("first-reply") {
        options.build(&options.sdks(), ADD.set)?;
        markdown += &first_reply(options)?.to_string();
    }
    markdown += &builds::table(options)?.to_string();
    if options.wants("first-command") {
        markdown += &builds::first_command()?.to_string();
    }
    options.publish("footprint.md", &markdown)
}
