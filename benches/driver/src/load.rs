//! Keeps a server busy with one request, and checks every reply at little cost.

use std::collections::VecDeque;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use serde_json::Value;

use crate::client::{Client, ID_DIGITS};
use crate::expect;
use crate::process::Process;
use crate::table::{median, micros};
use crate::workloads::{Call, Workload};

/// A turn ends after this many calls, however much time is left.
const MOST_CALLS: usize = 20_000_000;

type Id = [u8; ID_DIGITS];

fn digits(mut id: u32) -> Id {
    let mut digits = [0; ID_DIGITS];
    for digit in digits.iter_mut().rev() {
        (*digit, id) = (b'0' + (id % 10) as u8, id / 10);
    }
    digits
}

/// A message with its id cut out.
struct Template {
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Template {
    fn new(message: &[u8], id: &Value) -> Result<Self> {
        let id = id.to_string();
        let at = memmem::find(message, id.as_bytes()).filter(|_| id.len() == ID_DIGITS);
        let at = at.with_context(|| format!("no request has the id {id}"))?;
        Ok(Self { before: message[..at].into(), after: message[at + ID_DIGITS..].into() })
    }

    /// The id of `message`, if it is otherwise the same byte for byte.
    fn id_of(&self, message: &[u8]) -> Option<Id> {
        message.strip_prefix(&*self.before)?.strip_suffix(&*self.after)?.try_into().ok()
    }
}

struct Checker {
    call: Call,
    /// The last reply that was parsed and found right.
    verified: Option<Template>,
    parsed: usize,
}

impl Checker {
    fn check(&mut self, message: &[u8]) -> Result<Id> {
        if let Some(id) = self.verified.as_ref().and_then(|reply| reply.id_of(message)) {
            return Ok(id);
        }
        let reply: Value = serde_json::from_slice(message)?;
        let id = reply["id"].clone();
        self.call.check(&expect::result(reply)?)?;
        self.parsed += 1;
        self.verified.insert(Template::new(message, &id)?).id_of(message).context("no id")
    }
}

struct Lane {
    client: Client,
    request: Template,
    in_flight: VecDeque<(Id, Instant)>,
}

impl Lane {
    fn open(process: &Process, workload: &Workload) -> Result<Self> {
        let mut client = Client::open(process.link()?, workload.era)?;
        let (method, params) = workload.call.method_and_params();
        let mut request = client.request(method, params);
        if workload.worst_order {
            reverse_keys(&mut request["params"]);
            reverse_keys(&mut request);
        }
        let template = Template::new(&client.frame(&request), &request["id"])?;
        Ok(Self { client, request: template, in_flight: VecDeque::new() })
    }

    /// Replaces the requests that have been answered, in one write.
    fn top_up(&mut self, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        if self.client.link.is_busy() || self.in_flight.len() == depth {
            return Ok(());
        }
        out.clear();
        let now = Instant::now();
        while self.in_flight.len() < depth {
            let id = digits(self.client.next_id());
            for part in [&self.request.before[..], &id, &self.request.after] {
                out.extend_from_slice(part);
            }
            self.in_flight.push_back((id, now));
        }
        self.client.link.send(out)
    }

    fn collect(&mut self, checker: &mut Checker, latencies: &mut Vec<Duration>) -> Result<()> {
        let mut arrival = None;
        self.client.link.receive(|message| {
            let arrival = *arrival.get_or_insert_with(Instant::now);
            let id = checker.check(message)?;
            let place = self.in_flight.iter().position(|(sent, _)| *sent == id);
            let request = place.and_then(|place| self.in_flight.remove(place));
            latencies.push(arrival - request.context("a reply to no request in flight")?.1);
            Ok(())
        })
    }

    fn is_waiting(&self) -> bool {
        !self.in_flight.is_empty() || self.client.link.is_busy()
    }
}

fn reverse_keys(object: &mut Value) {
    if let Value::Object(members) = object {
        *members = std::mem::take(members).into_iter().rev().collect();
    }
}

/// What one turn measured.
pub struct Turn {
    pub elapsed: Duration,
    pub cpu: Duration,
    /// One for each call.
    pub latencies: Vec<Duration>,
    /// Replies that differed from the one before in more than their id, and so cost a full parse.
    pub parsed: usize,
}

pub struct Load {
    pub process: Process,
    lanes: Vec<Lane>,
    depth: usize,
    checker: Checker,
}

impl Load {
    pub fn start(command: Command, workload: &Workload, allowance: Duration) -> Result<Self> {
        let process = Process::start(command, workload.transport, allowance)?;
        let lanes = (0..workload.connections).map(|_| Lane::open(&process, workload));
        let lanes = lanes.collect::<Result<_>>()?;
        let checker = Checker { call: workload.call, verified: None, parsed: 0 };
        Ok(Self { process, lanes, depth: workload.depth, checker })
    }

    /// Sends requests for `length`, then waits for the last replies.
    pub fn turn(&mut self, length: Duration) -> Result<Turn> {
        let (mut latencies, mut out) = (Vec::new(), Vec::new());
        let watch = |lane: &Lane| libc::pollfd {
            fd: lane.client.link.descriptor(),
            events: libc::POLLIN,
            revents: libc::POLLIN,
        };
        let mut watches: Vec<_> = self.lanes.iter().map(watch).collect();
        let (cpu, start) = (self.process.cpu()?, Instant::now());
        self.lanes.iter_mut().try_for_each(|lane| lane.top_up(self.depth, &mut out))?;
        while self.lanes.iter().any(Lane::is_waiting) {
            // A lone lane waits in `read`, which saves a system call.
            if watches.len() > 1 {
                // SAFETY: the pointer and the length describe `watches`.
                let ready = unsafe { libc::poll(watches.as_mut_ptr(), watches.len() as _, -1) };
                ensure!(ready > 0, "poll failed: {}", std::io::Error::last_os_error());
            }
            for (lane, _) in self.lanes.iter_mut().zip(&watches).filter(|(_, it)| it.revents != 0) {
                lane.collect(&mut self.checker, &mut latencies)?;
                if start.elapsed() < length && latencies.len() < MOST_CALLS {
                    lane.top_up(self.depth, &mut out)?;
                }
            }
        }
        let (elapsed, cpu) = (start.elapsed(), self.process.cpu()? - cpu);
        // A timer may round a little in either direction.
        let has_slept = || median(latencies.iter().copied().map(micros)) > 900.0;
        ensure!(self.checker.call != Call::Sleep || has_slept(), "it replied without sleeping");
        Ok(Turn { elapsed, cpu, latencies, parsed: std::mem::take(&mut self.checker.parsed) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(id: &str, sum: &str) -> Vec<u8> {
        let result = format!(r#"{{"content":[{{"type":"text","text":"{sum}"}}]}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into()
    }

    #[test]
    fn later_replies_are_checked_as_strictly_as_the_first() {
        let mut checker = Checker { call: Call::Add, verified: None, parsed: 0 };
        assert!(checker.check(&reply("731000001", "6913")).is_err());
        for id in [731_000_001, 731_000_002] {
            assert_eq!(checker.check(&reply(&id.to_string(), "6912")).unwrap(), digits(id));
        }
        assert_eq!(checker.parsed, 1);
        assert!(checker.check(&reply("731000003", "6913")).is_err());
        assert!(checker.check(&reply("\"731000003\"", "6912")).is_err());
        assert!(checker.check(br#"{"jsonrpc":"2.0","id":731000003,"error":{}}"#).is_err());
    }
}
