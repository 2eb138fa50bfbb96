//! The ways in which a host, an operator or a supervisor asks the process to stop.

use std::io;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use tokio::sync::watch;

use crate::SetupError;
use crate::base::sync::lock;

/// One request can come twice, from the terminal and from a launcher that passes it on, and some
/// hosts follow SIGINT with SIGTERM at once. So a second signal waits until this long after the first.
const ECHO_TIME: Duration = Duration::from_millis(300);

static HAS_COME: LazyLock<watch::Sender<bool>> = LazyLock::new(watch::Sender::default);

/// Catches the signals for the rest of the process, and gives a future that is ready once one has
/// come. A second ends the process.
pub(crate) fn catch() -> Result<impl Future<Output = ()> + use<>, SetupError> {
    static ARE_CAUGHT: Mutex<bool> = Mutex::new(false);
    let mut are_caught = lock(&ARE_CAUGHT);
    if !*are_caught {
        listen().map_err(|error| SetupError(format!("cannot catch signals: {error}")))?;
        *are_caught = true;
    }
    Ok(async { drop(HAS_COME.subscribe().wait_for(|has_come| *has_come).await) })
}

/// On a thread of its own, which works however stuck the runtime is.
#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library knows nothing of signals")]
fn listen() -> io::Result<()> {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills that in.
    let is_under_nohup = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    let hang_up = (!is_under_nohup).then_some(libc::SIGHUP);
    let wanted = [libc::SIGINT, libc::SIGTERM].into_iter().chain(hang_up);
    let mut signals = signal_hook::iterator::Signals::new(wanted)?;
    let attend = move || {
        signals.forever().next();
        HAS_COME.send_replace(true);
        std::thread::sleep(ECHO_TIME);
        let second = signals.forever().next();
        std::process::exit(128 + second.unwrap_or_default());
    };
    crate::base::sync::spawn(
        std::thread::Builder::new().name("mcp-signals".into()),
        Box::new(attend),
    )
}

#[cfg(windows)]
fn listen() -> io::Result<()> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

    use crate::base::sync::race;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut events = (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?);
    let attend = move || {
        let mut next = || {
            let (a, b, c, d) = &mut events;
            runtime.block_on(race(race(a.recv(), b.recv()), race(c.recv(), d.recv())));
        };
        next();
        HAS_COME.send_replace(true);
        std::thread::sleep(ECHO_TIME);
        next();
        crate::base::stderr::flush();
        std::process::exit(130);
    };
    crate::base::sync::spawn(
        std::thread::Builder::new().name("mcp-signals".into()),
        Box::new(attend),
    )
}
