//! Choosing tools in code, as users do on the command line.

use crate::Server;
use crate::model::choice::Effect;

impl Server {
    /// Leaves on only these tools, as `--tools` does. Each of `names` is a tool, a
    /// [toolset](crate::Group::toolset) or a pattern with `*`, or several separated by commas.
    /// `default` stands for all that are not [off by default](Self::off_by_default).
    ///
    /// A tool that is off cannot be listed, called or suggested, even if it is added while serving.
    /// Every choice holds at once, so neither a second call nor the command line can widen this one.
    /// A name that matches nothing stops the server from starting.
    ///
    /// ```
    /// # use mcp_runtime::prelude::*;
    /// /// List the open issues.
    /// #[tool(toolset = "issues", read_only)]
    /// fn list_issues() {}
    ///
    /// /// Delete an issue.
    /// #[tool(toolset = "issues")]
    /// fn delete_issue() {}
    ///
    /// let server = server![list_issues, delete_issue].tools(["issues"]).no_tools(["delete_*"]);
    /// ```
    pub fn tools(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.choice.add(Effect::Only, "Server::tools", names);
        self
    }

    /// Turns these tools off whatever else is chosen, as `--no-tools` does. `names` are as for
    /// [`tools`](Self::tools).
    pub fn no_tools(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.choice.add(Effect::Never, "Server::no_tools", names);
        self
    }

    /// Leaves these tools off until `--tools` or [`tools`](Self::tools) names them. `names` are as
    /// for that method.
    pub fn off_by_default(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.choice.add(Effect::OffByDefault, "Server::off_by_default", names);
        self
    }

    /// Leaves on only the tools that have the `read_only` hint, as `--read-only` does.
    pub fn read_only(mut self) -> Self {
        self.choice.is_read_only = true;
        self
    }
}
