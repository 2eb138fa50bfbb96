//! Keeps a server busy with a workload's requests in turn, and checks every reply at little cost.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use serde_json::Value;

use crate::calls::{Call, Case};
use crate::client::{Client, ID_DIGITS};
use crate::process::Process;
use crate::table::{median, micros};
use crate::workloads::{Serving, Workload};
use crate::{expect, guards};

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

    /// Whether `message` is this one with that id, byte for byte.
    fn matches(&self, message: &[u8], id: &Id) -> bool {
        let Some((before, rest)) = message.split_at_checked(self.before.len()) else {
            return false;
        };
        rest.strip_prefix(id).is_some_and(|after| after == self.after) && before == self.before
    }
}

/// A request that has yet to be answered.
struct Sent {
    id: Id,
    case: usize,
    time: Instant,
}

struct Checker {
    cases: Vec<Case>,
    /// For each case, the last reply that was parsed and found right.
    verified: Vec<Option<Template>>,
    parsed: usize,
}

impl Checker {
    fn new(cases: Vec<Case>) -> Self {
        Self { verified: cases.iter().map(|_| None).collect(), cases, parsed: 0 }
    }

    /// The place of the request to which `message` is the right reply.
    fn check(&mut self, message: &[u8], in_flight: &VecDeque<Sent>) -> Result<usize> {
        let is_answered = |sent: &Sent| {
            self.verified[sent.case].as_ref().is_some_and(|reply| reply.matches(message, &sent.id))
        };
        if let Some(place) = in_flight.iter().position(is_answered) {
            return Ok(place);
        }
        let reply: Value = serde_json::from_slice(message)?;
        let id = reply["id"].clone();
        let result = expect::result(reply)?;
        let place = in_flight.iter().position(|sent| sent.id == id.to_string().as_bytes());
        let place = place.context("a reply to no request in flight")?;
        let case = in_flight[place].case;
        self.cases[case].wanted.check(&result)?;
        self.parsed += 1;
        self.verified[case] = Some(Template::new(message, &id)?);
        Ok(place)
    }
}

struct Lane {
    client: Client,
    /// One for each case.
    requests: Vec<Template>,
    next_case: usize,
    in_flight: VecDeque<Sent>,
}

impl Lane {
    fn open(process: &Process, workload: &Workload, cases: &[Case], number: usize) -> Result<Self> {
        let mut link = process.link()?;
        link.token = (workload.serving == Serving::Guarded).then(|| guards::TOKEN.into());
        let mut client = Client::open(link, workload.era)?;
        let template = |case: &Case| {
            let mut request = client.request(case.method, case.params.clone());
            if workload.worst_order {
                reverse_keys(&mut request["params"]);
                reverse_keys(&mut request);
            }
            Template::new(&client.frame(&request), &request["id"])
        };
        let requests = cases.iter().map(template).collect::<Result<_>>()?;
        Ok(Self { client, requests, next_case: number % cases.len(), in_flight: VecDeque::new() })
    }

    /// Replaces the requests that have been answered, in one write.
    fn top_up(&mut self, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        if self.client.link.is_busy() || self.in_flight.len() == depth {
            return Ok(());
        }
        out.clear();
        let time = Instant::now();
        while self.in_flight.len() < depth {
            let (id, case) = (digits(self.client.next_id()), self.next_case);
            for part in [&self.requests[case].before[..], &id, &self.requests[case].after] {
                out.extend_from_slice(part);
            }
            self.in_flight.push_back(Sent { id, case, time });
            self.next_case = (case + 1) % self.requests.len();
        }
        self.client.link.send(out)
    }

    fn collect(&mut self, checker: &mut Checker, latencies: &mut Vec<Duration>) -> Result<()> {
        let mut arrival = None;
        self.client.link.receive(|message| {
            let arrival = *arrival.get_or_insert_with(Instant::now);
            let place = checker.check(message, &self.in_flight)?;
            latencies.extend(self.in_flight.remove(place).map(|sent| arrival - sent.time));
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
    /// Replies that differed from the last to that request in more than their id, and so cost a full parse.
    pub parsed: usize,
}

pub struct Load {
    pub process: Process,
    lanes: Vec<Lane>,
    workload: Workload,
    checker: Checker,
}

impl Load {
    pub fn start(process: Process, workload: Workload, cases: Vec<Case>) -> Result<Self> {
        let open = |number| Lane::open(&process, &workload, &cases, number);
        let lanes = (0..workload.connections).map(open).collect::<Result<_>>()?;
        Ok(Self { process, lanes, workload, checker: Checker::new(cases) })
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
        self.lanes.iter_mut().try_for_each(|lane| lane.top_up(self.workload.depth, &mut out))?;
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
                    lane.top_up(self.workload.depth, &mut out)?;
                }
            }
        }
        let (elapsed, cpu) = (start.elapsed(), self.process.cpu()? - cpu);
        // A timer may round a little in either direction.
        let has_slept = || median(latencies.iter().copied().map(micros)) > 900.0;
        ensure!(self.workload.call != Call::Sleep || has_slept(), "it replied without sleeping");
        Ok(Turn { elapsed, cpu, latencies, parsed: std::mem::take(&mut self.checker.parsed) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calls::Wanted;

    fn reply(id: &str, sum: &str) -> Vec<u8> {
        let result = format!(r#"{{"content":[{{"type":"text","text":"{sum}"}}]}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into()
    }

    #[test]
    fn later_replies_are_checked_as_strictly_as_the_first() {
        let case =
            |sum: &str| Case { method: "", params: Value::Null, wanted: Wanted::Text(sum.into()) };
        let mut checker = Checker::new(vec![case("6912"), case("7")]);
        let sent = |(id, case)| Sent { id: digits(id), case, time: Instant::now() };
        let in_flight = [(731_000_001, 0), (731_000_002, 0), (731_000_003, 1)].map(sent).into();
        let mut check = |message: &[u8]| checker.check(message, &in_flight).ok();
        assert_eq!(check(&reply("731000001", "6913")), None);
        assert_eq!(check(&reply("731000001", "6912")), Some(0));
        assert_eq!(check(&reply("731000002", "6912")), Some(1));
        assert_eq!(check(&reply("731000003", "7")), Some(2));
        assert_eq!(check(&reply("731000002", "6913")), None);
        assert_eq!(check(&reply("731000003", "6912")), None, "the reply to another case");
        assert_eq!(check(&reply("731000004", "6912")), None);
        assert_eq!(check(&reply("\"731000002\"", "6912")), None);
        assert_eq!(check(br#"{"jsonrpc":"2.0","id":731000002,"error":{}}"#), None);
        assert_eq!(checker.parsed, 2);
    }
}
