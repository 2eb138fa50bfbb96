//! The stream to the host, and what `dev` says on it in the server's place.
//!
//! The server records its own traffic, since only it knows the secrets that set-up names. What is said
//! here is added to the same file, and a request that no server has had is added without its arguments.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::Value;

use super::log;
use super::message::Message;
use crate::Revision;
use crate::app::cli::Outcome;
use crate::base::json::{object, text_of};
use crate::base::secrets::scrub;
use crate::base::wire::escape_line_separators;
use crate::model::core::Identity;
use crate::protocol::envelope::meta_keys;
use crate::protocol::failure::{Failure, FailureKind};
use crate::protocol::revision::Feature;
use crate::transport::recorder::{Recorder, Side};

/// A record that has grown beyond this is set aside before the server next starts.
const LONGEST_RECORD: u64 = 32 << 20;

pub(super) struct Host {
    output: File,
    signature: Value,
    record: PathBuf,
    /// Only the file that `dev` chose is its to set aside.
    owns_record: bool,
    pub(super) is_gone: bool,
}

impl Host {
    pub(super) fn new(
        output: File,
        server: &Identity,
        record: PathBuf,
        owns_record: bool,
    ) -> Outcome<Self> {
        Recorder::open(&record).map_err(|error| error.0)?;
        let signature = object! {"name": server.name, "version": server.version};
        Ok(Self { output, signature, record, owns_record, is_gone: false })
    }

    /// Passes on a line of the server's.
    pub(super) fn pass(&mut self, line: &[u8]) {
        self.is_gone |= self.output.write_all(&[line, b"\n"].concat()).is_err();
    }

    pub(super) fn say(&mut self, message: &str) {
        let mut line = message.as_bytes().to_vec();
        escape_line_separators(&mut line, 0);
        self.record(SystemTime::now(), Side::Dev, &line);
        self.pass(&line);
    }

    pub(super) fn answer_ping(&mut self, ping: &Message) {
        self.reply(ping, "result", &object! {});
    }

    /// Fails a request. A call gets a tool's error, because hosts show those to the model.
    pub(super) fn refuse(&mut self, request: &Message, cause: &str) {
        let cause = scrub(cause);
        if request.method != "tools/call" {
            let code = Failure::new(FailureKind::Internal, "").code();
            return self.reply(request, "error", &object! {"code": code, "message": cause});
        }
        let content = [object! {"type": "text", "text": cause}];
        let mut result = object! {"content": content, "isError": true};
        let revision = text_of(request.meta(meta_keys::VERSION));
        if revision.and_then(|it| Revision::parse(&it)).is_some_and(|it| it.has(Feature::Stateless))
        {
            result["resultType"] = "complete".into();
            result["_meta"][meta_keys::SERVER_INFO] = self.signature.clone();
        }
        self.reply(request, "result", &result);
    }

    pub(super) fn trim_record(&self) {
        if self.owns_record && self.record.metadata().is_ok_and(|it| it.len() > LONGEST_RECORD) {
            let _ = std::fs::rename(&self.record, self.record.with_extension("old.jsonl"));
        }
    }

    fn reply(&mut self, request: &Message, key: &str, value: &Value) {
        if !request.is_forwarded {
            self.record(request.time, Side::Client, request.outline().as_bytes());
        }
        self.say(&format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":{value}}}"#, request.id));
    }

    /// Opens the file each time, as `cargo clean` may have removed it.
    fn record(&self, time: SystemTime, from: Side, message: &[u8]) {
        match Recorder::open(&self.record) {
            Ok(recorder) => recorder.tap().record_at(time, from, message),
            Err(error) => log(&error.0),
        }
    }
}
