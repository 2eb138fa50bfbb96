//! Opens a file that only its owner may read.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

/// Opens it for adding to.
pub(super) fn open_privately(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).append(true).open(path)?;
    // A file that was there already may be anybody's to read. A device is left as it is.
    if file.metadata().is_ok_and(|it| it.is_file()) {
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        #[cfg(windows)]
        grant_to_this_user_alone(path)?;
    }
    Ok(file)
}

/// A file has its folder's permissions, which outside the user's profile let every user read it.
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library knows nothing of access control lists")]
fn grant_to_this_user_alone(path: &Path) -> io::Result<()> {
    use std::os::windows::ffi::OsStrExt;

    use windows_sys::Win32::Foundation::{
        ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, GENERIC_ALL, HANDLE,
    };
    use windows_sys::Win32::Security::{
        ACL_REVISION, AddAccessAllowedAce, DACL_SECURITY_INFORMATION, GetTokenInformation,
        InitializeAcl, InitializeSecurityDescriptor, SE_DACL_PROTECTED, SetFileSecurityW,
        SetSecurityDescriptorControl, SetSecurityDescriptorDacl, TOKEN_USER, TokenUser,
    };

    /// What `GetCurrentProcessToken` gives, which is only an inline function in the headers.
    const OWN_TOKEN: HANDLE = -4_isize as HANDLE;
    const DESCRIPTOR_REVISION: u32 = 1;
    /// In bytes. A user's id takes 68 at most, and what holds it 16 more.
    const SIZE: u32 = 128;

    let path: Vec<_> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut buffers = [[0_u64; SIZE as usize / 8]; 3];
    let [user, list, rights] = buffers.each_mut().map(|buffer| buffer.as_mut_ptr());
    // SAFETY: the buffers have `SIZE` bytes and are aligned for pointers, each is filled in before it
    // is read, and the path ends with a zero.
    let is_done = unsafe {
        let (id, rights) = (|| (*user.cast::<TOKEN_USER>()).User.Sid, rights.cast());
        GetTokenInformation(OWN_TOKEN, TokenUser, user.cast(), SIZE, &mut 0) != 0
            && InitializeAcl(list.cast(), SIZE, ACL_REVISION) != 0
            && AddAccessAllowedAce(list.cast(), ACL_REVISION, GENERIC_ALL, id()) != 0
            && InitializeSecurityDescriptor(rights, DESCRIPTOR_REVISION) != 0
            && SetSecurityDescriptorDacl(rights, 1, list.cast(), 0) != 0
            && SetSecurityDescriptorControl(rights, SE_DACL_PROTECTED, SE_DACL_PROTECTED) != 0
            && SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, rights) != 0
    };
    let error = io::Error::last_os_error();
    // Some file systems, such as FAT, have no permissions.
    let code = error.raw_os_error().unwrap_or_default().cast_unsigned();
    let has_none = matches!(code, ERROR_NOT_SUPPORTED | ERROR_INVALID_FUNCTION);
    if is_done || has_none { Ok(()) } else { Err(error) }
}
