//! Where each host keeps its servers, in what shape, and how it starts them.

use std::path::{Path, PathBuf};

use super::document::Format;
use crate::app::cli::check::{LONGEST_IN_CURSOR, LONGEST_NAME};
use crate::app::cli::trial::is_basic;

pub(super) struct Host {
    pub(super) id: &'static str,
    pub(super) title: &'static str,
    pub(super) format: Format,
    /// The key that holds the servers.
    pub(super) section: &'static str,
    /// An entry's `type`, for a program and for a URL.
    pub(super) types: [Option<&'static str>; 2],
    /// Whether `command` is a list that holds the arguments too.
    pub(super) is_command_a_list: bool,
    /// The key that holds a program's variables.
    pub(super) env: &'static str,
    /// The key that holds a remote server's headers, if the file can name remote servers.
    pub(super) headers: Option<&'static str>,
    /// The first that exists is the one to edit, and otherwise the first.
    pub(super) project_files: &'static [&'static str],
    /// Another host that reads the project's file, by rules of its own.
    pub(super) shares_with: Option<&'static str>,
    pub(super) user_file: fn() -> Option<PathBuf>,
    pub(super) variables: Variables,
    /// Whether the file's `inputs` make the host ask the user for a secret, and keep it.
    pub(super) has_inputs: bool,
    /// Whether a variable of the user's shell reaches a server without being named.
    pub(super) inherits: fn(&str) -> bool,
    /// How long a tool's name may be, given the length of the entry's name.
    pub(super) longest_name: fn(usize) -> usize,
    /// Whether the host's rules for tools take an entry's name to end at its first `_`.
    pub(super) splits_names: bool,
    /// Whether the host takes only plain JSON, which may hold the servers without `section`.
    pub(super) is_plain_json: bool,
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
    /// `{env:NAME}` and `{file:PATH}`.
    Tagged,
    /// A list of names, in `env_vars`.
    Listed,
}

impl Variables {
    /// The text that the host replaces with the value of its variable `name`.
    pub(super) fn reference(self, name: &str) -> Option<String> {
        match self {
            Self::None | Self::Listed => None,
            Self::Prefixed => Some(format!("${{env:{name}}}")),
            Self::Braced | Self::Shell => Some(format!("${{{name}}}")),
            Self::Tagged => Some(format!("{{env:{name}}}")),
        }
    }

    /// Whether the host would replace a part of `text`.
    pub(super) fn would_expand(self, text: &str) -> bool {
        let starts_name = |c: char| c == '{' || c == '_' || c.is_ascii_alphanumeric();
        match self {
            Self::None | Self::Listed => false,
            Self::Prefixed | Self::Braced => text.contains("${"),
            Self::Tagged => text.contains("{env:") || text.contains("{file:"),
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
    types: [None, None],
    is_command_a_list: false,
    env: "env",
    headers: Some("headers"),
    project_files: &[],
    shares_with: None,
    user_file: || None,
    variables: Variables::None,
    has_inputs: false,
    // A desktop program is seldom started from a shell.
    inherits: is_basic,
    longest_name: |_| LONGEST_NAME,
    splits_names: false,
    is_plain_json: false,
    next: "",
};

const TYPED: [Option<&str>; 2] = [Some("stdio"), Some("http")];

pub(super) static HOSTS: [Host; 9] = [
    Host {
        id: "vscode",
        title: "VS Code",
        section: "servers",
        types: TYPED,
        project_files: &[".vscode/mcp.json"],
        user_file: || Some(app_settings()?.join("Code").join("User").join("mcp.json")),
        variables: Variables::Prefixed,
        has_inputs: true,
        next: "In VS Code, run \"MCP: List Servers\" from the Command Palette and start it.",
        ..USUAL
    },
    Host {
        id: "claude-desktop",
        title: "Claude Desktop",
        headers: None,
        user_file: || Some(claude_folder()?.join("claude_desktop_config.json")),
        next: "Open Claude Desktop. If it is running, it may write its old settings back: quit it \
               fully, as closing its window is not enough, and run this again first.",
        ..USUAL
    },
    Host {
        id: "claude-code",
        title: "Claude Code",
        types: TYPED,
        project_files: &[".mcp.json"],
        shares_with: Some("copilot"),
        user_file: || Some(variable("CLAUDE_CONFIG_DIR").or_else(home)?.join(".claude.json")),
        variables: Variables::Braced,
        inherits: |_| true,
        longest_name: |entry| LONGEST_NAME.saturating_sub("mcp__".len() + entry + "__".len()),
        next: "Start `claude`, approve the server if it asks, and type /mcp to see it.",
        ..USUAL
    },
    Host {
        id: "cursor",
        title: "Cursor",
        types: [Some("stdio"), None],
        project_files: &[".cursor/mcp.json"],
        user_file: || Some(home()?.join(".cursor").join("mcp.json")),
        variables: Variables::Prefixed,
        longest_name: |entry| LONGEST_IN_CURSOR.saturating_sub(entry),
        next: "In Cursor's settings, find it among the MCP servers and turn it on.",
        ..USUAL
    },
    Host {
        id: "gemini",
        title: "Gemini CLI",
        types: [None, Some("http")],
        project_files: &[".gemini/settings.json"],
        user_file: || {
            Some(variable("GEMINI_CLI_HOME").or_else(home)?.join(".gemini").join("settings.json"))
        },
        variables: Variables::Shell,
        inherits: |name| {
            let hidden = ["AUTH", "CERT", "CRED", "KEY", "PASSW", "PRIVATE", "SECRET", "TOKEN"];
            !hidden.iter().any(|word| name.to_ascii_uppercase().contains(word))
        },
        splits_names: true,
        next: "Start `gemini`, trust the folder if it asks, and type /mcp to see the server.",
        ..USUAL
    },
    Host {
        id: "zed",
        title: "Zed",
        section: "context_servers",
        project_files: &[".zed/settings.json"],
        user_file: || Some(zed_folder()?.join("settings.json")),
        next: "In Zed, open the Agent Panel's settings and check that it is running.",
        ..USUAL
    },
    Host {
        id: "codex",
        title: "Codex",
        format: Format::Toml,
        section: "mcp_servers",
        headers: Some("http_headers"),
        project_files: &[".codex/config.toml"],
        user_file: || Some(own_folder("CODEX_HOME", ".codex")?.join("config.toml")),
        variables: Variables::Listed,
        inherits: |name| is_basic(name) || ["LANG", "LC_ALL", "TMPDIR", "TZ"].contains(&name),
        next: "Start `codex`, trust the project if it asks, and type /mcp to see the server.",
        ..USUAL
    },
    Host {
        id: "opencode",
        title: "opencode",
        section: "mcp",
        types: [Some("local"), Some("remote")],
        is_command_a_list: true,
        env: "environment",
        project_files: OPENCODE_FILES,
        user_file: || {
            choose(&own_folder("XDG_CONFIG_HOME", ".config")?.join("opencode"), OPENCODE_FILES)
        },
        variables: Variables::Tagged,
        inherits: |_| true,
        longest_name: |entry| LONGEST_NAME.saturating_sub(entry + "_".len()),
        next: "Run `opencode mcp list` to see that it connects, and start `opencode`.",
        ..USUAL
    },
    Host {
        id: "copilot",
        title: "Copilot CLI",
        types: TYPED,
        // It reads the second only if the first does not exist.
        project_files: &[".mcp.json", ".github/mcp.json"],
        user_file: || Some(own_folder("COPILOT_HOME", ".copilot")?.join("mcp-config.json")),
        variables: Variables::Shell,
        inherits: |_| true,
        is_plain_json: true,
        next: "Start `copilot`, trust the folder if it asks, and type /mcp to see the server.",
        ..USUAL
    },
];

const OPENCODE_FILES: &[&str] = &["opencode.json", "opencode.jsonc"];

/// The first of these files that exists in `folder`, or else the first.
pub(super) fn choose(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    // Collected again, a name has the separator of this system.
    let files =
        || names.iter().map(|name| folder.join(Path::new(name).iter().collect::<PathBuf>()));
    files().find(|file| file.exists()).or_else(|| files().next())
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|path| path.is_absolute())
}

/// The folder that a variable names, or else the usual one in the home folder.
fn own_folder(name: &str, usual: &str) -> Option<PathBuf> {
    variable(name).or_else(|| Some(home()?.join(usual)))
}

fn app_settings() -> Option<PathBuf> {
    if cfg!(windows) {
        variable("APPDATA")
    } else if cfg!(target_os = "macos") {
        Some(home()?.join("Library/Application Support"))
    } else {
        own_folder("XDG_CONFIG_HOME", ".config")
    }
}

fn zed_folder() -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        return Some(home()?.join(".config/zed"));
    }
    let settings = variable("FLATPAK_XDG_CONFIG_HOME").or_else(app_settings)?;
    Some(settings.join(if cfg!(windows) { "Zed" } else { "zed" }))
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
