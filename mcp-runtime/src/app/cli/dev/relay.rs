//! Passes messages between the host and the server, and decides when to build and to swap.
//!
//! A change starts a build, and requests are held. After a good build the calls in flight finish, the
//! old server ends, and only then does the new one start, as both may want the same lock or port.
//! After a bad build the old server stays for the listings, and calls get the errors.

use std::process::{ExitCode, ExitStatus};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use super::build::Build;
use super::host::Host;
use super::message::{Message, compose, take};
use super::process::{Launcher, Process};
use super::project::Project;
use super::session::Session;
use super::sources::{Sources, stamp};
use super::{Event, Source, log};
use crate::app::cli::traffic::OWN_ID;
use crate::base::stderr;
use crate::base::sync::{BoxFuture, poll_once};

/// How often the sources are looked at.
const POLL: Duration = Duration::from_millis(200);
/// How often a process that is ending is looked at.
const QUICK_POLL: Duration = Duration::from_millis(1);
/// Hosts give up on a slow handshake or listing, so after this much of a build the old server answers.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);
/// How long a new build waits for the calls in flight, before their server is told to end.
const CALL_PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Relay {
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
    /// The host's requests that the server has.
    in_flight: Vec<Message>,
    /// The server's requests that the host has.
    questions: Vec<Message>,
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
            in_flight: Vec::new(),
            questions: Vec::new(),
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
                // At a signal, a server does not wait for its calls. Windows sends it to both.
                #[cfg(unix)]
                self.server.iter_mut().for_each(|server| server.child.terminate(false));
                self.leave();
            }
            if self.host.is_gone {
                self.leave();
            }
            if let Some(status) = self.server.as_mut().and_then(Process::ending) {
                self.bury(status);
            }
            if let Some(status) = self.build.as_mut().and_then(|build| build.cargo.ending()) {
                self.conclude_build(status);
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
            let is_ending = self.server.as_ref().is_some_and(Process::is_ending)
                || self.build.as_ref().is_some_and(|build| build.cargo.is_ending());
            match events.recv_timeout(if is_ending { QUICK_POLL } else { POLL }) {
                Ok((Source::Host, Some(line))) if !self.is_leaving => self.hear_host(line),
                Ok((Source::Host, _)) => self.leave(),
                Ok((Source::Output(id), Some(line))) => self.hear_output(id, &line),
                Ok((Source::Log(id), Some(line))) => self.hear_log(id, &line),
                Ok((stream, None)) => {
                    self.server.iter_mut().for_each(|server| server.child.note_end(stream));
                    self.build.iter_mut().for_each(|build| build.cargo.note_end(stream));
                }
                Err(_) => {}
            }
        }
    }

    /// The server or the build that has this process id, unless it is an earlier one.
    fn child(&mut self, id: u32) -> (Option<&mut Process>, Option<&mut Build>) {
        let server = self.server.as_mut().filter(|server| server.child.id() == id);
        (server, self.build.as_mut().filter(|build| build.cargo.id() == id))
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
            match Build::start(&mut self.project, &self.events) {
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

    fn conclude_build(&mut self, status: ExitStatus) {
        let Some(build) = self.build.take() else { return };
        let ((started, clock), ended) = (build.started, Instant::now());
        self.is_stale |= self.sources.learn(&self.project, &build.blamed, clock);
        if self.is_stale {
            return log("a file changed during the build");
        }
        self.fault = (!status.success()).then(|| build.report());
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
        match self.launcher.launch(&self.project.program, &self.events) {
            Ok(server) => self.session.introduce(self.server.insert(server)),
            Err(error) => {
                let cause = format!("{} cannot be run: {error}", self.project.program.display());
                log(&cause);
                (self.fault, self.has_failed) = (Some(cause), true);
            }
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
        let last_lines = server.last_lines.join("\n");
        let cause = format!("The server {what} ({status}). Its log ends:\n\n{last_lines}");
        if !server.is_closed() {
            log(&format!("the server {what} ({status})"));
            // Only a request restarts it, so that a server which always crashes does not do so for ever.
            self.is_stale |= !self.in_flight.is_empty();
        }
        for question in std::mem::take(&mut self.questions) {
            let params = format!(r#"{{"requestId":{}}}"#, question.id);
            self.host.say(&compose(None, "notifications/cancelled", &params));
        }
        for request in std::mem::take(&mut self.in_flight) {
            self.host.refuse(&request, &cause);
        }
        if !server.is_closed() && !server.is_ready {
            self.fault.get_or_insert(cause);
        }
    }

    fn leave(&mut self) {
        (self.is_leaving, self.build) = (true, None);
        for (_, requests) in std::mem::take(&mut self.held) {
            for request in &requests {
                self.host.refuse(request, "`dev` was stopped before the server had this request.");
            }
        }
        self.server.iter_mut().for_each(Process::close);
    }

    fn hear_host(&mut self, line: Vec<u8>) {
        let mut requests = Vec::new();
        for message in Message::all_in(&line) {
            if message.is_request() {
                requests.push(message);
            } else if let Some(id) = message.cancelled_id() {
                self.held.retain(|(_, held)| !matches!(&held[..], [one] if one.id == id));
                take(&mut self.in_flight, id);
                self.session.end_stream(id);
            } else {
                take(&mut self.questions, &message.id);
            }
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
        for mut request in requests {
            request.is_forwarded = true;
            if request.method == "subscriptions/listen" {
                self.session.open_stream(request);
            } else {
                self.in_flight.push(request);
            }
        }
    }

    fn hear_log(&mut self, id: u32, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        stderr::say(&line);
        match self.child(id) {
            (Some(server), _) => server.read_log(&line),
            (_, Some(build)) => build.read_log(&line),
            _ => {}
        }
    }

    fn hear_output(&mut self, id: u32, line: &[u8]) {
        match self.child(id) {
            (Some(_), _) => {
                let mut is_for_host = false;
                for message in Message::all_in(line) {
                    is_for_host |= self.take_note(message);
                }
                if is_for_host {
                    self.host.pass(line);
                }
            }
            (_, Some(build)) => build.read_output(line),
            _ => {}
        }
    }

    /// Notes a message of the server's, and says whether the host is to have it.
    fn take_note(&mut self, message: Message) -> bool {
        let id = &message.id;
        if message.is_request() {
            self.questions.push(message);
        } else if !message.is_reply() {
            message.cancelled_id().and_then(|id| take(&mut self.questions, id));
            return !self.session.is_repeat(&message);
        } else if id.starts_with(OWN_ID) {
            if self.session.compare(&message, &mut self.host) {
                self.server.iter_mut().for_each(|server| server.is_ready = true);
                if let Some(built) = self.swapping.take() {
                    log(&format!("serving {} ms after the build", built.elapsed().as_millis()));
                }
            }
            return false;
        } else if self.session.has_stream(id) {
            // A server ends its streams as it stops, but the next one carries them on.
            if message.is_success() && !self.is_leaving {
                return false;
            }
            self.session.end_stream(id);
        } else if let Some(request) = take(&mut self.in_flight, id)
            && message.is_success()
        {
            self.session.note(request);
        }
        true
    }
}
