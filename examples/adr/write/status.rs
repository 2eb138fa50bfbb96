//! Changing a record's status, wherever the record states it.

use std::ops::Range;

use super::edit::{
    Edit, add_field, adjacent, append, apply, block_end, cased, edited, fill, first_right, indent,
    insert, overwrite, paragraph, quoted, unix_lines,
};
use super::links::holds;
use crate::Outcome;
use crate::read::line::{Kind, Line, whole_lines};
use crate::read::markup::Markup;
use crate::read::name::Name;
use crate::read::outline::{Field, Form, Outline};
use crate::read::status::{self, History, Status};
use crate::read::words::{self, Key};
use crate::read::{date, pattern};
use crate::report::shorten;

/// `source` with a new status, which names `successor` (a link) if there is one.
pub fn set(name: &Name, source: &str, status: &str, successor: Option<&str>) -> Outcome<String> {
    let outline = Outline::parse(name.markup, source);
    let stated = status::statements(&outline);
    if let Some(Status { field, name, .. }) = stated.first() {
        let label = &source[field.label.clone()];
        if words::is_ambiguous(label) && words::meaning(name).is_none() {
            return Err(format!(
                "{name:?} after the label {label:?} may not be a status, so edit it by hand"
            ));
        }
    }
    let with_status = |successor: Option<&str>| {
        let by = successor.map(|link| format!(" by {link}")).unwrap_or_default();
        let change = |stated: &Status| match (
            words::meaning(&stated.name) == Some(status),
            stated.by,
            successor,
        ) {
            (true, _, None) => Some((0..0, String::new())),
            // A further successor joins those that it has.
            (true, Some(start), Some(link)) => {
                let at = outline.line(stated.field).source_around(&(start..stated.field.text.end));
                Some((at.start..at.start, format!("{link} and ")))
            }
            _ => restate(&outline, stated, status, &by),
        };
        let text = edited(&outline, stated.iter().map(change).collect::<Option<_>>()?)?;
        let after = Outline::parse(name.markup, &text);
        // A notice such as `Deprecated, see below` is no status once its first word has changed.
        let had_field = stated.iter().any(|stated| stated.field.form != Form::Notice);
        if had_field || !status::statements(&after).is_empty() {
            return Some(text);
        }
        edited(&after, vec![add_status(&after, status, &by)])
    };
    let bare = with_status(None)
        .ok_or("the old or the new status does not fit on one line of its table, so widen the column or edit it by hand")?;
    let candidates = match successor {
        Some(link) => {
            let after = Outline::parse(name.markup, &bare);
            let own_field = fill(&after, Key::SupersededBy, link);
            let own_line = append(&bare, &format!("Superseded by {link}"));
            let [own_field, own_line] =
                [own_field, Some(own_line)].map(|edit| edited(&after, vec![edit?]));
            [own_field, with_status(successor), own_line]
        }
        None => [Some(bare), None, None],
    };
    first_right(name, candidates.into_iter().flatten(), |record| {
        record.has_status(status)
            && record.other_status.is_none()
            && successor.is_none_or(|link| holds(name, &record.superseded_by, link))
    })
}

/// Puts `status` in the place of `stated`, or after it in a history.
fn restate(outline: &Outline, stated: &Status, status: &str, by: &str) -> Option<Edit> {
    let (source, field, line) = (outline.source, stated.field, outline.line(stated.field));
    let written = pattern!(r"^:[a-z_]+:").replace(&line.text[stated.text.clone()], "");
    let (old, word) = (line.source_within(&stated.text), cased(status, &written));
    let new = format!("{word}{by}");
    let Some(history) = stated.history else {
        if let Some(edit) = move_tick(outline, stated, status, by) {
            return Some(edit);
        }
        // A return to the earlier status takes back the `Previously` that is added below.
        let earlier = pattern!(r"^([*_`]*)\. Previously (\pL+)").captures(&source[old.end..]);
        let earlier = earlier.filter(|it| it[2] == *status && by.is_empty());
        // `by the board` or `on 3 May` is true of the old status alone.
        let goes_on =
            pattern!(r"^\s+[\pL\pN]").is_match(&line.text[stated.text.end..field.text.end]);
        let previously =
            if goes_on { format!(". Previously {}", stated.name) } else { String::new() };
        // A link cannot lie within emphasis in reStructuredText, so it follows the closing mark.
        let marks = source[old.end..].bytes().take_while(|byte| b"*`".contains(byte)).count();
        let closing = &source[old.end..][..if outline.markup == Markup::Rst { marks } else { 0 }];
        let word =
            match pattern!(r"^((?::[\w:-]+:)?[*`]+)\pL+([*`]+)\s").captures(&source[old.clone()]) {
                // `**Superseded** by ..` loses its link, and keeps its emphasis.
                Some(marks) if outline.markup == Markup::Rst => {
                    format!("{}{word}{}", &marks[1], &marks[2])
                }
                _ => word,
            };
        if let Some(earlier) = earlier {
            return Some((old.start..old.end + earlier[0].len(), format!("{word}{}", &earlier[1])));
        }
        return Some((
            old.start..old.end + closing.len(),
            format!("{word}{closing}{by}{previously}"),
        ));
    };
    if history == History::Arrows {
        let arrow = if line.text.contains("->") { "->" } else { "→" };
        return Some(insert(source, field.source.end, &format!(" {arrow} {new}")));
    }
    let (own, today) = (whole_lines(source, &field.source), jiff::Zoned::now().date());
    if field.form == Form::Row && outline.markup != Markup::Markdown {
        return add_row(outline, stated, &new);
    }
    let margin = pattern!(r"^[\s>]*(([-*+]|[0-9]+[.)])\s+)?").find(&source[own.clone()]);
    let margin = margin.map_or("", |margin| margin.as_str());
    let entry = if field.form == Form::Row {
        let column = source[own.start..old.start].matches('|').count();
        let cell = |(nth, cell): (usize, &str)| match date::find(cell) {
            _ if nth == column => format!(" {new} "),
            Some(_) => format!(" {today} "),
            None => " ".repeat(cell.len().min(1)),
        };
        source[own.clone()].split('|').enumerate().map(cell).collect::<Vec<_>>().join("|")
    } else if let Some((_, end)) = date::leading(outline.text(field)) {
        let joint = pattern!(r"^[\s:–—-]+").find(&outline.text(field)[end..]);
        format!("{margin}{today}{}{new}", joint.map_or(" ", |joint| joint.as_str()))
    } else {
        format!("{margin}{new} on {today}")
    };
    let is_tight = field.form == Form::Row
        || !margin.is_empty()
        || outline.fields.iter().any(|other| adjacent(source, &other.block, &own));
    let gap = if is_tight { "\n" } else { "\n\n" };
    let is_line = field.form == Form::Row || (is_tight && margin.is_empty());
    let end = if is_line {
        own.end
    } else {
        block_end(source, own.end, indent(&source[own.clone()]), true)
    };
    Some(add_entry(source, stated, own.start..end, &entry, gap))
}

/// Ticks `status` in place of `stated`, if the two are choices in one checklist.
fn move_tick(outline: &Outline, stated: &Status, status: &str, by: &str) -> Option<Edit> {
    let (source, line) = (outline.source, outline.line(stated.field));
    let old = line.source_within(&stated.text);
    let lists = pattern!(r"(?mR)(^[ \t]*[-*+]+ +\[[ xX*]\] .*\s*(^|\z))+");
    let list = lists.find_iter(source).find(|list| list.range().contains(&old.start))?;
    let choices = pattern!(r"(?mR)^[ \t]*[-*+]+ +\[(.)\] \PL*?(\pL+).*");
    let choices: Vec<_> = choices.captures_iter(list.as_str()).collect();
    let at = old.start - list.start();
    let ticked = choices.iter().find(|it| it.get(0).is_some_and(|it| it.range().contains(&at)))?;
    let wanted =
        choices.iter().find(|it| &it[1] == " " && words::meaning(&it[2]) == Some(status))?;
    let mut edits = vec![
        (ticked.get(1)?.range(), " ".to_owned()),
        (wanted.get(1)?.range(), ticked[1].to_owned()),
    ];
    // A choice that says more, such as `Superseded by …`, leaves the link to a line of its own.
    let end = wanted.get(2)?.end();
    if !list.as_str()[end..wanted.get(0)?.end()].contains(char::is_alphanumeric) {
        edits.push((end..end, by.to_owned()));
    }
    // The old successors go with the tick.
    if let Some(start) = stated.by.filter(|start| *start < stated.text.end) {
        let joint = line.text[..start].trim_end().rfind(char::is_whitespace)?;
        let cut = Some(line.source_around(&(joint..stated.text.end)));
        let cut = cut.filter(|cut| cut.end <= list.end())?;
        edits.push((cut.start - list.start()..cut.end - list.start(), String::new()));
    }
    Some((list.range(), apply(list.as_str(), edits)))
}

fn add_entry(source: &str, stated: &Status, latest: Range<usize>, entry: &str, gap: &str) -> Edit {
    match stated.history {
        Some(History::NewestFirst) => insert(source, latest.start, &format!("{entry}{gap}")),
        _ => insert(source, latest.end, &format!("{gap}{entry}")),
    }
}

/// A new row for a history in a table whose cells may each have a line of their own.
fn add_row(outline: &Outline, stated: &Status, new: &str) -> Option<Edit> {
    let (source, own) = (outline.source, outline.line(stated.field));
    let cells: Vec<_> = outline.row(own).collect();
    let end = cells.iter().map(|cell| cell.source.end).max()?;
    let row = whole_lines(source, &(cells.first()?.source.start..end));
    let text = |cell: &&Line| match date::find(&cell.text) {
        _ if std::ptr::eq(*cell, own) => new.to_owned(),
        Some(_) => jiff::Zoned::now().date().to_string(),
        None => String::new(),
    };
    if let Kind::Cell { table, .. } = &own.kind
        && source[table.clone()].starts_with(['+', '='])
    {
        let border = &source[whole_lines(source, &(table.start..table.start))];
        let entry = drawn_row(border, cells.iter().map(text).collect())?;
        let gap = if border.contains('+') { format!("\n{border}\n") } else { "\n".into() };
        return Some(add_entry(source, stated, row, &entry, &gap));
    }
    let fill =
        |cell: &&Line| (cell.source.start - row.start..cell.source.end - row.start, text(cell));
    let entry = unix_lines(&apply(&source[row.clone()], cells.iter().map(fill).collect()));
    Some(add_entry(source, stated, row, &entry, "\n"))
}

/// `cells` in the columns of a reStructuredText table's `border`, if they fit.
fn drawn_row(border: &str, mut cells: Vec<String>) -> Option<String> {
    let is_grid = border.contains('+');
    // In a simple table, a blank first cell would continue the row above.
    if !is_grid && cells.first()?.is_empty() {
        cells[0] = "..".into();
    }
    let columns: Vec<_> = pattern!("-+|=+").find_iter(border).collect();
    let mut edits = Vec::new();
    for (nth, column) in columns.iter().enumerate() {
        let cell = cells.get(nth).map_or("", String::as_str);
        let (cell, width) = (if is_grid { format!(" {cell}") } else { cell.into() }, column.len());
        let is_open = !is_grid && nth + 1 == columns.len();
        if cell.chars().count() > width && !is_open {
            return None;
        }
        edits.push((column.range(), format!("{cell:width$}")));
    }
    Some(apply(&border.replace('+', "|"), edits).trim_end().to_owned())
}

/// What a status change removed or kept besides the status, as lines for its reply.
pub fn remarks(markup: Markup, before: &str, after: &str) -> String {
    let (old, new) = (Outline::parse(markup, before), Outline::parse(markup, after));
    let removed = status::statements(&old).first().and_then(|stated| {
        let successors = stated.by.filter(|by| *by < stated.text.end)?..stated.text.end;
        let written = &before[old.line(stated.field).source_around(&successors)];
        (after.matches(written).count() < before.matches(written).count())
            .then(|| format!("\nThe old status named {}, which went with it.", shorten(written)))
    });
    let kept = status::statements(&new).first().and_then(|stated| {
        let rest = &new.line(stated.field).text[stated.text.end..stated.field.text.end];
        (before != after
            && stated.history.is_none()
            && stated.by.is_none()
            && rest.contains(char::is_alphanumeric))
        .then(|| {
            format!(
                "\nCheck the rest of its line, which was kept: {}",
                shorten(new.text(stated.field))
            )
        })
    });
    removed.into_iter().chain(kept).collect()
}

/// Gives a status to a record that has none: under its label if it has one, else as a new field.
fn add_status(outline: &Outline, status: &str, by: &str) -> Edit {
    let source = outline.source;
    let heading = outline.heading(Key::Status).map(|line| &outline.body()[line]);
    let is_ours = |field: &&Field| {
        !words::is_ambiguous(&source[field.label.clone()])
            || status::is_placeholder(outline.text(field))
    };
    let capital = cased(status, "A") + by;
    match (outline.fields(Key::Status).find(is_ours), heading) {
        (Some(field), _) if status::is_placeholder(outline.text(field)) => overwrite(
            outline,
            field,
            &if matches!(field.form, Form::Cell | Form::Section) {
                capital
            } else {
                format!("{status}{by}")
            },
        ),
        // Prose stays, after the status.
        (Some(field), _) if field.form != Form::Section => {
            let start = outline.line(field).source_around(&field.text).start;
            (start..start, format!("{status}{by}. "))
        }
        (_, Some(heading)) => paragraph(source, &heading.source, &capital),
        _ => {
            let value = format!("{status}{by}");
            add_field(
                outline,
                "status",
                &value,
                &if outline.front.as_ref().is_some_and(|front| front.is_toml) {
                    quoted(&value)
                } else {
                    value.clone()
                },
            )
        }
    }
}
