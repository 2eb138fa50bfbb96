//! The user's streams, and text that is safe and tidy to show on them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use serde_json::Value;

use super::Outcome;
use crate::base::descriptors::TextStream;
use crate::transport::in_process::Notification;
use crate::transport::in_process::connection::User;

const WIDTH: usize = 80;

pub(super) struct Terminal {
    pub(super) input: BufReader<TextStream>,
    output: TextStream,
    /// The length of the progress line that is showing.
    progress: usize,
    is_abandoned: bool,
}

impl Terminal {
    pub(super) fn new(streams: (File, File)) -> Self {
        let [input, output] = [streams.0, streams.1].map(TextStream::from);
        Self { input: BufReader::new(input), output, progress: 0, is_abandoned: false }
    }

    /// Whether a person reads the output, and not a program.
    pub(super) fn is_watched(&self) -> bool {
        self.output.is_terminal()
    }

    /// Prints a line or more: as it is for a program, and without control characters for a person.
    pub(super) fn print(&mut self, text: &str) -> Outcome<()> {
        let mut text = if self.is_watched() { harmless(text) } else { text.into() };
        if !text.ends_with('\n') {
            text.push('\n');
        }
        self.write(text.as_bytes())
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Outcome<()> {
        self.clear_progress();
        match self.output.write_all(bytes) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_abandoned = true,
            written => written.map_err(|error| format!("cannot write the output: {error}"))?,
        }
        Ok(())
    }

    /// Whether a reader such as `head` has had all that it wants.
    pub(super) fn is_abandoned(&self) -> bool {
        self.is_abandoned
    }

    /// Asks for one line. It is `None` once the input has ended.
    pub(super) fn read_line(&mut self, prompt: &str) -> Option<String> {
        let _ = write!(io::stderr(), "{}: ", harmless(prompt));
        let mut line = String::new();
        let has_line = self.input.read_line(&mut line).is_ok_and(|length| length > 0);
        if !line.ends_with('\n') || !self.is_interactive() {
            say("");
        }
        has_line.then(|| line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
    }

    pub(super) fn is_interactive(&self) -> bool {
        self.input.get_ref().is_terminal()
    }

    /// Makes way for what is to be shown next, behind all that handlers have printed.
    pub(super) fn clear_progress(&mut self) {
        if io::stderr().is_terminal() {
            crate::base::stderr::flush();
        }
        if self.progress > 0 {
            let _ = write!(io::stderr(), "\r{:1$}\r", "", std::mem::take(&mut self.progress));
        }
    }
}

impl User for Terminal {
    fn answer(&mut self, method: &str, params: &str) -> Outcome<Value> {
        self.clear_progress();
        super::questions::ask(self, method, params)
    }

    fn notice(&mut self, notification: Notification) {
        self.clear_progress();
        match notification {
            Notification::Progress { done, total, message } => {
                let total = total.map(|total| format!("/{total}")).unwrap_or_default();
                let line = format!("[{done}{total}] {}", message.unwrap_or_default());
                let line = harmless(&line.split_whitespace().collect::<Vec<_>>().join(" "));
                if !io::stderr().is_terminal() {
                    return say(&line);
                }
                // No character is wider on screen than it is long in bytes.
                let fits = |end: &usize| line.is_char_boundary(*end);
                self.progress = (0..WIDTH).rfind(fits).unwrap_or_default();
                let _ = write!(io::stderr(), "{}", &line[..self.progress]);
            }
            Notification::Log { level, data } => {
                say(&format!("{}: {}", format!("{level:?}").to_lowercase(), plain(&data)));
            }
            _ => {}
        }
    }
}

/// Writes a line to stderr.
pub(super) fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

/// Spells out the characters that could steer a terminal or reorder its text, as JSON would.
pub(super) fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || c.is_control() && c != '\n' && c != '\t' {
            shown.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Indents text, and breaks its long lines between words.
pub(super) fn wrap(text: &str, indent: usize) -> String {
    let mut lines = Vec::new();
    for source in harmless(text).lines() {
        if !source.is_empty() && indent + source.chars().count() <= WIDTH {
            lines.push(format!("{:indent$}{source}", ""));
            continue;
        }
        let margin = " ".repeat(indent + source.len() - source.trim_start_matches(' ').len());
        let mut line = String::new();
        for word in source.split_whitespace() {
            if line.is_empty() {
                line = format!("{margin}{word}");
            } else if line.chars().count() + word.chars().count() < WIDTH {
                line.extend([" ", word]);
            } else {
                lines.push(std::mem::replace(&mut line, format!("{margin}{word}")));
            }
        }
        lines.push(line);
    }
    lines.join("\n")
}

/// A string without its quotes, and anything else as JSON.
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// A list's items, or nothing.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An object's members, or nothing.
pub(super) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// "1 tool" or "2 tools".
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
