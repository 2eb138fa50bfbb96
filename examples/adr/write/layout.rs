//! A new record's text: the skeleton of a template or a neighbour, with none of its content.

use std::ops::Range;

use super::edit::{self, Edit};
use super::style::{self, Part, Place};
use super::{Draft, convert};
use crate::read::line::{Kind, Line, one_line, whole_lines};
use crate::read::markup::{Markup, rst};
use crate::read::name::Name;
use crate::read::outline::{Field, Form, Outline};
use crate::read::words::Key;
use crate::read::{pattern, record};

pub const SECTIONS: [(Key, &str); 3] =
    [(Key::Context, "Context"), (Key::Decision, "Decision"), (Key::Consequences, "Consequences")];

pub struct Layout<'a> {
    pub draft: &'a Draft,
    pub name: &'a Name,
    pub model: &'a Outline<'a>,
    /// The model's own fields and sections that the new record gets too.
    pub parts: &'a [Part],
    /// A real record if there is one, else the model. It shows how titles and statuses are spelt.
    pub exemplar: &'a Outline<'a>,
    pub exemplar_name: &'a Name,
}

/// Part of the new record, and where its counterpart is in the model.
type Block = (Range<usize>, String);

impl Layout<'_> {
    pub fn render(&self) -> String {
        let mut blocks: Vec<Block> = self
            .front_matter()
            .into_iter()
            .chain(self.title())
            .chain(self.header())
            .chain(self.sections())
            .collect();
        blocks.sort_by_key(|(at, _)| at.start);
        let mut text = String::new();
        for (nth, (at, block)) in blocks.iter().enumerate() {
            // Lines that were in one list or paragraph stay so.
            let is_tight = blocks.get(nth + 1).is_none_or(|(next, _)| {
                let between = self
                    .model
                    .source
                    .get(at.end..next.start)
                    .filter(|_| !at.is_empty() && !next.is_empty());
                between
                    .is_some_and(|between| between.starts_with('\n') && !between.contains("\n\n"))
            });
            text.extend([block.as_str(), if is_tight { "\n" } else { "\n\n" }]);
        }
        for (key, label) in [(Key::Status, "status"), (Key::Date, "date"), (Key::Tags, "tags")] {
            let outline = Outline::parse(self.name.markup, &text);
            let is_there = outline
                .fields(key)
                .chain(outline.fields(Key::Changelog).filter(|_| key == Key::Date))
                .next()
                .is_some();
            if let (false, Some(value), Some(data)) =
                (is_there, self.value(key, false), self.value(key, true))
            {
                text = edit::apply(&text, vec![edit::add_field(&outline, label, &value, &data)]);
            }
        }
        text
    }

    /// The draft's value for `key`, as text or as front matter `data`.
    fn value(&self, key: Key, data: bool) -> Option<String> {
        let draft = self.draft;
        let write =
            |text: &String| if data { edit::quoted(text) } else { self.name.markup.escape(text) };
        let tags = draft.tags.iter().map(write).collect::<Vec<_>>().join(", ");
        match key {
            Key::Title => Some(write(&draft.title)),
            Key::Status if data && self.model.front.as_ref().is_some_and(|front| front.is_toml) => {
                Some(write(&draft.status))
            }
            Key::Status => {
                let like = [self.exemplar, self.model].into_iter().find_map(|outline| {
                    let mut fields = outline.fields(key).filter(|it| it.form != Form::Notice);
                    Some((outline, fields.find(|it| (it.form == Form::FrontMatter) == data)?))
                });
                let Some((outline, field)) = like else {
                    let is_section = !data && self.model.heading(key).is_some();
                    return Some(edit::cased(&draft.status, if is_section { "A" } else { "" }));
                };
                let written = &outline.source[field.source.clone()];
                let bold = if written.starts_with("**") && !data { "**" } else { "" };
                Some(format!("{bold}{}{bold}", edit::cased(&draft.status, outline.text(field))))
            }
            Key::Date => Some(draft.date.to_string()),
            Key::Tags if !tags.is_empty() => Some(if data { format!("[{tags}]") } else { tags }),
            _ => None,
        }
    }

    /// The model's `range` with `edits` made.
    fn copy(&self, range: &Range<usize>, edits: impl IntoIterator<Item = Edit>) -> String {
        let shift = |(at, new): Edit| (at.start - range.start..at.end - range.start, new);
        // A short table row has cells that lie beyond its end.
        let edits =
            edits.into_iter().filter(|(at, _)| range.start <= at.start && at.end <= range.end);
        edit::apply(&self.model.source[range.clone()], edits.map(shift).collect())
    }

    /// The text for `field` if it is one of the team's own, which is empty if the draft has none.
    fn extra(&self, field: &Field) -> Option<String> {
        let is_it = |part: &&Part| matches!(part.place, Place::Field(nth) if std::ptr::eq(&self.model.fields[nth], field));
        let extra = self.draft.extra(&self.parts.iter().find(is_it)?.name);
        // A list given for a field that has one line.
        let items = extra.map(|extra| pattern!(r"\n\s*[-*] +").replace_all(&extra.value, ", "));
        Some(items.map(|items| one_line(items.trim_start_matches("- "))).unwrap_or_default())
    }

    /// What a site generator needs to put the page beside its neighbours.
    fn setting(&self, field: &Field) -> Option<String> {
        let (exemplar, label) = (self.exemplar, &self.model.source[field.label.clone()]);
        let theirs =
            || exemplar.fields.iter().find(|it| &exemplar.source[it.label.clone()] == label);
        Some(match label {
            "parent" | "grand_parent" | "layout" | "type" | "template" => {
                self.model.source[field.source.clone()].to_owned()
            }
            "nav_order" | "sidebar_position" | "weight" => {
                let old: u64 = exemplar.source[theirs()?.source.clone()].parse().ok()?;
                old.checked_add(self.name.number()?.0)?
                    .checked_sub(self.exemplar_name.number()?.0)?
                    .to_string()
            }
            "id" | "slug" => {
                let id = exemplar.items(theirs()?).into_iter().next()?;
                edit::quoted(&format!(
                    "{}{}",
                    id.strip_suffix(&self.exemplar_name.id)?,
                    self.name.id
                ))
            }
            "description" | "sidebar_label" => edit::quoted(&self.draft.title),
            _ => return None,
        })
    }

    fn front_matter(&self) -> Option<Block> {
        let (front, source) = (self.model.front.as_ref()?, self.model.source);
        let entry = |field: &Field| {
            let (label, old) = (&source[field.label.clone()], &source[field.source.clone()]);
            let own = match field.key {
                _ if style::is_setting(self.model, field) => Some(self.setting(field)?),
                _ if !self.model.is_first(field) => None,
                Key::Title => {
                    let like = self
                        .exemplar
                        .fields(Key::Title)
                        .find_map(|it| self.exemplar.items(it).pop());
                    Some(edit::quoted(
                        &(self.prefix(&like.unwrap_or_default()) + &self.draft.title),
                    ))
                }
                key => self.value(key, true),
            };
            let value = match own {
                Some(value) => edit::overwrite(self.model, field, &value).1,
                None => data(&self.extra(field)?, old, front.is_toml),
            };
            // TOML has no blank for a number or a date.
            let comment = if front.is_toml && value.is_empty() { "# " } else { "" };
            let line = format!(
                "{comment}{label}{} {}",
                if front.is_toml { " =" } else { ":" },
                value.trim()
            );
            Some(format!("{}\n", line.trim_end()))
        };
        let (mut entries, mut open) = (String::new(), None);
        for field in self.model.fields.iter().filter(|field| field.form == Form::FrontMatter) {
            let Some(entry) = entry(field) else { continue };
            let table = front.tables.iter().rfind(|table| table.start < field.label.start);
            if let Some(table) = table.filter(|table| open.replace(*table) != Some(*table)) {
                entries.extend([&source[table.clone()], "\n"]);
            }
            entries += &entry;
        }
        let fence = if front.is_toml { "+++" } else { "---" };
        Some((front.source.clone(), format!("{fence}\n{entries}{fence}")))
    }

    fn title(&self) -> Option<Block> {
        let (model, markup) = (self.model, self.name.markup);
        let title = markup.escape(&self.draft.title);
        let Some(old) = model.title() else {
            let at = model.front.as_ref().map_or(0, |front| front.source.end);
            return model
                .fields(Key::Title)
                .next()
                .is_none()
                .then(|| (at..at, self.heading(0, &title)));
        };
        let like = self.exemplar.title().map(|line| one_line(&line.text)).unwrap_or_default();
        let level = if let Kind::Heading(level) = old.kind { level } else { 1 };
        let heading = self.heading(level, &(self.prefix(&like) + &title));
        // AsciiDoc's attributes must follow the title at once.
        let end = if markup == Markup::AsciiDoc { old.source.end } else { old.source.start };
        Some((old.source.start..end, self.anchor().unwrap_or_default() + &heading))
    }

    /// The label above the title by which other pages link to a record, such as `.. _ADR-7:`.
    fn anchor(&self) -> Option<String> {
        let above = &self.exemplar.source[..self.exemplar.title()?.source.start];
        let found = pattern!(r"(?m)^(\.\. _|\[\[|\[#)([A-Za-z_-]*)([0-9]+)(:\n\n|\]\]?\n)")
            .captures(above)?;
        let width = if found[3].starts_with('0') { found[3].len() } else { 0 };
        Some(format!("{}{}{:0width$}{}", &found[1], &found[2], self.name.number()?.0, &found[4]))
    }

    /// A heading of `level`, as the model writes those. Level 0 is a title that the model lacks.
    fn heading(&self, level: usize, text: &str) -> String {
        let model = self.model;
        match self.name.markup {
            Markup::Markdown => format!("{} {text}", "#".repeat(level.max(1))),
            Markup::AsciiDoc => format!("{} {text}", "=".repeat(level.max(1))),
            Markup::Rst => {
                let drawn = |line: &Line| &model.source[line.source.clone()];
                let headings =
                    || model.body().iter().filter(|it| matches!(it.kind, Kind::Heading(_)));
                let like = headings().find(|it| it.kind == Kind::Heading(level)).map(drawn);
                let unused = "=-~^\"#*+"
                    .chars()
                    .find(|mark| !headings().any(|it| drawn(it).ends_with(*mark)));
                let mark = like.and_then(|it| it.chars().next_back()).or(unused).unwrap_or('\'');
                // A number is the title's own, but any other opening could pass for markup.
                let text = if text.starts_with(char::is_numeric) {
                    text.into()
                } else {
                    rst::escape_start(text)
                };
                // East Asian characters and emoji are two columns wide.
                let width: usize = text.chars().map(|c| if c < '\u{1100}' { 1 } else { 2 }).sum();
                let rule = mark.to_string().repeat(width.max(4));
                let is_overlined = like.is_some_and(|it| it.lines().count() > 2);
                if is_overlined {
                    format!("{rule}\n{text}\n{rule}")
                } else {
                    format!("{text}\n{rule}")
                }
            }
        }
    }

    /// The `ADR 007: ` or the like that begins `old_title`, with the new number.
    fn prefix(&self, old_title: &str) -> String {
        let prefix = &old_title[..record::title_prefix(self.exemplar_name, old_title)];
        match (pattern!("[0-9]+[a-z]?").find_iter(prefix).last(), self.name.number()) {
            (None, _) => prefix.to_owned(),
            (Some(_), None) => String::new(),
            (Some(old), Some((number, _))) => {
                let width = if old.as_str().starts_with('0') {
                    old.as_str().matches(char::is_numeric).count()
                } else {
                    0
                };
                format!("{}{number:0width$}{}", &prefix[..old.start()], &prefix[old.end()..])
            }
        }
    }

    /// The model's labelled lines and tables, with the draft's values or none.
    fn header(&self) -> Vec<Block> {
        let fields: Vec<_> = self
            .model
            .fields
            .iter()
            .filter(|field| matches!(field.form, Form::Line | Form::Cell))
            .collect();
        let (model, markup) = (self.model, self.name.markup);
        let value = |field: &Field| {
            let is_setting = style::is_setting(model, field);
            let setting = is_setting.then(|| model.source[field.source.clone()].to_owned());
            let own =
                self.value(field.key, false).filter(|_| model.is_first(field) && !field.is_nested);
            setting.or(own).or_else(|| Some(markup.escape(&self.extra(field)?)))
        };
        let block = |fields: &[&Field]| {
            let (at, text) = (fields[0].block.clone(), |field| value(field).unwrap_or_default());
            // Such a table's cells may span lines or have a drawn width, so it is made afresh.
            if fields[0].form == Form::Cell && markup != Markup::Markdown {
                let label = |field: &Field| {
                    let stars = model.source[field.label.end..]
                        .bytes()
                        .take_while(|it| *it == b'*')
                        .count();
                    format!(
                        "{0}{1}{0}",
                        "*".repeat(stars),
                        one_line(&model.source[field.label.clone()])
                    )
                };
                let rows: Vec<_> =
                    fields.iter().map(|field| vec![label(field), text(field)]).collect();
                return (at, convert::table(markup, &rows, false));
            }
            let copy = self
                .copy(&at, fields.iter().map(|field| edit::overwrite(model, field, &text(field))));
            let is_blank = fields.last().is_some_and(|field| text(field).is_empty());
            (at, if is_blank { copy.trim_end().to_owned() } else { copy })
        };
        let blocks = fields.chunk_by(|a, b| a.block == b.block);
        let blocks = blocks.filter(|fields| fields.iter().any(|field| value(field).is_some()));
        let mut blocks: Vec<_> = blocks.map(block).collect();
        for nth in 0..blocks.len() {
            if let Some(at) = self.opener(&blocks[nth])
                && !blocks.iter().any(|(other, _)| other.contains(&at.start))
            {
                blocks.push((at.clone(), model.source[at].to_owned()));
            }
        }
        blocks
    }

    /// The line that gives a field its form: a directive such as `.. meta::`, or `[%hardbreaks]`.
    fn opener(&self, (at, text): &Block) -> Option<Range<usize>> {
        let opener = match self.name.markup {
            Markup::Rst if text.starts_with([' ', '\t']) => {
                pattern!(r"(?m)^(\.\. +[\w:-]+ ?::.*)\n(?:[ \t].*\n|\n)*\z")
            }
            Markup::AsciiDoc if !text.contains("|===") => {
                pattern!(r"(?m)^(\[(?:%hardbreaks|horizontal).*\])\n\z")
            }
            _ => return None,
        };
        Some(opener.captures(&self.model.source[..at.start])?.get(1)?.range())
    }

    /// The model's headings in the model's order, and the standard ones that it lacks.
    fn sections(&self) -> Vec<Block> {
        let (model, end) = (self.model, self.model.source.len());
        let heading = |key| model.section(key);
        let block = |line: usize, body: &str| {
            let at = whole_lines(model.source, &model.body()[line].source);
            (at.start..at.start, format!("{}\n\n{body}", &model.source[at]).trim_end().to_owned())
        };
        let mut blocks = Vec::new();
        for key in [Key::Title, Key::Status, Key::Date, Key::Tags, Key::Changelog, Key::Metadata] {
            let Some(line) = model.heading(key) else { continue };
            let below = model.body()[line].source.end;
            let first = model.fields(key).find(|field| field.source.start >= below);
            let body = match key {
                Key::Changelog => {
                    let bullet =
                        edit::bullet(first.map_or("", |field| &model.source[field.block.clone()]));
                    Some(format!("{bullet} {}: Initial draft", self.draft.date))
                }
                // Its lines are in the header.
                _ if key == Key::Metadata
                    || first.is_some_and(|field| matches!(field.form, Form::Line | Form::Cell)) =>
                {
                    Some(String::new())
                }
                _ => self.value(key, false),
            };
            blocks.extend(body.map(|body| block(line, &body)));
        }
        let level = heading(Key::Decision).or(heading(Key::Context)).map_or(2, |(_, level)| level);
        // MADR puts the consequences inside "Decision Outcome".
        let nests = heading(Key::Decision)
            .is_some_and(|(line, _)| model.body()[line].text.contains("Outcome"));
        for (nth, ((key, label), body)) in
            SECTIONS.into_iter().zip(&self.draft.sections).enumerate()
        {
            let added = self.heading(level + usize::from(nests && key == Key::Consequences), label);
            let earlier = SECTIONS[..nth].iter().rev().find_map(|(key, _)| heading(*key));
            let after_earlier = earlier.and_then(|(earlier, _)| {
                model.sections().find(|(line, other)| *line > earlier && *other <= level)
            });
            let next = SECTIONS[nth..].iter().find_map(|(key, _)| heading(*key)).or(after_earlier);
            let at = next.map_or(end, |(line, _)| {
                whole_lines(model.source, &model.body()[line].source).start
            });
            let own = || (at..at, format!("{added}\n\n{body}").trim_end().to_owned());
            blocks.push(heading(key).map_or_else(own, |(line, _)| block(line, body)));
        }
        for part in self.parts {
            if let Place::Section(line) = part.place {
                blocks.push(block(line, self.draft.extra(&part.name).map_or("", |it| &it.section)));
            }
        }
        blocks
    }
}

/// `text` as a front matter value of the same type as `old`.
fn data(text: &str, old: &str, is_toml: bool) -> String {
    let bare = pattern!(r"^(true|false|0|-?[1-9][0-9]*|[0-9]{4}-[0-9]{2}-[0-9]{2})$");
    if old.starts_with(['[', '-']) && !old.contains("](") {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        format!("[{}]", items.map(edit::quoted).collect::<Vec<_>>().join(", "))
    } else if (bare.is_match(old) && (text.is_empty() || bare.is_match(text)))
        || (text.is_empty() && !is_toml)
    {
        text.to_owned()
    } else {
        edit::quoted(text)
    }
}
