//! A repository's history, from the `git` program.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use mcp_runtime::prelude::*;
use tokio::process::Command;

#[derive(clap::Args)]
struct Repository {
    /// The repository's folder.
    #[arg(long, default_value = ".")]
    root: PathBuf,
}

impl Repository {
    async fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.root).args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        let output = command.output().await.explain("Cannot start git. Is it installed?")?;
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr);
            return Err(format!("git failed ({}): {}", output.status, cause.trim()).into());
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// List the latest commits that changed a file or folder.
#[tool(read_only, open_world = false)]
async fn log(
    repository: &Repository,
    /// Its path within the repository.
    #[arg(default = ".")]
    path: &str,
    /// The most commits to list.
    #[arg(default = 20, min = 1, max = 500)]
    count: u32,
) -> Result<String> {
    repository.git(&["log", "--format=%h %s", "-n", &count.to_string(), "--", path]).await
}

/// Show a commit with its changes.
#[tool(read_only, open_world = false, paged)]
async fn show(
    repository: &Repository,
    /// A hash, branch or tag.
    revision: &str,
) -> Result<String> {
    // Without `--end-of-options`, the revision `--output=FILE` would make git write that file.
    repository.git(&["show", "--no-color", "--end-of-options", revision, "--"]).await
}

fn main() -> ExitCode {
    let server = server![log, show]
        .description("Reads a git repository's history.")
        .timeout(Duration::from_secs(30));
    server.run_with(async |server, repository: Repository| {
        repository.git(&["rev-parse", "--git-dir"]).await?;
        Ok(server.state(repository))
    })
}
