//! `dev`, under a live connection to a project that the tests edit, and the record of the traffic.

mod building;
#[path = "../http/client.rs"]
#[allow(dead_code, reason = "these tests use a part of it")]
mod client;
mod editing;
mod project;
#[path = "../support/mod.rs"]
mod support;
mod swapping;
mod traffic;

use std::path::Path;

use serde_json::Value;

/// The entries of a record of the traffic, which only its owner may read.
fn entries(file: &Path) -> Vec<Value> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    #[cfg(windows)]
    assert_eq!(readers(file), 1);
    let text = std::fs::read_to_string(file).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// How many users and groups a file is open to, apart from the system itself.
#[cfg(windows)]
fn readers(file: &Path) -> usize {
    use std::os::windows::ffi::OsStrExt;
    use std::ptr::null_mut;

    use windows_sys::Win32::Security::Authorization::*;
    use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION as PART, GetFileSecurityW};

    let path: Vec<_> = file.as_os_str().encode_wide().chain([0]).collect();
    let (mut buffer, mut text, mut length) = ([0_u64; 512], null_mut(), 0);
    let rights = buffer.as_mut_ptr().cast();
    // SAFETY: the path ends with a zero, the buffer has 4096 bytes, and the text has `length` units.
    let text = unsafe {
        assert_ne!(GetFileSecurityW(path.as_ptr(), PART, rights, 4096, &mut 0), 0);
        let spell = ConvertSecurityDescriptorToStringSecurityDescriptorW;
        assert_ne!(spell(rights, SDDL_REVISION_1, PART, &mut text, &mut length), 0);
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
    };
    text.matches("(A;").count() - text.matches(";SY)").count()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
