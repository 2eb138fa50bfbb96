//! Marking a tool as a task. Without the feature `tasks`, doing so is a compile error that says so.

use super::Tool;

#[cfg(feature = "tasks")]
#[derive(Clone, Copy, Default)]
pub(crate) struct TaskMode {
    pub(crate) is_required: bool,
    pub(crate) is_deferred: bool,
}

#[cfg(feature = "tasks")]
impl Tool {
    /// Runs the tool as a task for clients that have the tasks extension: the call returns at
    /// once, and the client fetches the result later. Other clients get an ordinary call.
    #[must_use]
    pub fn task(mut self) -> Self {
        self.task.get_or_insert_default();
        self
    }

    /// Like [`task`](Self::task), but refuses clients that do not have the extension.
    #[must_use]
    pub fn task_required(mut self) -> Self {
        self.task.get_or_insert_default().is_required = true;
        self
    }

    /// Like [`task`](Self::task), but the call is an ordinary one until the handler awaits
    /// [`Context::start_task`](crate::Context::start_task).
    #[must_use]
    pub fn task_deferred(mut self) -> Self {
        self.task.get_or_insert_default().is_deferred = true;
        self
    }
}

#[cfg(not(feature = "tasks"))]
#[diagnostic::on_unimplemented(
    message = "tasks need the feature `tasks` of mcp-runtime",
    label = "this needs the feature",
    note = "run `cargo add mcp-runtime --features tasks`"
)]
pub trait TasksFeature {}

// The lifetime puts off the check of each bound from here to the place that uses the method.
#[cfg(not(feature = "tasks"))]
#[doc(hidden)]
#[rustfmt::skip]
impl Tool {
    pub fn task(self) -> Self where for<'a> Self: TasksFeature { self }
    pub fn task_required(self) -> Self where for<'a> Self: TasksFeature { self }
    pub fn task_deferred(self) -> Self where for<'a> Self: TasksFeature { self }
}
