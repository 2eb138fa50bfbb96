//! Keeps stderr from ever blocking or failing the server, whether it is unread, slow or closed.
//!
//! What we write or redirect goes into a pipe of our own. One thread always empties that pipe into a
//! bounded backlog, and another passes the backlog on to the real stderr, however long that takes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, Once, OnceLock, PoisonError};
use std::thread::{Builder, sleep};
use std::time::{Duration, Instant};

use crate::base::descriptors::{NOWHERE, TextStream, copy_of, redirect};
use crate::base::secrets::scrub;
use crate::base::sync::{lock, spawn};

/// With more than this waiting, the oldest lines are dropped.
const MOST_WAITING: usize = 4 << 20;
/// How much of the backlog a slow reader is still sent when the process is ending.
const LAST_WORDS: usize = 8 << 10;
const PIECE_SIZE: usize = 4096;
/// A flush waits this long for everything, and then as long again for the last words.
const PATIENCE: Duration = Duration::from_millis(250);
/// Follows all that a flush waits for through the pipe. It is not passed on.
const FLUSH_MARK: u8 = 0;

/// `None` if the pipe or its threads could not be had.
static INLET: OnceLock<Option<PipeWriter>> = OnceLock::new();
static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { bytes: VecDeque::new(), dropped: 0 });
static HAS_BACKLOG: Condvar = Condvar::new();
static FLUSHES_DONE: AtomicUsize = AtomicUsize::new(0);
/// What `FLUSHES_DONE` was when a flush last ran out of patience.
static HURRIED_AT: AtomicUsize = AtomicUsize::new(usize::MAX);
/// Whether writes go straight to the real stderr. See `defer`.
static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
static HAS_STDOUT: AtomicBool = AtomicBool::new(false);

struct Backlog {
    bytes: VecDeque<u8>,
    /// How many lines have been dropped since the reader was last told.
    dropped: usize,
}

/// On Windows, keeps the backlog out of use until `engage`.
///
/// Windows ends the other threads without warning when one calls `process::exit`, so the backlog is
/// lost. That call is how clap, and many a program's set-up, ends after it has said why.
#[cfg(feature = "cli")]
pub(crate) fn defer() {
    IS_DEFERRED.store(cfg!(windows), Ordering::Release);
}

/// Does what `guard` and `take_stdout` have put off.
#[cfg(feature = "cli")]
pub(crate) fn engage() {
    if IS_DEFERRED.swap(false, Ordering::AcqRel) {
        guard();
        let _ = HAS_STDOUT.load(Ordering::Acquire).then(take_stdout);
    }
}

/// Writes a line.
pub(crate) fn say(line: &str) {
    write(&format!("{line}\n"));
}

/// Writes text without its secrets.
pub(crate) fn write(text: &str) {
    let text = scrub(text).replace(char::from(FLUSH_MARK), "");
    let _ = match inlet() {
        Some(mut inlet) => inlet.write_all(text.as_bytes()),
        None => io::stderr().write_all(text.as_bytes()),
    };
}

/// Waits a moment for what has been written to be read. A signal handler may call this.
pub(crate) fn flush() {
    let Some(Some(inlet)) = INLET.get() else { return };
    if is_hurried() {
        return;
    }
    let (before, start) = (FLUSHES_DONE.load(Ordering::Acquire), Instant::now());
    let _ = (&*inlet).write_all(&[FLUSH_MARK]);
    while FLUSHES_DONE.load(Ordering::Acquire) == before && start.elapsed() < 2 * PATIENCE {
        if start.elapsed() > PATIENCE {
            HURRIED_AT.store(before, Ordering::Release);
        }
        sleep(Duration::from_micros(50));
    }
}

/// Whether the reader has outlasted a flush, and has not caught up since.
fn is_hurried() -> bool {
    HURRIED_AT.load(Ordering::Acquire) == FLUSHES_DONE.load(Ordering::Acquire)
}

/// Sends the process's own writes to stderr through the backlog too, with those of its children,
/// and takes secrets out of panics' messages. A terminal is left alone, for programs that draw on it.
pub(crate) fn guard() {
    static REDIRECTED: Once = Once::new();
    static HOOKED: Once = Once::new();
    if let Some(inlet) = inlet().filter(|_| !io::stderr().is_terminal()) {
        REDIRECTED.call_once(|| drop(inlet.try_clone().and_then(|it| redirect(2, it.into()))));
    }
    HOOKED.call_once(|| {
        let usual_report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let report = panic.to_string();
            if scrub(&report) == report {
                usual_report(panic)
            } else {
                say(&report)
            }
            if cfg!(panic = "abort") {
                flush();
            }
        }));
    });
}

/// Sends `print!` where the log goes.
pub(crate) fn take_stdout() -> io::Result<()> {
    HAS_STDOUT.store(true, Ordering::Release);
    match inlet() {
        Some(inlet) => redirect(1, inlet.try_clone()?.into()),
        // A process may have no stderr.
        None => copy_of(io::stderr())
            .and_then(|real| redirect(1, real.into()))
            .or_else(|_| redirect(1, File::create(NOWHERE)?.into())),
    }
}

fn inlet() -> Option<&'static PipeWriter> {
    if IS_DEFERRED.load(Ordering::Acquire) {
        return None;
    }
    INLET.get_or_init(|| start().ok()).as_ref()
}

#[expect(unsafe_code, reason = "the standard library runs nothing at exit")]
fn start() -> io::Result<PipeWriter> {
    let ((outlet, inlet), real) = (io::pipe()?, copy_of(io::stderr()).ok());
    let thread = || Builder::new().name("mcp-stderr".into());
    spawn(thread(), Box::new(|| pass_on(real)))?;
    spawn(thread(), Box::new(|| collect(outlet)))?;
    extern "C" fn flush_at_exit() {
        flush();
    }
    // SAFETY: both functions last as long as the process, and `flush` takes no lock and allocates
    // nothing. Rust aborts after it reports an overflowed stack or a failed allocation.
    unsafe {
        libc::atexit(flush_at_exit);
        #[cfg(unix)]
        let _ = signal_hook::low_level::register(libc::SIGABRT, flush);
    }
    Ok(inlet)
}

fn collect(mut outlet: PipeReader) {
    let mut piece = [0; PIECE_SIZE];
    loop {
        let length = match outlet.read(&mut piece) {
            Ok(length @ 1..) => length,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            _ => return,
        };
        let mut backlog = lock(&BACKLOG);
        backlog.bytes.extend(&piece[..length]);
        backlog.keep_last(MOST_WAITING);
        HAS_BACKLOG.notify_one();
    }
}

/// `real` is `None` if the process has no stderr.
#[cfg_attr(unix, expect(clippy::useless_conversion, reason = "only Windows converts"))]
fn pass_on(real: Option<File>) {
    let mut real = real.map(TextStream::from);
    let mut is_in_a_line = false;
    loop {
        let waiting = HAS_BACKLOG.wait_while(lock(&BACKLOG), |backlog| backlog.bytes.is_empty());
        let mut backlog = waiting.unwrap_or_else(PoisonError::into_inner);
        if is_hurried() {
            backlog.keep_last(LAST_WORDS);
        }
        let mut piece = match std::mem::take(&mut backlog.dropped) {
            0 => Vec::new(),
            lines => {
                let start = if is_in_a_line { "\n" } else { "" };
                format!("{start}[{lines} lines were dropped, as stderr was not read in time]\n")
                    .into()
            }
        };
        let length = backlog.bytes.len().min(PIECE_SIZE);
        piece.extend(backlog.bytes.drain(..length));
        drop(backlog);
        let is_flush = piece.contains(&FLUSH_MARK);
        piece.retain(|byte| *byte != FLUSH_MARK);
        is_in_a_line = piece.last().map_or(is_in_a_line, |last| *last != b'\n');
        let mut rest = piece.as_slice();
        while let (Some(file), [_, ..]) = (&mut real, rest) {
            match file.write(rest).map_err(|error| error.kind()) {
                Ok(written @ 1..) => rest = &rest[written..],
                // A parent that shares its event loop's streams hands them over non-blocking.
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => sleep(PATIENCE / 25),
                _ => break,
            }
        }
        if is_flush {
            FLUSHES_DONE.fetch_add(1, Ordering::AcqRel);
        }
    }
}

impl Backlog {
    /// Drops the oldest lines, since the last that a server writes explain the most.
    fn keep_last(&mut self, most: usize) {
        let Some(excess @ 1..) = self.bytes.len().checked_sub(most) else { return };
        let to_line_end = self.bytes.range(excess..).take(PIECE_SIZE).position(|it| *it == b'\n');
        let dropped = self.bytes.drain(..excess + to_line_end.map_or(0, |length| length + 1));
        self.dropped += dropped.filter(|byte| *byte == b'\n').count();
    }
}
