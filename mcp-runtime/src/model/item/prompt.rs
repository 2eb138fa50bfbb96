//! Prompts: messages that the user picks, often as a slash command.

use std::panic::Location;

use super::{About, Handler, Main, Ready};
use crate::base::grammar::check_name;
use crate::base::lists::Gather;
use crate::protocol::revision::Object;
use crate::schema::arguments::{Field, Signature};
use crate::{Arguments, Context, Message, PromptOutput, Result, Revision};

/// Messages that the user can pick, often as a slash command. [`#[prompt]`](macro@crate::prompt)
/// builds one; build it yourself for a prompt that is known only at run time.
///
/// ```
/// use mcp_runtime::{Arg, Prompt};
///
/// let explain = Prompt::blocking("explain", |mut args, _| {
///     Ok(format!("Explain {} to a beginner.", args.take::<String>("topic")?))
/// })
/// .arg(Arg::<String>::new("topic"));
/// ```
pub struct Prompt {
    pub(crate) about: About,
    pub(crate) handler: Main<Vec<Message>>,
}

impl Prompt {
    /// A prompt with an async handler, which must not block.
    #[track_caller]
    pub fn new<T: PromptOutput + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        name: impl Into<String>,
        handler: impl Fn(Arguments, Context) -> F + Send + Sync + 'static,
    ) -> Self {
        let handler = Handler::future(handler, |output| Ok(output.into_messages()));
        Self { about: About::new(name.into(), Location::caller()), handler }
    }

    /// A prompt with a plain handler, which may block.
    #[track_caller]
    pub fn blocking<T: PromptOutput + 'static>(
        name: impl Into<String>,
        handler: impl Fn(Arguments, Context) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let handler = Handler::blocking(handler, |output| Ok(output.into_messages()));
        Self { about: About::new(name.into(), Location::caller()), handler }
    }

    shared_setters!(Prompt);

    completion_setter!();

    pub(crate) fn prepare(mut self) -> Result<ReadyPrompt, String> {
        check_name(&self.about.name)?;
        Ok(ReadyPrompt { signature: self.about.signature(None, false)?, prompt: self })
    }
}

pub(crate) struct ReadyPrompt {
    pub(crate) prompt: Prompt,
    signature: Signature,
}

impl Ready for ReadyPrompt {
    fn about(&self) -> &About {
        &self.prompt.about
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn describe(&self, revision: Revision) -> Object {
        let argument = |field: &Field| {
            revision
                .object()
                .set("name", &field.name)
                .set("description", &field.description)
                .set("required", field.required)
        };
        let arguments = self.signature.fields().iter().map(argument).collect_vec();
        self.prompt
            .about
            .describe(revision)
            .set("arguments", Some(arguments).filter(|all| !all.is_empty()))
    }
}
