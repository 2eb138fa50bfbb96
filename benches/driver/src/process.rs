//! A running server, and what it has used.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::link::{Link, Transport};

/// How long past its allowance a server may take before it counts as stuck.
const PATIENCE: Duration = Duration::from_secs(30);

/// Parts of the log lines that a healthy server writes, also for requests that are meant to fail.
const USUAL: [&str; 4] = ["running on stdio", "`paged`", "refused a token", "a call failed"];

pub struct Process {
    child: Arc<Mutex<Child>>,
    pub id: u32,
    address: Option<String>,
    /// Ends the watchdog when dropped.
    _watchdog: mpsc::Sender<()>,
}

impl Process {
    /// Starts a server. It is killed once it outlives `allowance`, which ends any read or write
    /// that waits for it, so the links need no timeouts.
    pub fn start(mut command: Command, transport: Transport, allowance: Duration) -> Result<Self> {
        if transport == Transport::Http {
            command.args(["--http", "127.0.0.1:0"]);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
        let mut log = BufReader::new(child.stderr.take().context("no stderr")?).lines();
        let (id, child) = (child.id(), Arc::new(Mutex::new(child)));
        let (watchdog, dropped) = mpsc::channel();
        let mut process = Self { child: child.clone(), id, address: None, _watchdog: watchdog };
        std::thread::spawn(move || {
            if dropped.recv_timeout(allowance + PATIENCE) == Err(RecvTimeoutError::Timeout) {
                eprintln!("Process {id} is out of time.");
                _ = child.lock().map(|mut child| child.kill());
            }
        });
        while transport == Transport::Http && process.address.is_none() {
            let line = log.next().context("the server ended without printing its URL")??;
            match line.split_once("http://") {
                Some((_, url)) => process.address = url.split('/').next().map(Into::into),
                None => eprintln!("{line}"),
            }
        }
        let unusual =
            log.map_while(Result::ok).filter(|line| !USUAL.iter().any(|it| line.contains(it)));
        std::thread::spawn(move || unusual.for_each(|line| eprintln!("{line}")));
        Ok(process)
    }

    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().expect("no holder panics")
    }

    /// A new connection on HTTP; the only one on stdio.
    pub fn link(&self) -> Result<Link> {
        if let Some(address) = &self.address {
            return Link::http(address);
        }
        let mut child = self.child();
        let (stdout, stdin) = child.stdout.take().zip(child.stdin.take()).context("no pipes")?;
        Ok(Link::new(File::from(OwnedFd::from(stdout)), File::from(OwnedFd::from(stdin)), None))
    }

    /// Waits for a command to end, and gives all that it printed.
    pub fn finish(self) -> Result<(ExitStatus, Vec<u8>)> {
        let mut stdout = self.child().stdout.take().context("no stdout")?;
        let mut output = Vec::new();
        stdout.read_to_end(&mut output)?;
        Ok((self.child().wait()?, output))
    }

    /// User and system time of all threads, living or not, from the scheduler's own count.
    pub fn cpu(&self) -> Result<Duration> {
        let (mut clock, mut time) = (0, MaybeUninit::<libc::timespec>::zeroed());
        // SAFETY: both calls write only through pointers to locals, and zero is a valid time.
        let (is_read, time) = unsafe {
            let is_read = libc::clock_getcpuclockid(self.id as libc::pid_t, &mut clock) == 0
                && libc::clock_gettime(clock, time.as_mut_ptr()) == 0;
            (is_read, time.assume_init())
        };
        ensure!(is_read, "cannot read the CPU clock of process {}", self.id);
        Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// The most memory that has been resident, in MiB.
    pub fn peak_memory(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let kib = line.context("the server has ended")?.trim_end_matches("kB").trim();
        Ok(kib.parse::<f64>()? / 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = self.child();
        _ = child.kill();
        _ = child.wait();
    }
}

/// The CPU-seconds of all child processes that have ended, and of theirs.
pub fn children_cpu() -> f64 {
    // SAFETY: zero is a valid `rusage`, and the call writes only to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|it| it.tv_sec as f64 + it.tv_usec as f64 / 1e6)
        .sum()
}
