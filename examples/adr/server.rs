//! Everything that the server offers. Each handler is a plain `fn`, which may block on the disk.
//!
//! Doc comments here are for the model: they become the descriptions of tools, arguments and fields.
//! Plain comments are for you.

use std::collections::BTreeSet;
use std::sync::Arc;

use mcp_runtime::prelude::*;
use mcp_runtime::{Error, Handle};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::catalog::Adr;
use crate::store::Store;
use crate::write::Draft;
use crate::{report, view, write};

// The server's state. Calls run at the same time, so handlers take `&self`.
pub struct Decisions {
    pub store: Arc<Store>,
}

// `#[data]` makes a type an argument or a result. An enum's schema lists its values, and any other
// value is refused before a handler runs.
#[data]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Status {
    Proposed,
    Accepted,
    Rejected,
    Deprecated,
    Superseded,
}

impl Status {
    fn as_str(self) -> &'static str {
        match self {
            Self::Proposed => "proposed",
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Deprecated => "deprecated",
            Self::Superseded => "superseded",
        }
    }
}

// Models send `1` as readily as `"0001"`, so the schema admits both.
#[data]
#[serde(untagged)]
enum Id {
    Text(String),
    Number(u64),
}

impl Id {
    fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

#[data]
#[serde(rename_all = "lowercase")]
enum Format {
    Table,
    Graph,
}

// A list of pairs, because some hosts cannot describe an object with free keys to their model.
#[data]
struct Extra {
    /// The field or section, as the project's records name it, such as "Deciders".
    name: String,
    /// Its text: plain for a field, and Markdown for a section.
    text: String,
}

// A tool that returns a struct gets an output schema, and its reply is both JSON and text.
#[data]
struct Listing {
    /// How many records match, whatever `limit` and `offset` are.
    total: usize,
    adrs: Vec<Summary>,
    /// Present if `limit` left some out: the offset of the first of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// Files that were left out or not read in full, and why; or where no record was found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    problems: Vec<String>,
}

#[data]
struct Summary {
    id: String,
    /// The file's name.
    file: String,
    title: String,
    /// In lower case; null if the record states none.
    status: Option<String>,
    /// Null if the record states none, or an ambiguous one.
    date: Option<view::Day>,
    tags: Vec<String>,
}

// `#[handlers]` gathers the marked methods for `Server::with`. The others stay ordinary methods.
#[handlers]
impl Decisions {
    // Tools are for the model to call. Their hints tell a host which calls need the user's consent.

    /// Record an architecture decision in a new file, numbered and laid out like the project's others.
    #[tool(title = "Create an ADR", destructive = false, open_world = false)]
    #[expect(clippy::too_many_arguments)]
    fn create_adr(
        &self,
        /// A short name for the decision, such as "Use PostgreSQL", without a number.
        #[arg(min_length = 1, max_length = 300)]
        title: &str,
        /// The problem and the forces at play, in Markdown.
        context: &str,
        /// What was decided and why, in Markdown.
        decision: &str,
        /// What becomes easier or harder, in Markdown.
        consequences: &str,
        /// Where the decision stands.
        #[arg(default = Status::Proposed)]
        status: Status,
        /// Topics to find it by, such as "database".
        #[arg(max_items = 50)]
        tags: Option<Vec<String>>,
        /// The id of a record that this one replaces, which stays in force until this one is accepted.
        supersedes: Option<Id>,
        /// Text for the project's own further fields and sections. A wrong name gets the list of them.
        #[arg(max_items = 50)]
        extra: Option<Vec<Extra>>,
    ) -> Result<String> {
        // `?` on a sentence makes it the reply, marked as an error, so that the model can try again.
        let mut draft = Draft::new(
            title,
            status.as_str(),
            &tags.unwrap_or_default(),
            [context, decision, consequences],
        )?;
        for Extra { name, text } in extra.unwrap_or_default() {
            draft.fill(&name, &text)?;
        }
        write::create(&self.store, &draft, supersedes.map(Id::text).as_deref())
    }

    /// Find the records that mention a word or phrase, in any letter case, each with the passage.
    #[tool(title = "Search ADRs", read_only, open_world = false)]
    fn search_adrs(
        &self,
        /// Plain text, not a pattern.
        #[arg(min_length = 1, max_length = 500)]
        query: &str,
    ) -> Result<String> {
        Ok(report::search(&self.store.catalog()?, query)?)
    }

    /// Change a record's status, leaving the rest of its file as it is. Accepting a proposal supersedes
    /// the records that it replaces, and bringing a superseded one back unlinks it from its successor.
    #[tool(title = "Update an ADR's status", destructive, idempotent, open_world = false)]
    fn update_adr_status(
        &self,
        /// The record's number, id or file name.
        id: Id,
        /// The new status.
        status: Status,
        /// With the status "superseded": the id of the record that replaces it. Each then links to the other.
        superseded_by: Option<Id>,
    ) -> Result<String> {
        // The schema checks each argument alone. A rule between two of them is the handler's.
        if superseded_by.is_some() && status != Status::Superseded {
            return Err("`superseded_by` goes only with the status \"superseded\". Change one or the other.".into());
        }
        let successor = superseded_by.map(Id::text);
        write::set_status(&self.store, &id.text(), status.as_str(), successor.as_deref())
    }

    /// List the records in order of id, with the title, status, date and tags of each.
    #[tool(title = "List ADRs", read_only, open_world = false)]
    fn list_adrs(
        &self,
        /// Only records with this status, such as "accepted" or any other that the project uses.
        status: Option<String>,
        /// The most records to return.
        #[arg(default = 200, min = 1)]
        limit: usize,
        /// How many records to skip.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Listing> {
        let catalog = self.store.catalog()?;
        let wanted =
            status.map(|status| status.trim().to_lowercase()).filter(|status| !status.is_empty());
        let fits = |adr: &&Arc<Adr>| wanted.as_ref().is_none_or(|it| adr.record.has_status(it));
        let found: Vec<_> = catalog.adrs.iter().filter(fits).collect();
        let summaries = found.iter().skip(offset).take(limit).map(|adr| Summary {
            id: adr.name.id.clone(),
            file: adr.file.clone(),
            title: report::shorten(&adr.record.title),
            status: adr.record.status.as_deref().map(report::shorten),
            date: catalog.date(adr).map(view::Day),
            tags: report::tags(adr),
        });
        let adrs: Vec<_> = summaries.collect();
        let next_offset = Some(offset + adrs.len()).filter(|next| *next < found.len());
        Ok(Listing {
            total: found.len(),
            adrs,
            next_offset,
            problems: report::problem_list(&catalog),
        })
    }

    /// Read one record's text.
    #[tool(title = "Read an ADR", read_only, open_world = false)]
    fn get_adr(
        &self,
        /// The record's number, id or file name.
        id: Id,
    ) -> Result<String> {
        Ok(self.store.catalog()?.find(&id.text())?.content.text.clone())
    }

    /// List the records that have a tag.
    #[tool(title = "Filter ADRs by tag", read_only, open_world = false)]
    fn filter_by_tag(
        &self,
        /// A whole tag, in any letter case.
        #[arg(min_length = 1)]
        tag: &str,
    ) -> Result<String> {
        Ok(report::tagged(&self.store.catalog()?, tag))
    }

    /// Give an overview of all the records, to paste into a document. Writes no file.
    #[tool(title = "Export ADRs", read_only, open_world = false)]
    fn export_adrs(
        &self,
        /// A Markdown table, or a Mermaid graph of what supersedes what.
        #[arg(default = Format::Table)]
        format: Format,
    ) -> Result<String> {
        let catalog = self.store.catalog()?;
        Ok(match format {
            Format::Table => report::table(&catalog),
            Format::Graph => report::graph(&catalog),
        })
    }

    /// Show the records by date, with what supersedes what. Some hosts draw it for the user.
    #[tool(
        title = "Show the ADR timeline",
        read_only,
        open_world = false,
        ui = "ui://adr/timeline"
    )]
    fn show_timeline(&self) -> Result<view::Timeline> {
        Ok(view::timeline(&self.store.catalog()?))
    }

    // Resources are for the user or the host to attach. A `ui://` one is an MCP App.

    /// The page in which hosts draw the result of `show_timeline`.
    #[resource("ui://adr/timeline", title = "ADR timeline view")]
    fn timeline_view() -> &'static str {
        view::PAGE
    }

    /// Every record's file, title and status, one to a line.
    #[resource("adr://index", title = "ADR index", mime_type = "text/markdown")]
    fn index(&self) -> Result<String> {
        Ok(report::index(&self.store.catalog()?))
    }

    /// The records from oldest to newest, with the undated ones last.
    #[resource("adr://timeline", title = "ADR timeline", mime_type = "text/markdown")]
    fn timeline(&self) -> Result<String> {
        Ok(report::timeline(&self.store.catalog()?))
    }

    // `{id}` fills the parameter of that name, and `None` becomes the protocol's "not found".
    /// One record's text.
    #[resource("adr://content/{id}", title = "ADR", list = Self::all)]
    fn content(&self, #[arg(complete = Self::ids)] id: &str) -> Result<Option<Contents>> {
        let catalog = self.store.catalog()?;
        let Some(adr) = catalog.lookup(id).map_err(Error::invalid_argument)? else {
            return Ok(None);
        };
        let contents = Contents::text(uri(id), &adr.content.text);
        Ok(Some(contents.mime_type(adr.name.markup.mime_type())))
    }

    // Prompts are for the user to pick, often as slash commands. Each of these is one message of
    // text, because that is all that Gemini CLI reads.

    /// Think a decision through, and record it.
    #[prompt(name = "new-adr", title = "Draft a new ADR")]
    fn new_adr(
        &self,
        /// What has to be decided.
        topic: &str,
    ) -> String {
        format!(
            "Help me reach and record an architecture decision on this topic: {topic}\n\n\
             First call search_adrs for earlier decisions that bear on it. Then work through these \
             with me, and ask wherever you lack the facts:\n\n\
             1. Context: what is the problem, and why now?\n\
             2. Decision drivers: which needs and constraints matter most?\n\
             3. Options: three or more, each with its pros and cons.\n\
             4. Decision: which option, and why it beats the others.\n\
             5. Consequences: what becomes easier, and what harder?\n\n\
             Once I agree, call create_adr. Put the drivers and options in its context unless \
             they have sections of their own, and set supersedes if it replaces an earlier record.{}",
            self.extra_hint()
        )
    }

    /// Review a recorded decision for gaps and risks.
    #[prompt(name = "review-decision", title = "Review a decision")]
    fn review_decision(
        &self,
        /// The record's number, id or file name.
        #[arg(complete = Self::ids)]
        id: &str,
    ) -> Result<String> {
        // opencode fetches a prompt once, with `$1` for the argument, and fills that in at each use.
        let subject = if id == "$1" {
            format!("Call get_adr with the id {id}, and review that decision record")
        } else {
            let catalog = self.store.catalog()?;
            let adr = catalog.find(id).map_err(Error::invalid_argument)?;
            let text = &adr.content.text;
            format!(
                "This is {}:\n\n<record>\n{text}\n</record>\n\nReview that decision record",
                adr.file
            )
        };
        Ok(format!(
            "{subject}, quoting it where you can.\n\n\
             1. Completeness: are the context, the decision and the consequences all clear?\n\
             2. Alternatives: were the serious ones weighed fairly?\n\
             3. Rationale: does the decision follow from the context?\n\
             4. Risks: what could go wrong that it does not mention?\n\
             5. Reversibility: what would it cost to undo, and what would show that we should?\n\n\
             End with the changes that you would make, the most important first."
        ))
    }

    pub fn instructions(&self) -> String {
        format!(
            "Search this project's Architecture Decision Records (ADRs) before proposing a design. \
             To reverse a decision, create a record that supersedes it.{}",
            self.extra_hint()
        )
    }

    /// Tells the model what this project's records have, before it writes one.
    fn extra_hint(&self) -> String {
        let names = self.store.catalog().map(|catalog| write::extra_names(&self.store, &catalog));
        let names = names.ok().filter(|names| !names.is_empty()).map(|names| report::names(&names));
        names.map_or(String::new(), |names| {
            format!(" In create_adr's `extra`, fill what you can of: {names}.")
        })
    }

    /// The members of `adr://content/{id}`, for hosts that show a list to pick from.
    fn all(&self) -> Result<Vec<Link>> {
        let catalog = self.store.catalog()?;
        let link = |adr: &Arc<Adr>| {
            Link::new(uri(catalog.unique_id(adr)), &adr.file)
                .title(report::shorten(&adr.record.title))
                .mime_type(adr.name.markup.mime_type())
        };
        Ok(catalog.adrs.iter().map(link).collect())
    }

    /// What a host offers while the user types an id.
    fn ids(&self, typed: &str) -> Result<Vec<String>> {
        Ok(self.store.catalog()?.ids_like(typed))
    }
}

/// Tells subscribers of the records that changed, under whichever id they subscribed.
pub fn announce(handle: &Handle, changed: &[&Arc<Adr>]) {
    let records: BTreeSet<_> =
        changed.iter().flat_map(|adr| adr.spellings()).map(|id| uri(&id)).collect();
    for uri in
        ["adr://index", "adr://timeline"].into_iter().chain(records.iter().map(String::as_str))
    {
        handle.resource_changed(uri);
    }
    handle.resource_list_changed();
}

fn uri(id: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    format!("adr://content/{}", utf8_percent_encode(id, RESERVED))
}
