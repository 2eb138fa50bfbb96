//! The ways in which a host, an operator or a supervisor asks the process to stop.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use tokio::sync::watch;

use crate::SetupError;
use crate::base::sync::lock;
use crate::transport::wind_down::INTERRUPTED;

/// One request can come twice, from the terminal and from a launcher that passes it on, and some
/// hosts follow SIGINT with SIGTERM at once. So a second signal waits until this long after the first.
const ECHO_TIME: Duration = Duration::from_millis(300);

/// How long unfinished set-up may keep the process after a signal. Hosts kill about two seconds after theirs.
const SET_UP_PATIENCE: Duration = Duration::from_secs(1);

static HAS_COME: LazyLock<watch::Sender<bool>> = LazyLock::new(watch::Sender::default);
static IS_SETTING_UP: AtomicBool = AtomicBool::new(false);

/// Catches the signals during the author's set-up, so that what it has opened can be dropped. Set-up
/// that blocks cannot be stopped, so until this is dropped a signal soon ends the process.
#[cfg(feature = "cli")]
pub(crate) struct SettingUp(());

#[cfg(feature = "cli")]
impl SettingUp {
    pub(crate) fn begin() -> Result<Self, SetupError> {
        IS_SETTING_UP.store(true, Ordering::Release);
        let setting_up = Self(());
        catch().map(|_| setting_up)
    }

    /// Awaits set-up, or at a signal gives `None`.
    pub(crate) async fn end_with<T>(self, set_up: impl Future<Output = T>) -> Option<T> {
        let signalled = async {
            first_signal().await;
            None
        };
        let outcome = crate::base::sync::race(async { Some(set_up.await) }, signalled).await;
        if outcome.is_none() {
            // The deadline stays, because the program's own runtime waits as it ends for any
            // blocking task that set-up has started.
            std::mem::forget(self);
        }
        outcome
    }
}

#[cfg(feature = "cli")]
pub(crate) fn has_come() -> bool {
    *HAS_COME.borrow()
}

#[cfg(feature = "cli")]
impl Drop for SettingUp {
    fn drop(&mut self) {
        IS_SETTING_UP.store(false, Ordering::Release);
    }
}

/// Catches the signals for the rest of the process, and gives a future that is ready once one has
/// come. A second ends the process.
pub(crate) fn catch() -> Result<impl Future<Output = ()> + use<>, SetupError> {
    static ARE_CAUGHT: Mutex<bool> = Mutex::new(false);
    let mut are_caught = lock(&ARE_CAUGHT);
    if !*are_caught {
        listen().map_err(|error| SetupError(format!("cannot catch signals: {error}")))?;
        *are_caught = true;
    }
    Ok(first_signal())
}

async fn first_signal() {
    let _ = HAS_COME.subscribe().wait_for(|has_come| *has_come).await;
}

/// Acts on the first signal, and returns when a second should count.
fn announce() {
    HAS_COME.send_replace(true);
    std::thread::sleep(ECHO_TIME);
    let is_setting_up = || IS_SETTING_UP.load(Ordering::Acquire);
    if is_setting_up() {
        std::thread::sleep(SET_UP_PATIENCE - ECHO_TIME);
    }
    if is_setting_up() {
        crate::base::stderr::flush();
        std::process::exit(INTERRUPTED.into());
    }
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
        let mut next = || 128 + signals.forever().next().unwrap_or_default();
        next();
        announce();
        std::process::exit(next());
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
        announce();
        next();
        crate::base::stderr::flush();
        std::process::exit(INTERRUPTED.into());
    };
    crate::base::sync::spawn(
        std::thread::Builder::new().name("mcp-signals".into()),
        Box::new(attend),
    )
}
