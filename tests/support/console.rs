//! Does for the tests what a user does at a Windows console. A process has only one console, so the
//! tests cannot do this themselves.
//!
//! - `type KEYS PROGRAM ARGUMENTS..` runs a program on this one's console, and prints the screen.
//! - `signal NAME PROCESS` presses Ctrl-C on a process's console. The name `0` only asks whether the
//!   process is running.

#[cfg(not(windows))]
fn main() {}

#[cfg(windows)]
fn main() {
    let words: Vec<_> = std::env::args().skip(1).collect();
    std::process::exit(match &words[..] {
        [verb, keys, program, rest @ ..] if verb == "type" => windows::run(keys, program, rest),
        [_, name, process] if name == "0" => {
            (!windows::is_running(process.parse().unwrap())).into()
        }
        [_, _, process] => windows::interrupt(process.parse().unwrap()),
        _ => panic!("{words:?}"),
    });
}

#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::os::windows::io::AsRawHandle;
    use std::process::Command;
    use std::time::{Duration, Instant};

    use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
    use windows_sys::Win32::System::Console::*;
    use windows_sys::Win32::System::Threading::{
        OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
    };

    /// The one that consoles have in the United States.
    const CODE_PAGE: u32 = 437;

    /// The keys are typed once a question shows, and a `\x03` is Ctrl-C.
    pub fn run(keys: &str, program: &str, arguments: &[String]) -> i32 {
        let open = |name| File::options().read(true).write(true).open(name).unwrap();
        let (input, output) = (open("CONIN$"), open("CONOUT$"));
        // SAFETY: they take no pointers.
        assert!(unsafe { SetConsoleCP(CODE_PAGE) != 0 && SetConsoleOutputCP(CODE_PAGE) != 0 });
        let mut command = Command::new(program);
        command.args(arguments).stdin(open("CONIN$"));
        let mut child = command.stdout(open("CONOUT$")).stderr(open("CONOUT$")).spawn().unwrap();
        let (start, mut keys) = (Instant::now(), Some(keys));
        let status = loop {
            if let Some(status) = child.try_wait().unwrap() {
                break status;
            }
            match keys.take_if(|_| screen(&output).contains("]:")) {
                Some("\x03") => press_ctrl_c(),
                Some(keys) => keys.encode_utf16().for_each(|unit| press(&input, unit)),
                None if start.elapsed().as_secs() > 60 => child.kill().unwrap(),
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        };
        // SAFETY: they take no pointers.
        assert_eq!(unsafe { [GetConsoleCP(), GetConsoleOutputCP()] }, [CODE_PAGE; 2]);
        println!("{}", screen(&output));
        status.code().unwrap()
    }

    fn press(input: &File, unit: u16) {
        const ENTER: u16 = b'\r' as u16;
        let key = KEY_EVENT_RECORD {
            bKeyDown: 1,
            wRepeatCount: 1,
            wVirtualKeyCode: if unit == ENTER { ENTER } else { 0 },
            uChar: KEY_EVENT_RECORD_0 { UnicodeChar: unit },
            ..Default::default()
        };
        let event =
            INPUT_RECORD { EventType: KEY_EVENT as u16, Event: INPUT_RECORD_0 { KeyEvent: key } };
        // SAFETY: the handle is open, and the pointer is to one record.
        assert_ne!(unsafe { WriteConsoleInputW(input.as_raw_handle(), &event, 1, &mut 0) }, 0);
    }

    /// The rows down to the cursor's, without the spaces at their ends.
    fn screen(output: &File) -> String {
        let (handle, mut info) = (output.as_raw_handle(), CONSOLE_SCREEN_BUFFER_INFO::default());
        // SAFETY: the handle is open, and the pointer is to the right type.
        assert_ne!(unsafe { GetConsoleScreenBufferInfo(handle, &mut info) }, 0);
        let row = |y| {
            let (mut units, width) = (vec![0; info.dwSize.X as usize], info.dwSize.X as u32);
            let start = COORD { X: 0, Y: y };
            // SAFETY: the handle is open, and the buffer has `width` units.
            unsafe {
                ReadConsoleOutputCharacterW(handle, units.as_mut_ptr(), width, start, &mut 0)
            };
            String::from_utf16_lossy(&units).trim_end_matches([' ', '\0']).to_owned()
        };
        (0..=info.dwCursorPosition.Y).map(row).collect::<Vec<_>>().join("\n").trim_end().into()
    }

    fn press_ctrl_c() {
        // SAFETY: they take no pointers. The first has this process ignore what the second sends.
        unsafe {
            SetConsoleCtrlHandler(None, 1);
            assert_ne!(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0), 0);
        }
    }

    pub fn interrupt(process: u32) -> i32 {
        // SAFETY: they take no pointers.
        assert!(unsafe { FreeConsole() != 0 && AttachConsole(process) != 0 });
        press_ctrl_c();
        0
    }

    pub fn is_running(process: u32) -> bool {
        // SAFETY: they take no pointers, and waiting on a null handle only fails.
        unsafe {
            WaitForSingleObject(OpenProcess(PROCESS_SYNCHRONIZE, 0, process), 0) == WAIT_TIMEOUT
        }
    }
}
