//! The rows of the comparison, and their targets.

use crate::calls::Call;
use crate::client::Era;
use crate::link::Transport;

/// The table that a row is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Set {
    /// What most tools do, on real inputs. It has servers of its own.
    Everyday,
    Protocol,
    Harder,
}

impl Set {
    pub const ALL: [Self; 3] = [Self::Everyday, Self::Protocol, Self::Harder];

    pub fn title(self) -> &'static str {
        match self {
            Self::Everyday => "Everyday work",
            Self::Protocol => "Handlers that do almost nothing",
            Self::Harder => "Harder cases",
        }
    }

    /// The name by which `--rows` picks all of it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Everyday => "everyday",
            Self::Protocol => "protocol",
            Self::Harder => "harder",
        }
    }

    /// The geometric mean that the set should reach, in times less CPU than the best peer.
    pub fn target(self) -> Option<f64> {
        match self {
            Self::Everyday => Some(3.0),
            Self::Protocol => Some(4.0),
            Self::Harder => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Serving {
    Plain,
    /// With a bearer token, middleware and paging.
    Guarded,
    /// Mounted in an axum app.
    Mounted,
}

/// What a row's CPU should be.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// This many times less than the best peer's.
    Times(f64),
    NearFloor,
    /// It counts only in its set's mean.
    None,
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub title: &'static str,
    pub call: Call,
    pub set: Set,
    pub transport: Transport,
    pub era: Era,
    pub serving: Serving,
    pub connections: usize,
    /// Requests in flight on each connection.
    pub depth: usize,
    /// Puts `arguments` before `name`, and `params` before `method`.
    pub worst_order: bool,
    pub target: Target,
}

const fn stdio(name: &'static str, title: &'static str, call: Call) -> Workload {
    Workload {
        name,
        title,
        call,
        set: Set::Protocol,
        transport: Transport::Stdio,
        era: Era::Modern,
        serving: Serving::Plain,
        connections: 1,
        depth: 1,
        worst_order: false,
        target: Target::None,
    }
}

const fn http(name: &'static str, title: &'static str, call: Call, connections: usize) -> Workload {
    Workload { transport: Transport::Http, connections, ..stdio(name, title, call) }
}

impl Workload {
    const fn everyday(self, target: Target) -> Self {
        Self { set: Set::Everyday, target, ..self }
    }

    const fn harder(self) -> Self {
        Self { set: Set::Harder, ..self }
    }

    const fn legacy(self) -> Self {
        Self { era: Era::Legacy, ..self }
    }

    const fn in_flight(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    const fn served(self, serving: Serving) -> Self {
        Self { serving, ..self }.everyday(Target::None)
    }

    const fn worst(self) -> Self {
        Self { worst_order: true, ..self }.harder()
    }
}

/// The connections of an everyday row on HTTP, and the calls in flight where there are several.
pub const SEVERAL: usize = 8;

pub const ADD: Workload = stdio("add", "stdio, `add`, one at a time", Call::Add);

pub const WORKLOADS: [Workload; 28] = [
    stdio("source", "stdio, 50 KB of source out", Call::Source).everyday(Target::Times(3.0)),
    http("http-source", "HTTP, 50 KB of source out", Call::Source, SEVERAL)
        .everyday(Target::Times(3.0)),
    stdio("value", "stdio, a 20 KB `Value` passed through", Call::Reply)
        .everyday(Target::Times(2.5)),
    http("http-value", "HTTP, a 20 KB `Value` passed through", Call::Reply, SEVERAL)
        .everyday(Target::Times(2.5)),
    stdio("worker", "stdio, waits for a thread", Call::Query).everyday(Target::NearFloor),
    stdio("worker-8", "stdio, waits for a thread, 8 in flight", Call::Query)
        .in_flight(SEVERAL)
        .everyday(Target::Times(3.0)),
    http("http-worker", "HTTP, waits for a thread", Call::Query, SEVERAL)
        .everyday(Target::Times(3.0)),
    stdio("enums", "stdio, 40 tagged enums in", Call::Edit).everyday(Target::Times(4.0)),
    http("http-enums", "HTTP, 40 tagged enums in", Call::Edit, SEVERAL)
        .everyday(Target::Times(4.0)),
    stdio("backend", "stdio, calls a backend", Call::Fetch).everyday(Target::None),
    http("http-backend", "HTTP, calls a backend", Call::Fetch, SEVERAL).everyday(Target::None),
    http(
        "http-guarded",
        "HTTP, 100 lines out, with auth, middleware and paging",
        Call::Head,
        SEVERAL,
    )
    .served(Serving::Guarded),
    http("http-axum", "HTTP, 100 lines out, mounted in axum", Call::Head, SEVERAL)
        .served(Serving::Mounted),
    ADD,
    stdio("add-32", "stdio, `add`, 32 in flight", Call::Add).in_flight(32),
    stdio("add-2025", "stdio, `add`, one at a time, 2025-11-25", Call::Add).legacy(),
    stdio("echo", "stdio, `echo` of 256 KB with escapes", Call::Echo),
    stdio("summarize", "stdio, `summarize` of 500 orders", Call::Summarize),
    stdio("rows", "stdio, `rows` of 500", Call::Rows),
    stdio("list", "stdio, list 48 tools", Call::List),
    http("http-add", "HTTP, `add`, 16 connections", Call::Add, 16),
    http("http-add-2025", "HTTP, `add`, 16 connections, 2025-11-25", Call::Add, 16).legacy(),
    http("http-rows", "HTTP, `rows` of 500, 4 connections", Call::Rows, 4),
    stdio("echo-worst", "stdio, `echo`, keys in the worst order", Call::Echo).worst(),
    stdio("summarize-worst", "stdio, `summarize`, keys in the worst order", Call::Summarize)
        .worst(),
    stdio("sleep", "stdio, async `sleep` of 1 ms, one at a time", Call::Sleep).harder(),
    stdio("sleep-32", "stdio, async `sleep` of 1 ms, 32 in flight", Call::Sleep)
        .in_flight(32)
        .harder(),
    http("http-sleep", "HTTP, async `sleep` of 1 ms, 16 connections", Call::Sleep, 16).harder(),
];
