//! A paced, mixed load on three replicas of `hosted`. It fails if their memory or descriptors grow.
//! It needs Linux, `redis-server` and `nginx`.
//!
//! ```console
//! $ cargo build --workspace --example hosted --example soak
//! $ target/debug/examples/soak --seconds 600
//! ```

#![allow(dead_code, reason = "the tests use the rest of these modules")]

#[path = "../http/client.rs"]
mod client;
mod cluster;
mod nodes;
#[path = "../support/mod.rs"]
mod support;
mod user;

use std::fs;
use std::process::ExitCode;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::json;

use crate::client::Peer;
use crate::cluster::Cluster;
use crate::support::{LEGACY, MODERN, text};
use crate::user::{NOTICES, POSTED, User, hear_of_notices, hear_task_is};

const USERS: u32 = 4;
/// Scenarios in each second. Any more, and the tasks that are kept would fill their one owner's share.
const RATE: u32 = 24;
const SAMPLES: u32 = 20;
/// For the allocator, and for the bounded table of ended sessions.
const MEMORY_SLACK_KB: usize = 1024;
/// Connections that nginx may keep open, or not, to one replica.
const DESCRIPTOR_SLACK: usize = 4 * USERS as usize;

#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 600, value_parser = clap::value_parser!(u32).range(20..=3600))]
    seconds: u32,
}

/// Each leaves the server with nothing to hold but an ended session or a task in Redis.
const SCENARIOS: [fn(&Peer, &Peer); 12] = [
    |user, older| {
        [user, older].iter().for_each(|it| assert!(it.pin("Hi.").text().contains(POSTED)))
    },
    |user, _| _ = user.tool("read", json!({})).send().result(),
    |user, _| {
        let mut round = user.tool("compose", json!({})).send().result();
        (0..3).for_each(|_| round = user.next_round(&round).send().result());
        assert!(text(&round).contains(POSTED));
    },
    |_, older| {
        let mut call = older.tool("compose", json!({})).send();
        (0..3).for_each(|_| assert_eq!(older.answer(&call.event().unwrap()).status, 202));
        assert!(call.text().contains(POSTED));
    },
    // A disconnect at a question, and one at once.
    |_, older| _ = older.tool("compose", json!({})).send().event().unwrap(),
    |user, _| drop(user.tool("read", json!({})).start()),
    |_, older| {
        let mut call = older.call("schedule", json!({"text": "No.", "seconds": 600})).send();
        call.event().unwrap();
        older.notify("notifications/cancelled", json!({"requestId": 1})).send();
        assert!(call.messages().iter().all(|message| message["result"].is_null()));
    },
    |user, _| {
        let id = user.schedule(0, true);
        let mut stream = user.listen(json!({"taskIds": [id]})).send();
        user.answer_task(&hear_task_is("input_required", &mut stream)).result();
        hear_task_is("completed", &mut stream);
    },
    |user, _| {
        let id = user.schedule(600, false);
        user.task("tasks/cancel", &id).result();
        user.until_task_is("cancelled", &id);
    },
    |user, _| follow_a_post(user),
    |_, older| follow_a_post(older),
    |_, older| {
        let brief = Peer::user(older.address, LEGACY);
        brief.request("logging/setLevel", json!({"level": "debug"})).send().result();
        let mut stream = brief.subscribe(NOTICES);
        assert_eq!(brief.bare("DELETE").send().status, 200);
        stream.messages();
    },
];

fn follow_a_post(user: &Peer) {
    let mut stream = user.subscribe(NOTICES);
    user.pin("Follow.").result();
    hear_of_notices(&mut stream);
}

/// Kilobytes of heap and stacks (the kernel may reclaim code at any time, which would hide growth),
/// and open descriptors.
fn sample(process: u32) -> (usize, usize) {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    let descriptors = fs::read_dir(format!("/proc/{process}/fd")).unwrap().count();
    (resident.trim().trim_end_matches(" kB").parse().unwrap(), descriptors)
}

fn median(values: impl Iterator<Item = usize>) -> usize {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values[values.len() / 2]
}

fn main() -> ExitCode {
    let Options { seconds } = Options::parse();
    let (cluster, length) = (Cluster::start(), Duration::from_secs(seconds.into()));
    let (start, pace) = (Instant::now(), Duration::from_secs(USERS.into()) / RATE);
    let until = |time: Duration| sleep(time.saturating_sub(start.elapsed()));
    let load = |seed: u32| {
        let (user, older) = (cluster.user(MODERN), cluster.user(LEGACY));
        let mut random = fastrand::Rng::with_seed(seed.into());
        let turns = (0..).take_while(|_| start.elapsed() < length).map(|turn| {
            random.choice(SCENARIOS).unwrap()(&user, &older);
            until(pace * turn + pace * seed / USERS);
        });
        turns.count()
    };
    let (samples, done) = thread::scope(|scope| {
        let users: Vec<_> = (0..USERS).map(|seed| scope.spawn(move || load(seed))).collect();
        println!("seconds, then each replica's kB of heap and stacks, and descriptors");
        let samples = (1..=SAMPLES).take_while(|_| !users.iter().any(|it| it.is_finished()));
        let samples = samples.map(|number| {
            until(length * number / SAMPLES);
            let row = cluster.replicas.each_ref().map(|replica| sample(replica.id()));
            println!("{:5} {row:?}", start.elapsed().as_secs());
            row
        });
        let samples: Vec<_> = samples.collect();
        (samples, users.into_iter().map(|user| user.join().unwrap()).sum::<usize>())
    });
    println!("{done} scenarios, none failed");

    // The first quarter warms up. The second is compared with the last.
    let quarters: Vec<_> = samples.chunks(SAMPLES as usize / 4).collect();
    let mut is_flat = true;
    for replica in 0..cluster.replicas.len() {
        let [early, late] = [quarters[1], quarters[3]].map(|rows| {
            let column = || rows.iter().map(|row| row[replica]);
            (median(column().map(|it| it.0)), median(column().map(|it| it.1)))
        });
        let has_grown = late.0 > early.0 + MEMORY_SLACK_KB || late.1 > early.1 + DESCRIPTOR_SLACK;
        let verdict = if has_grown { "GREW" } else { "flat" };
        println!("replica {replica}: {early:?} to {late:?}, {verdict}");
        is_flat &= !has_grown;
    }
    if is_flat { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
