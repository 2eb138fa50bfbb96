//! Where each host keeps its servers, and in what shape.

use std::path::PathBuf;

use super::document::Format;

pub(super) struct Host {
    pub(super) id: &'static str,
    pub(super) title: &'static str,
    pub(super) format: Format,
    /// The key that holds the servers.
    pub(super) section: &'static str,
    /// Whether an entry has `"type": "stdio"`.
    pub(super) is_typed: bool,
    pub(super) project_file: Option<&'static str>,
    pub(super) user_file: fn() -> Option<PathBuf>,
    pub(super) variables: Variables,
    /// What to do after installing.
    pub(super) next: &'static str,
}

/// How a host's settings refer to its environment.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variables {
    None,
    /// `${env:NAME}`, among other things in `${..}`.
    Prefixed,
    /// `${NAME}`.
    Braced,
    /// `${NAME}` and `$NAME`, and `%NAME%` on Windows.
    Shell,
    /// A list of names, in `env_vars`.
    Listed,
}

impl Variables {
    /// Whether the host would replace a part of `text`. None has a way to escape that.
    pub(super) fn would_expand(self, text: &str) -> bool {
        let starts_name = |c: char| c == '{' || c == '_' || c.is_ascii_alphanumeric();
        match self {
            Self::None | Self::Listed => false,
            Self::Prefixed | Self::Braced => text.contains("${"),
            Self::Shell => {
                text.split('$').skip(1).any(|rest| rest.starts_with(starts_name))
                    || cfg!(windows) && text.matches('%').count() > 1
            }
        }
    }
}

const USUAL: Host = Host {
    id: "",
    title: "",
    format: Format::Json,
    section: "mcpServers",
    is_typed: false,
    project_file: None,
    user_file: || None,
    variables: Variables::None,
    next: "",
};

pub(super) static HOSTS: [Host; 7] = [
    Host {
        id: "vscode",
        title: "VS Code",
        section: "servers",
        is_typed: true,
        project_file: Some(".vscode/mcp.json"),
        user_file: || Some(app_settings()?.join("Code").join("User").join("mcp.json")),
        variables: Variables::Prefixed,
        next: "In VS Code, run \"MCP: List Servers\" from the Command Palette and start it.",
        ..USUAL
    },
    Host {
        id: "claude-desktop",
        title: "Claude Desktop",
        user_file: || Some(claude_folder()?.join("claude_desktop_config.json")),
        next: "Quit Claude Desktop fully, as closing its window is not enough, and open it again.",
        ..USUAL
    },
    Host {
        id: "claude-code",
        title: "Claude Code",
        is_typed: true,
        project_file: Some(".mcp.json"),
        user_file: || Some(variable("CLAUDE_CONFIG_DIR").or_else(home)?.join(".claude.json")),
        variables: Variables::Braced,
        next: "Start `claude`, approve the server if it asks, and type /mcp to see it.",
        ..USUAL
    },
    Host {
        id: "cursor",
        title: "Cursor",
        is_typed: true,
        project_file: Some(".cursor/mcp.json"),
        user_file: || Some(home()?.join(".cursor").join("mcp.json")),
        variables: Variables::Prefixed,
        next: "In Cursor's settings, find it among the MCP servers and turn it on.",
        ..USUAL
    },
    Host {
        id: "gemini",
        title: "Gemini CLI",
        project_file: Some(".gemini/settings.json"),
        user_file: || Some(home()?.join(".gemini").join("settings.json")),
        variables: Variables::Shell,
        next: "Start `gemini`, trust the folder if it asks, and type /mcp to see the server.",
        ..USUAL
    },
    Host {
        id: "zed",
        title: "Zed",
        section: "context_servers",
        project_file: Some(".zed/settings.json"),
        user_file: || Some(zed_folder()?.join("settings.json")),
        next: "In Zed, open the Agent Panel's settings and check that it is running.",
        ..USUAL
    },
    Host {
        id: "codex",
        title: "Codex",
        format: Format::Toml,
        section: "mcp_servers",
        project_file: Some(".codex/config.toml"),
        user_file: || {
            let usual = || Some(home()?.join(".codex"));
            Some(variable("CODEX_HOME").or_else(usual)?.join("config.toml"))
        },
        variables: Variables::Listed,
        next: "Start `codex`, trust the project if it asks, and type /mcp to see the server.",
        ..USUAL
    },
];

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|path| path.is_absolute())
}

fn app_settings() -> Option<PathBuf> {
    if cfg!(windows) {
        variable("APPDATA")
    } else if cfg!(target_os = "macos") {
        Some(home()?.join("Library/Application Support"))
    } else {
        variable("XDG_CONFIG_HOME").or_else(|| Some(home()?.join(".config")))
    }
}

fn zed_folder() -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        return Some(home()?.join(".config/zed"));
    }
    Some(app_settings()?.join(if cfg!(windows) { "Zed" } else { "zed" }))
}

fn claude_folder() -> Option<PathBuf> {
    // Installed as a Windows package, it has a private copy of `%APPDATA%`.
    let packaged = || {
        let packages = variable("LOCALAPPDATA")?.join("Packages").read_dir().ok()?.flatten();
        let own = packages.filter(|it| it.file_name().to_string_lossy().starts_with("Claude_"));
        own.map(|it| it.path().join(r"LocalCache\Roaming\Claude")).find(|path| path.is_dir())
    };
    cfg!(windows).then(packaged).flatten().or_else(|| Some(app_settings()?.join("Claude")))
}
