//! Passes messages between the host and the server, and decides when to build and to swap.
//!
//! A change starts a build, and requests are held. After a good build the calls in flight finish, the
//! old server ends, and only then does the new one start, as both may want the same lock or port.
//! After a bad build the old server stays for the listings, and calls get the errors.

use std::collections::HashSet;
use std::process::{ExitCode, ExitStatus};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::build::{Build, Report};
use super::host::Host;
use super::message::{Message, compose};
use super::process::{Launcher, Process};
use super::project::Project;
use super::session::Session;
use super::sources::{Sources, stamp};
use super::{Event, log};
use crate::app::cli::traffic::OWN_ID;
use crate::base::sync::{BoxFuture, poll_once};

/// How often the sources are looked at.
const POLL: Duration = Duration::from_millis(200);
/// How often a server that is ending is looked at.
const QUICK_POLL: Duration = Duration::from_millis(1);
/// Hosts give up on a slow handshake or listing, so after this much of a build the old server answers.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);
/// How long a new build waits for the calls in flight, before their server is told to end.
const CALL_PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Relay {
    // The server goes before the launcher, which removes its file.
    server: Option<Process>,
    launcher: Launcher,
    project: Project,
    sources: Sources,
    host: Host,
    session: Session,
    events: Sender<Event>,
    /// Whether a build is called for.
    is_stale: bool,
    build: Option<Build>,
    /// When a build ended whose server has yet to start.
    built: Option<Instant>,
    /// The same, until that server is ready.
    swapping: Option<Instant>,
    /// Why calls cannot be served.
    fault: Option<String>,
    /// Each line that is held, with its requests.
    held: Vec<(Vec<u8>, Vec<Message>)>,
    /// Since when requests have been held.
    holding: Option<Instant>,
    /// The host's requests that the server has, by id.
    in_flight: IndexMap<String, Message>,
    /// The ids of the server's requests that the host has.
    questions: HashSet<String>,
    is_leaving: bool,
    has_failed: bool,
}

impl Relay {
    pub(super) fn new(
        project: Project,
        launcher: Launcher,
        host: Host,
        events: Sender<Event>,
    ) -> Self {
        Self {
            server: None,
            launcher,
            sources: Sources::new(&project),
            project,
            host,
            session: Session::default(),
            events,
            // A host starts whatever was last built, which may be behind the sources.
            is_stale: true,
            build: None,
            built: None,
            swapping: None,
            fault: None,
            held: Vec::new(),
            holding: None,
            in_flight: IndexMap::new(),
            questions: HashSet::new(),
            is_leaving: false,
            has_failed: false,
        }
    }

    /// Runs until the host has left or `signal` is ready, and then until the server has ended.
    pub(super) fn run(mut self, events: &Receiver<Event>, signal: BoxFuture<()>) -> ExitCode {
        let (mut signal, mut looked) = (Some(signal), Instant::now());
        self.launch();
        loop {
            if signal.take_if(|signal| poll_once(signal).is_ready()).is_some() {
                self.server.iter_mut().for_each(Process::hurry);
                self.leave();
            }
            if self.host.is_gone {
                self.leave();
            }
            if let Some(status) = self.server.as_mut().and_then(Process::ending) {
                self.bury(status);
            }
            if self.is_leaving && self.server.is_none() {
                return if self.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS };
            }
            if !self.is_leaving {
                if looked.elapsed() >= POLL {
                    self.is_stale |= self.sources.have_changed();
                    looked = Instant::now();
                }
                self.advance();
            }
            let is_ending = self.server.as_ref().is_some_and(Process::is_ending);
            match events.recv_timeout(if is_ending { QUICK_POLL } else { POLL }) {
                Ok(Event::Host(Some(line))) if !self.is_leaving => self.hear_host(line),
                Ok(Event::Host(_)) => self.leave(),
                Ok(Event::Server(id, line)) => self.hear_server(id, line),
                Ok(Event::Built(report)) => self.conclude_build(&report),
                Err(_) => {}
            }
        }
    }

    /// Whether the server that should take the next request is yet to be ready.
    fn is_changing(&self) -> bool {
        let is_between = self.server.is_some() && self.serving().is_none();
        self.is_stale || self.build.is_some() || self.built.is_some() || is_between
    }

    fn serving(&self) -> Option<&Process> {
        self.server.as_ref().filter(|server| server.is_ready && !server.is_ending())
    }

    fn advance(&mut self) {
        // A server that ended by itself is started again when it is next needed.
        let is_missing = self.server.is_none() && self.fault.is_none() && !self.is_changing();
        self.is_stale |= is_missing && !self.held.is_empty();
        if self.is_stale && self.build.is_none() {
            (self.is_stale, self.built) = (false, None);
            match Build::start(&self.project, self.events.clone()) {
                Ok(build) => self.build = Some(build),
                Err(cause) => self.fault = Some(cause),
            }
        }
        match (self.built, &mut self.server) {
            (Some(_), None) => self.launch(),
            (Some(built), Some(server))
                if self.in_flight.is_empty() || built.elapsed() > CALL_PATIENCE =>
            {
                server.close();
            }
            _ => {}
        }
        self.release();
    }

    fn conclude_build(&mut self, report: &Report) {
        let Some(build) = self.build.take() else { return };
        let ((started, clock), ended) = (build.started, Instant::now());
        let outcome = build.finish(report);
        self.is_stale |= self.sources.learn(&self.project, &report.blamed, clock);
        if self.is_stale {
            return log("a file changed during the build");
        }
        self.fault = outcome.err();
        let running = self.server.as_ref().filter(|server| !server.is_ending());
        if self.fault.is_some() {
            log("the build failed, and calls will get its errors");
        } else if running.is_none_or(|server| server.build != stamp(&self.project.program)) {
            log(&format!("built in {:.1} s", started.elapsed().as_secs_f32()));
            self.built = Some(ended);
        }
    }

    fn launch(&mut self) {
        self.swapping = self.built.take();
        self.host.trim_record();
        match self.launcher.launch(self.events.clone()) {
            Ok(server) => {
                self.session.introduction().iter().for_each(|line| server.send(line.as_bytes()));
                self.server = Some(server);
            }
            Err(cause) => (self.fault, self.has_failed) = (Some(cause), true),
        }
    }

    /// Settles what a server that has ended leaves open.
    fn bury(&mut self, status: ExitStatus) {
        let Some(server) = self.server.take() else { return };
        self.has_failed = !status.success();
        let what = match (server.is_closed(), server.is_ready) {
            (true, _) => "was stopped before it replied",
            (false, true) => "crashed, and will be started again",
            (false, false) => "builds, but does not start",
        };
        let cause =
            format!("The server {what} ({status}). Its log ends:\n\n{}", server.last_words());
        if !server.is_closed() {
            log(&format!("the server {what} ({status})"));
            // Only a request restarts it, so that a server which always crashes does not do so for ever.
            self.is_stale |= !self.in_flight.is_empty();
        }
        for id in std::mem::take(&mut self.questions) {
            let params = format!(r#"{{"requestId":{id}}}"#);
            self.host.say(&compose(None, "notifications/cancelled", &params));
        }
        for request in std::mem::take(&mut self.in_flight).values() {
            self.host.refuse(request, &cause);
        }
        if !server.is_closed() && !server.is_ready {
            self.fault.get_or_insert(cause);
        }
    }

    fn leave(&mut self) {
        (self.is_leaving, self.build) = (true, None);
        for request in std::mem::take(&mut self.held).iter().flat_map(|(_, requests)| requests) {
            self.host.refuse(request, "`dev` was stopped before the server had this request.");
        }
        self.server.iter_mut().for_each(Process::close);
    }

    fn hear_host(&mut self, line: Vec<u8>) {
        let (requests, others): (Vec<_>, Vec<_>) =
            Message::all_in(&line).into_iter().partition(|it| it.request_id().is_some());
        for id in others.iter().filter_map(Message::cancelled_id) {
            self.held
                .retain(|(_, held)| !matches!(&held[..], [one] if one.request_id() == Some(id)));
            self.in_flight.shift_remove(id);
            self.session.end_stream(id);
        }
        for id in others.iter().filter_map(Message::reply_id) {
            self.questions.remove(id);
        }
        match &requests[..] {
            [] => self.server.iter().for_each(|server| server.send(&line)),
            [ping] if ping.method == "ping" && (self.is_changing() || self.server.is_none()) => {
                self.host.answer_ping(ping);
            }
            _ => {
                // What was wrong may have been outside the sources, so each call tries again.
                let needs_new =
                    requests.iter().any(Message::needs_new_code) || self.server.is_none();
                self.is_stale |= self.fault.is_some() && needs_new && !self.is_changing();
                self.is_stale |= self.sources.have_changed();
                self.held.push((line, requests));
            }
        }
    }

    /// Forwards or refuses the held requests that need wait no longer.
    fn release(&mut self) {
        let (is_changing, is_serving) = (self.is_changing(), self.serving().is_some());
        self.holding = is_changing.then(|| self.holding.unwrap_or_else(Instant::now));
        let is_slow = self.holding.is_some_and(|since| since.elapsed() > LISTING_PATIENCE);
        for (line, requests) in std::mem::take(&mut self.held) {
            let is_call = requests.iter().any(Message::needs_new_code);
            match &self.fault {
                Some(fault) if !is_changing && (is_call || !is_serving) => {
                    requests.iter().for_each(|request| self.host.refuse(request, fault));
                    if !is_call {
                        self.session.forget_lists();
                    }
                }
                _ if is_serving && (!is_changing || is_slow && !is_call) => {
                    self.forward(&line, requests)
                }
                _ => self.held.push((line, requests)),
            }
        }
    }

    fn forward(&mut self, line: &[u8], requests: Vec<Message>) {
        self.server.iter().for_each(|server| server.send(line));
        for request in requests {
            let id = request.id.clone().unwrap_or_default();
            if request.method == "subscriptions/listen" {
                self.session.open_stream(&id, &request);
            } else {
                self.in_flight.insert(id, request);
            }
        }
    }

    fn hear_server(&mut self, id: u32, line: Option<Vec<u8>>) {
        let Some(server) = self.server.as_mut().filter(|server| server.id() == id) else { return };
        let Some(line) = line else {
            server.has_output = false;
            return;
        };
        let mut is_for_host = false;
        for message in Message::all_in(&line) {
            is_for_host |= self.take_note(&message);
        }
        if is_for_host {
            self.host.pass(&line);
        }
    }

    /// Notes a message of the server's, and says whether the host is to have it.
    fn take_note(&mut self, message: &Message) -> bool {
        let Some(server) = &mut self.server else { return false };
        match message.reply_id() {
            Some(id) if id.starts_with(OWN_ID) => {
                let (news, is_ready) = self.session.compare(id, message);
                news.iter().for_each(|notification| self.host.say(notification));
                server.is_ready |= is_ready;
                if let Some(built) = self.swapping.take_if(|_| is_ready) {
                    log(&format!("serving {} ms after the build", built.elapsed().as_millis()));
                }
                return false;
            }
            // A server ends its streams as it stops, but the next one carries them on.
            Some(id) if self.session.has_stream(id) => {
                if message.is_success() && !self.is_leaving {
                    return false;
                }
                self.session.end_stream(id);
            }
            Some(id) => {
                if let Some(request) =
                    self.in_flight.shift_remove(id).filter(|_| message.is_success())
                {
                    self.session.note(request);
                }
            }
            None => {
                self.questions.extend(message.request_id().map(String::from));
                self.questions.retain(|id| message.cancelled_id() != Some(id));
                return !self.session.is_repeat(message);
            }
        }
        true
    }
}
