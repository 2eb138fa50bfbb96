//! One platform's binary.

use std::env::consts::{ARCH, OS};

use serde::{Deserialize, Serialize};

use crate::app::cli::Outcome;

pub(super) struct Build {
    pub(super) platform: Platform,
    pub(super) program: Vec<u8>,
}

/// What a build runs on. Its MCPB file holds this, since a manifest cannot name a processor.
#[derive(Serialize, Deserialize)]
pub(super) struct Platform {
    /// As Rust names it, like `arch`.
    pub(super) os: String,
    pub(super) arch: String,
    /// The C library that the user's system must have, unless every system has it or it is linked in.
    pub(super) libc: Option<Libc>,
    pub(super) is_debug: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Libc {
    Glibc,
    Musl,
    Vcruntime,
}

impl Build {
    pub(super) fn running() -> Outcome<Self> {
        let path = crate::app::cli::program()?;
        let program = std::fs::read(&path);
        let program =
            program.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let libraries = [
            (cfg!(all(target_os = "linux", target_env = "gnu")), Libc::Glibc),
            (cfg!(target_env = "musl"), Libc::Musl),
            (cfg!(target_env = "msvc"), Libc::Vcruntime),
        ];
        let libc = libraries.into_iter().find_map(|(is_used, libc)| is_used.then_some(libc));
        let platform = Platform {
            os: OS.into(),
            arch: ARCH.into(),
            libc: libc.filter(|_| !cfg!(target_feature = "crt-static")),
            is_debug: cfg!(debug_assertions),
        };
        Ok(Self { platform, program })
    }
}

impl Platform {
    pub(super) fn is_windows(&self) -> bool {
        self.os == "windows"
    }

    pub(super) fn program_name(&self, server: &str) -> String {
        format!("{server}{}", if self.is_windows() { ".exe" } else { "" })
    }

    /// Node's `process.platform`, which MCPB uses too.
    pub(super) fn node_os(&self) -> &str {
        match &*self.os {
            "macos" => "darwin",
            "windows" => "win32",
            "illumos" | "solaris" => "sunos",
            same => same,
        }
    }

    /// Node's `process.arch`.
    pub(super) fn node_cpu(&self) -> &str {
        match &*self.arch {
            "x86_64" => "x64",
            "x86" => "ia32",
            "aarch64" => "arm64",
            "powerpc64" => "ppc64",
            "loongarch64" => "loong64",
            same => same,
        }
    }

    pub(super) fn node_name(&self) -> String {
        format!("{}-{}", self.node_os(), self.node_cpu())
    }
}
