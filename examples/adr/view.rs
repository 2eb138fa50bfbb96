//! The data behind the MCP App in `view.html`: the timeline, and what supersedes what.

use jiff::civil::Date;
use mcp_runtime::prelude::*;

use crate::catalog::Catalog;
use crate::report;

/// The page gets its data from the host as JSON, so no record's text is ever part of its HTML.
pub const PAGE: &str = include_str!("view.html");

// With schemars' feature `jiff02`, a plain `Date` would do. In this workspace, that feature would
// make the other examples build jiff too.
#[data]
#[schemars(inline, extend("format" = "date"))]
pub struct Day(#[schemars(with = "String")] pub Date);

#[data]
pub struct Timeline {
    /// How many records there are.
    total: usize,
    /// From oldest to newest, with the undated ones last.
    adrs: Vec<Entry>,
}

#[data]
struct Entry {
    /// A name that no other record has.
    id: String,
    title: String,
    status: Option<String>,
    date: Option<Day>,
    /// The ids of the records that this one replaces.
    supersedes: Vec<String>,
    /// The ids of the records that replace this one.
    superseded_by: Vec<String>,
}

pub fn timeline(catalog: &Catalog) -> Timeline {
    let id = |index: usize| catalog.unique_id(&catalog.adrs[index]).to_owned();
    let mut links = vec![(Vec::new(), Vec::new()); catalog.adrs.len()];
    for (new, old) in catalog.supersessions() {
        links[new].0.push(id(old));
        links[old].1.push(id(new));
    }
    let entries = catalog.by_date().into_iter().map(|(date, index)| {
        let (record, (supersedes, superseded_by)) =
            (&catalog.adrs[index].record, std::mem::take(&mut links[index]));
        Entry {
            id: id(index),
            title: report::shorten(&record.title),
            status: record.status.as_deref().map(report::shorten),
            date: date.map(Day),
            supersedes,
            superseded_by,
        }
    });
    Timeline { total: catalog.adrs.len(), adrs: entries.collect() }
}
