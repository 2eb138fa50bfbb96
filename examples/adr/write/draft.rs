//! What a new record is to say, and the check that its text says just that.

use jiff::civil::Date;

use super::layout::{Layout, SECTIONS};
use super::style::{self, Style};
use super::{convert, edit, section};
use crate::read::date::Dated;
use crate::read::line::one_line;
use crate::read::markup::Markup;
use crate::read::name::Name;
use crate::read::outline::Outline;
use crate::read::pattern;
use crate::read::record::{self, Record};
use crate::read::words::Key;
use crate::{Outcome, report};

#[derive(Clone)]
pub struct Draft {
    pub title: String,
    pub date: Date,
    pub status: String,
    pub tags: Vec<String>,
    /// The context, the decision and the consequences.
    pub sections: [String; 3],
    extra: Vec<Extra>,
}

/// The text for one of the team's own fields or sections.
#[derive(Clone)]
pub struct Extra {
    name: String,
    /// As given, for a field.
    pub value: String,
    /// In the record's markup, for a section.
    pub section: String,
}

impl Draft {
    pub fn new(title: &str, status: &str, tags: &[String], sections: [&str; 3]) -> Outcome<Self> {
        let title = one_line(title);
        // The folder decides the number.
        let title =
            pattern!(r"(?i)^(adr[- ]?[0-9]+[:.]|[0-9]{1,4}\.) ").replace(&title, "").into_owned();
        if title.is_empty() {
            return Err("The title is blank. Give the decision a short name.".into());
        }
        let split = |tags: &[String]| record::split_tags(tags.iter().map(|tag| one_line(tag)));
        if let Some(tag) = tags
            .iter()
            .find(|tag| !tag.trim().is_empty() && split(std::slice::from_ref(tag)).is_empty())
        {
            return Err(format!(
                "The tag {tag:?} would read as a blank in a form. Use another word."
            ));
        }
        let sections = sections.map(tidy);
        Ok(Self {
            title,
            date: jiff::Zoned::now().date(),
            status: status.to_owned(),
            tags: split(tags),
            sections,
            extra: Vec::new(),
        })
    }

    /// Gives text to the team's own field or section of this name.
    pub fn fill(&mut self, name: &str, text: &str) -> Outcome<()> {
        if self.extra(name).is_some() {
            return Err(format!(
                "`extra` names {:?} twice. Join the two texts.",
                report::shorten(name)
            ));
        }
        let text = Some(tidy(text)).filter(|text| !text.is_empty());
        self.extra.extend(text.map(|text| Extra {
            name: name.into(),
            value: text.clone(),
            section: text,
        }));
        Ok(())
    }

    pub fn extra(&self, name: &str) -> Option<&Extra> {
        self.extra.iter().find(|extra| is_same(&extra.name, name))
    }

    /// The text of the record `name`, and the names of the team's parts that it leaves empty.
    pub fn render(&self, name: &Name, style: &Style) -> Outcome<(String, Vec<String>)> {
        let known = style.fillable();
        let lacked_by = |names: &[String]| {
            self.extra.iter().find(|it| !names.iter().any(|name| is_same(name, &it.name)))
        };
        if let Some(extra) = lacked_by(&known) {
            let offer = if known.is_empty() { "none".into() } else { report::names(&known) };
            return Err(format!(
                "This project's records have no field or section {:?}. Those that `extra` can fill \
                 are: {offer}. Put anything else in the context, the decision or the consequences.",
                report::shorten(&extra.name)
            ));
        }
        let drafts = match style.markup {
            Markup::Markdown => {
                let draft = self.rewritten(|text| Ok(section::lower_rivals(text)))?;
                let tamed = draft.rewritten(|text| Ok(section::tame(text.into())))?;
                vec![draft, tamed]
            }
            other => vec![self.rewritten(|text| convert::from_markdown(other, text))?],
        };
        let blank = Self { sections: Default::default(), extra: Vec::new(), ..self.clone() };
        let record = style.record().map(|record| (&record.name, record.outline()));
        for sample in &style.samples {
            let model = sample.outline();
            let mut parts = style.parts(sample, &model);
            parts.retain(|part| self.extra(&part.name).is_some() || !self.has_heading(&part.name));
            let (exemplar_name, exemplar) =
                record.as_ref().map_or((&sample.name, &model), |(name, it)| (*name, it));
            let render = |draft| {
                Layout { draft, name, model: &model, parts: &parts, exemplar, exemplar_name }
                    .render()
            };
            // A line that is copied for its layout must not bring the neighbour's links along.
            let skeleton = render(&blank);
            let Record { supersedes, superseded_by, .. } = Record::read(name, &skeleton);
            if supersedes.len() + superseded_by.len() > 0
                || lacked_by(&style::names(parts.iter())).is_some()
            {
                continue;
            }
            if let Some(text) =
                drafts.iter().map(render).find(|text| self.reads_back(name, text, &skeleton))
            {
                let empty =
                    style::names(parts.iter().filter(|part| self.extra(&part.name).is_none()));
                let line_end = &style.record().unwrap_or(sample).line_end;
                return Ok((text.replace('\n', line_end), empty));
            }
        }
        Err("That record would not read back as given. Use plainer tags and fields, or less markup in its sections.".into())
    }

    /// A copy with each section's text passed through `rewrite`.
    fn rewritten(&self, rewrite: impl Fn(&str) -> Outcome<String>) -> Outcome<Self> {
        let mut draft = self.clone();
        for text in
            draft.sections.iter_mut().chain(draft.extra.iter_mut().map(|it| &mut it.section))
        {
            *text = rewrite(text)?;
        }
        Ok(draft)
    }

    /// Whether one of its sections brings this heading along, which then needs no empty twin.
    fn has_heading(&self, name: &str) -> bool {
        let mut lines = self.sections.iter().flat_map(|text| text.lines());
        lines.any(|line| line.starts_with("##") && is_same(line, name))
    }

    fn reads_back(&self, name: &Name, text: &str, skeleton: &str) -> bool {
        let record = Record::read(name, text);
        let [outline, skeleton] = [text, skeleton].map(|text| Outline::parse(name.markup, text));
        let statuses =
            |it: &Outline| it.field_headings.iter().filter(|(key, _)| *key == Key::Status).count();
        record.status.as_ref() == Some(&self.status)
            && record.other_status.is_none()
            && record.tags == self.tags
            && record.date == Some(Dated::Certain(self.date, None))
            && statuses(&outline) == statuses(&skeleton)
            && outline.sections().count() >= skeleton.sections().count()
            && SECTIONS.iter().all(|(key, _)| outline.section(*key).is_some())
    }
}

fn tidy(text: &str) -> String {
    edit::unix_lines(text).trim_start_matches('\n').trim_end().to_owned()
}

/// Whether two names differ only in letter case, accents or punctuation.
fn is_same(one: &str, other: &str) -> bool {
    slug::slugify(one) == slug::slugify(other)
}
