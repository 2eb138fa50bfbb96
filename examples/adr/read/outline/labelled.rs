//! Fields that carry their own label: on a line, above their value, or in a table.

use std::ops::Range;

use super::{Field, Form, MOST_FIELDS, Outline};
use crate::read::line::{Kind, Line, trim, whole_lines};
use crate::read::markup::Markup;
use crate::read::words::{self, Key};
use crate::read::{date, pattern, status};

impl Outline<'_> {
    /// The fields among `lines` that carry their own label.
    pub(super) fn labelled(&self, lines: Range<usize>) -> Vec<Field> {
        let mut fields = Vec::new();
        let lines = lines.start..lines.end.min(lines.start + MOST_FIELDS);
        let mut next = lines.start;
        while next < lines.end {
            let (index, line) = (next, &self.lines[next]);
            next += 1;
            match &line.kind {
                Kind::Cell { table, .. } => {
                    let in_table = |line: &usize| matches!(&self.lines[*line].kind, Kind::Cell { table: other, .. } if other == table);
                    next = index + (index..lines.end).take_while(in_table).count();
                    fields.extend(self.in_table(index..next, table));
                }
                Kind::Text => {
                    let below = self.below(index, lines.end);
                    next += below.len();
                    fields.extend(if below.is_empty() { self.in_line(index) } else { below });
                }
                _ => {}
            }
        }
        fields
    }

    /// `Status: accepted`, or several such on one line between bars or dots.
    pub(super) fn in_line(&self, line: usize) -> Vec<Field> {
        if let Some(field) = self.without_colon(line) {
            return vec![field];
        }
        let text = &self.lines[line].text;
        let mut labels = Vec::new();
        for found in pattern!(r"(?:^|\s[|·•]\s)([^:：|·•]{1,40})[:：]").captures_iter(text).take(8)
        {
            let (Some(all), Some(label)) = (found.get(0), found.get(1)) else { continue };
            labels.push((words::key(label.as_str()), label.range(), all.range()));
            // Tags are free text, which must not pass for another field.
            if words::key(label.as_str()) == Key::Tags {
                break;
            }
        }
        let ends = labels.iter().skip(1).map(|(_, _, all)| all.start).chain([text.len()]);
        let field = |((key, label, all), end): (&(Key, Range<usize>, Range<usize>), usize)| {
            let label = self.lines[line].source_within(&trim(text, label.clone()));
            self.field(*key, Form::Line, label, line, all.end..end)
        };
        labels.iter().zip(ends).map(field).collect()
    }

    /// `Status - accepted` or `**Date** 2020-01-02`, which is a field only if its value shows it.
    fn without_colon(&self, index: usize) -> Option<Field> {
        let line = &self.lines[index];
        let found = pattern!(r"^(\pL+)\s+([-–—]\s+)?").captures(&line.text)?;
        let (label, start) = (found.get(1)?.range(), found[0].len());
        let is_set_off =
            found.get(2).is_some() || line.source_around(&label) != line.source_within(&label);
        // French puts a space before the colon.
        let has_colon = line.text[start..].starts_with([':', '：']);
        let key = (is_set_off && !has_colon).then(|| words::key(&found[1]))?;
        let field =
            self.field(key, Form::Line, line.source_within(&label), index, start..line.text.len());
        let is_field = match key {
            Key::Status => status::is_plain(self, &field),
            Key::Date => date::leading(&line.text[start..]).is_some(),
            _ => false,
        };
        is_field.then_some(field)
    }

    /// A label on its own line, and its value as a definition, a nested list or the next line.
    fn below(&self, index: usize, end: usize) -> Vec<Field> {
        let label = &self.lines[index];
        let key = words::key(&label.text);
        if !matches!(key, Key::Status | Key::Date | Key::Tags)
            || label.text.contains(|c: char| c.is_ascii_digit())
        {
            return Vec::new();
        }
        let value = |line: usize| {
            let Line { kind: Kind::Text, text, depth, .. } = &self.lines[line] else { return None };
            let is_next =
                line == index + 1 && key != Key::Tags && !text.contains(':') && text.len() < 80;
            let start = usize::from(text.starts_with(':'));
            let label_source =
                label.source_within(&(0..label.text.trim_end_matches([':', ' ']).len()));
            (start == 1 || *depth > label.depth || is_next)
                .then(|| self.field(key, Form::Line, label_source, line, start..text.len()))
        };
        (index + 1..end).map_while(value).collect()
    }

    /// Labels down the first column, or along the header of a table with one row.
    fn in_table(&self, cells: Range<usize>, table: &Range<usize>) -> Vec<Field> {
        let is_header = |cell: &usize| matches!(self.lines[*cell].kind, Kind::Cell { row: 0, .. });
        let columns = cells.clone().take_while(is_header).count().max(1);
        let key = |cell: usize| words::key(&self.lines[cell].text);
        let header = cells.start..cells.start + columns;
        let heads_statuses = |cell: usize| {
            let mut below = (cell..cells.end).step_by(columns).skip(1);
            key(cell) == Key::Status
                && below.any(|it| words::meaning(&self.lines[it].text).is_some())
        };
        let is_across = heads_statuses(cells.start)
            || header.clone().skip(1).any(|cell| {
                key(cell) != Key::Other && !status::is_placeholder(&self.lines[cell].text)
            });
        // Only Markdown makes every table begin with a header.
        let is_label = |cell: usize| {
            let heads = pattern!(r"(?i-u)^(field|key|attribute|property|item|name|)$");
            self.markup != Markup::Markdown && !heads.is_match(&self.lines[cell].text)
        };
        let pairs: Vec<_> = if is_across && cells.len() == 2 * columns {
            header.map(|label| (label, label + columns)).collect()
        } else if is_across || columns == 1 {
            Vec::new() // An index of other records, or a log.
        } else {
            let labels = (cells.start..cells.end - 1)
                .step_by(columns)
                .filter(|label| !is_header(label) || key(*label) != Key::Other || is_label(*label));
            labels.map(|label| (label, label + 1)).collect()
        };
        let block = whole_lines(self.source, table);
        let field = |(label, value): (usize, usize)| {
            let label_source = self.lines[label]
                .source_within(&(0..self.lines[label].text.trim_end_matches(':').len()));
            let field = self.field(
                key(label),
                Form::Cell,
                label_source,
                value,
                0..self.lines[value].text.len(),
            );
            Field { block: block.clone(), ..field }
        };
        pairs.into_iter().map(field).collect()
    }
}
