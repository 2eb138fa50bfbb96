//! A record's structure: its headings, and its labelled fields in whatever layout they are written.

mod labelled;

use std::ops::Range;

use super::front_matter::{self, FrontMatter};
use super::line::{Kind, Line, Lines, Link, one_line, trim, whole_lines};
use super::markup::Markup;
use super::words::{self, Key};
use super::{date, pattern, status};

/// No real header is longer, and this bounds the work that a huge file can cause.
const MOST_FIELDS: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `status: accepted`
    FrontMatter,
    /// `**Status:** accepted`, as a paragraph, a bullet, a heading or a definition.
    Line,
    /// `| Status | accepted |`
    Cell,
    /// One line under `## Status`.
    Section,
    /// One row of a table of statuses under `## Status`.
    Row,
    /// `This ADR has been superseded by ..`, with no label, above the sections.
    Notice,
}

pub struct Field {
    pub key: Key,
    pub form: Form,
    /// The label's source.
    pub label: Range<usize>,
    /// The value's source.
    pub source: Range<usize>,
    /// The source lines that hold label and value: for a cell, the whole table.
    pub block: Range<usize>,
    /// The line that holds the value, and the part of its text that is the value.
    line: usize,
    pub text: Range<usize>,
    /// Whether it lies within another section, such as one of the options, and may describe only that.
    pub is_nested: bool,
}

pub struct Outline<'a> {
    pub source: &'a str,
    pub markup: Markup,
    pub comments: Vec<Range<usize>>,
    pub front: Option<FrontMatter>,
    /// The body's lines, then those of front matter values.
    lines: Vec<Line>,
    body_len: usize,
    /// The line that is the title.
    title: Option<usize>,
    /// The most authoritative first: front matter, what precedes the sections, sections, a footer.
    pub fields: Vec<Field>,
    /// The headings of the sections that hold fields and not prose, outermost first.
    pub field_headings: Vec<(Key, usize)>,
}

impl<'a> Outline<'a> {
    pub fn parse(markup: Markup, source: &'a str) -> Self {
        // Lone carriage returns and no-break spaces become their plain kin, moving no offset.
        let plain = pattern!(r"\r+[^\n]|\r+$")
            .replace_all(source, |found: &regex::Captures| found[0].replace('\r', "\n"));
        let plain = pattern!(r"(\S)\xA0").replace_all(&plain, "$1  ");
        // In reStructuredText, the same fence may be the line above a short title.
        let front = front_matter::parse(&plain)
            .filter(|front| markup == Markup::Markdown || !front.entries.is_empty());
        let start = front.as_ref().map_or(0, |front| front.source.end);
        let Lines { lines, mut comments, .. } = markup.read(&plain, start..source.len());
        comments.extend(front.iter().flat_map(|front| front.comments.clone()));
        comments.sort_by_key(|comment| comment.start);
        let mut outline = Self {
            source,
            markup,
            comments,
            front,
            body_len: lines.len(),
            lines,
            title: None,
            fields: Vec::new(),
            field_headings: Vec::new(),
        };
        outline.read_front_matter();
        outline.title = outline.find_title();
        outline.read_body();
        outline
    }

    pub fn body(&self) -> &[Line] {
        &self.lines[..self.body_len]
    }

    pub fn title(&self) -> Option<&Line> {
        self.title.map(|line| &self.lines[line])
    }

    /// The headings other than the title, with their line and level.
    pub fn sections(&self) -> impl Iterator<Item = (usize, usize)> {
        self.headings().filter(|(line, _)| Some(*line) != self.title)
    }

    pub fn fields(&self, key: Key) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.key == key)
    }

    /// Whether no earlier field says the same thing in the same form.
    pub fn is_first(&self, field: &Field) -> bool {
        let first = self.fields(field.key).find(|other| other.form == field.form);
        first.is_some_and(|first| std::ptr::eq(first, field))
    }

    /// The line and level of the outermost heading that means `key`.
    pub fn section(&self, key: Key) -> Option<(usize, usize)> {
        let named = self.sections().filter(|(line, _)| words::key(&self.lines[*line].text) == key);
        named.min_by_key(|(_, level)| *level)
    }

    /// The heading of the section that holds this field.
    pub fn heading(&self, key: Key) -> Option<usize> {
        self.field_headings.iter().find(|(other, _)| *other == key).map(|(_, line)| *line)
    }

    /// The cells in the same row of a table as `cell`.
    pub fn row<'b>(&'b self, cell: &'b Line) -> impl Iterator<Item = &'b Line> {
        let place = |line: &Line| match &line.kind {
            Kind::Cell { table, row, .. } => Some((table.start, *row)),
            _ => None,
        };
        self.body().iter().filter(move |line| place(line).is_some() && place(line) == place(cell))
    }

    pub fn line(&self, field: &Field) -> &Line {
        &self.lines[field.line]
    }

    pub fn text(&self, field: &Field) -> &str {
        &self.line(field).text[field.text.clone()]
    }

    pub fn links(&self, field: &Field) -> impl Iterator<Item = &Link> {
        let text = field.text.clone();
        self.line(field).links.iter().filter(move |link| text.contains(&link.at.text.start))
    }

    /// The value, or each item of a front matter list.
    pub fn items(&self, field: &Field) -> Vec<String> {
        if field.form != Form::FrontMatter {
            return vec![one_line(self.text(field))];
        }
        let written = &self.source[field.source.clone()];
        let indent = field.source.start - whole_lines(self.source, &field.source).start;
        let is_list = written.starts_with(['[', '-']) && field.key != Key::Title;
        match front_matter::scalars(&format!("{}{written}", " ".repeat(indent))) {
            Ok(items) if is_list || (items.len() == 1 && !written.starts_with('[')) => {
                items.iter().map(|item| one_line(item)).collect()
            }
            _ => vec![one_line(written)],
        }
    }

    fn headings(&self) -> impl Iterator<Item = (usize, usize)> {
        self.body().iter().enumerate().filter_map(|(index, line)| match line.kind {
            Kind::Heading(level) if line.depth == 0 => Some((index, level)),
            _ => None,
        })
    }

    /// The first heading, unless it opens a section; else a top-level heading that stands alone.
    fn find_title(&self) -> Option<usize> {
        let is_free = |line: usize| words::key(&self.lines[line].text) == Key::Other;
        let labels_title = |line: usize| {
            let is_title = |next: &Line| next.kind == Kind::Text && !next.text.contains(':');
            words::key(&self.lines[line].text) == Key::Title
                && self.body().get(line + 1).is_some_and(is_title)
        };
        let (first, level) = self.headings().next()?;
        let mut top = self.headings().filter(|(_, level)| *level == 1);
        if let (Some((only, _)), None) = (top.next(), top.next())
            && (only == first || is_free(only))
            && !labels_title(only)
        {
            let mut before = self.headings().take_while(|(line, _)| *line < only);
            if before.all(|(line, _)| words::key(&self.lines[line].text) != Key::Context) {
                return Some(only);
            }
        }
        let is_numbered = pattern!(r"(?i-u)^(adr|\d)").is_match(&self.lines[first].text);
        (is_free(first) && (level == 1 || is_numbered || self.fields(Key::Title).next().is_none()))
            .then_some(first)
    }

    fn read_front_matter(&mut self) {
        for entry in self.front.iter().flat_map(|front| &front.entries).take(MOST_FIELDS) {
            let quoted =
                pattern!(r#"(?s)^(".*"|'.*')$"#).is_match(&self.source[entry.value.clone()]);
            let inside =
                entry.value.start + usize::from(quoted)..entry.value.end - usize::from(quoted);
            let header = pattern!(r"^[>|][-+]?\s+")
                .find(&self.source[inside.clone()])
                .map_or(0, |header| header.len());
            let line = self
                .markup
                .read(self.source, inside.start + header..inside.end)
                .lines
                .into_iter()
                .next()
                .unwrap_or_default();
            self.fields.push(Field {
                key: words::key(&self.source[entry.key.clone()]),
                form: Form::FrontMatter,
                block: whole_lines(self.source, &(entry.key.start..entry.value.end)),
                label: entry.key.clone(),
                source: entry.value.clone(),
                line: self.lines.len(),
                text: 0..line.text.len(),
                is_nested: false,
            });
            self.lines.push(line);
        }
    }

    fn read_body(&mut self) {
        // A banner or a table of contents above the title does not end the header.
        let is_banner = |line: usize| {
            Some(line) < self.title && words::key(&self.lines[line].text) == Key::Other
        };
        let sections: Vec<_> = self.sections().filter(|(line, _)| !is_banner(*line)).collect();
        let end_of = |nth: usize| sections.get(nth).map_or(self.body_len, |(line, _)| *line);
        let mut fields = self.labelled(0..end_of(0));
        let prose = sections.iter().find(|(line, _)| {
            matches!(words::key(&self.lines[*line].text), Key::Context | Key::Decision)
        });
        let prose = prose.copied().unwrap_or((self.body_len, 0));
        // The record's own `## Status` outranks a `### Status` under one of its options.
        let mut by_level: Vec<_> = sections.iter().enumerate().collect();
        by_level.sort_by_key(|(_, (_, level))| *level);
        for (nth, &(heading, level)) in by_level {
            if fields.len() > MOST_FIELDS {
                break;
            }
            let known = fields.len();
            let lines = heading + 1..end_of(nth + 1).min(heading + MOST_FIELDS);
            match words::key(&self.lines[heading].text) {
                Key::Context | Key::Decision | Key::Consequences => {}
                Key::Other => {
                    let is_header = |field: &Field| matches!(field.key, Key::Status | Key::Date);
                    let own: Vec<_> = self.in_line(heading).into_iter().filter(is_header).collect();
                    let follows_title = Some(heading) == self.title.map(|title| title + 1);
                    if !own.is_empty() || follows_title {
                        let below = self.labelled(lines);
                        // A date under it shows a subtitle, and not the first section.
                        if !own.is_empty() || below.iter().any(|field| field.key == Key::Date) {
                            fields.extend(own.into_iter().chain(below));
                        }
                    }
                }
                key => {
                    let own = self.in_section(key, heading, lines);
                    let is_late = heading > prose.0;
                    if self.holds_field(key, heading, &own, is_late, is_late && level > prose.1) {
                        self.field_headings.push((key, heading));
                        fields.extend(own);
                    }
                }
            }
            if fields.len() > known {
                let parent = sections[..nth].iter().rfind(|(_, above)| *above < level);
                let is_nested = parent.is_some_and(|(line, _)| {
                    !matches!(words::key(&self.lines[*line].text), Key::Metadata | Key::Status)
                });
                fields[known..].iter_mut().for_each(|field| field.is_nested = is_nested);
            }
        }
        let last_section = sections.last().map_or(self.body_len, |(line, _)| *line);
        if let Some(rule) =
            (last_section..self.body_len).rfind(|line| self.lines[*line].kind == Kind::Rule)
        {
            fields.extend(self.labelled(rule..self.body_len));
        }
        self.fields.extend(fields);
        let notices = (0..end_of(0).min(MOST_FIELDS)).filter_map(|line| self.notice(line));
        self.fields.extend(notices.collect::<Vec<_>>());
    }

    fn notice(&self, line: usize) -> Option<Field> {
        let Line { kind: Kind::Text, text, source, .. } = &self.lines[line] else { return None };
        let has_label = self.fields.iter().any(|it| it.line == line && it.key != Key::Other);
        let start = status::in_notice(text).filter(|_| !has_label)?;
        let label = source.start..source.start;
        Some(self.field(Key::Status, Form::Notice, label, line, start..text.len()))
    }

    fn in_section(&self, key: Key, heading: usize, lines: Range<usize>) -> Vec<Field> {
        let mut fields = match key {
            Key::Metadata => return self.labelled(lines),
            Key::Status => self.labelled(lines.clone()),
            _ => Vec::new(),
        };
        fields.retain(|field| field.key != Key::Other);
        let has_status = fields.iter().any(|field| field.key == Key::Status);
        let mut header = None;
        for line in lines {
            let (form, label) = match self.lines[line].kind {
                Kind::Cell { row, column, .. } if key == Key::Status => {
                    if row == 0 && words::key(&self.lines[line].text) == key {
                        header = Some((column, line));
                    }
                    match header {
                        Some((own, label)) if row > 0 && own == column && !has_status => {
                            (Form::Row, label)
                        }
                        _ => continue,
                    }
                }
                _ => (Form::Section, heading),
            };
            let (label, text) = (self.lines[label].source.clone(), 0..self.lines[line].text.len());
            fields.push(self.field(key, form, label, line, text));
        }
        fields
    }

    /// Whether a section is what its heading suggests. `## State`, or a `### Status` within the
    /// prose, has to show it by its content.
    fn holds_field(
        &self,
        key: Key,
        heading: usize,
        own: &[Field],
        is_late: bool,
        is_inner: bool,
    ) -> bool {
        let is_doubtful = is_inner || words::is_ambiguous(&self.lines[heading].text);
        let first = own.iter().find(|field| field.key == key);
        let starts_with_date = || first.is_some_and(|it| date::leading(self.text(it)).is_some());
        let is_list = |field: &Field| {
            let text = self.text(field);
            let words =
                |tag: &str| tag.split_whitespace().filter(|it| !it.starts_with(['#', '`'])).count();
            !text.ends_with(['.', ':', '。']) && text.split(',').all(|tag| words(tag) <= 3)
        };
        match key {
            Key::Metadata => own.iter().any(|field| field.key != Key::Other),
            Key::Tags => !(is_doubtful && is_late) && own.iter().all(is_list),
            _ if !is_doubtful => true,
            Key::Status => first.is_some_and(|field| status::is_plain(self, field)),
            Key::Date => starts_with_date() && first.is_some_and(|it| it.text.len() < 24),
            Key::Changelog => !is_inner && starts_with_date(),
            _ => key != Key::Title,
        }
    }

    fn field(
        &self,
        key: Key,
        form: Form,
        label: Range<usize>,
        line: usize,
        text: Range<usize>,
    ) -> Field {
        let text = trim(&self.lines[line].text, text);
        let source = self.lines[line].source_around(&text);
        let start =
            if matches!(form, Form::Line) { label.start.min(source.start) } else { source.start };
        Field {
            key,
            form,
            block: whole_lines(self.source, &(start..source.end)),
            label,
            source,
            line,
            text,
            is_nested: false,
        }
    }
}
