//! Which of a server's tools are on, as its author and its user chose.

use super::item::Tool;
use crate::base::lists::Gather;
use crate::base::spelling;

/// In a list of the only tools that are on, this stands for all that are not off by default.
const DEFAULT: &str = "default";

/// Names in the order in which they first came, of which one is found at once among thousands.
pub(crate) type Names = indexmap::IndexSet<String, foldhash::fast::RandomState>;

/// Every rule holds at once, so that a user can narrow the author's choice and never widen it.
#[derive(Default)]
pub(crate) struct Choice {
    rules: Vec<Rule>,
    pub(crate) is_read_only: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Only,
    Never,
    OffByDefault,
}

struct Rule {
    effect: Effect,
    /// The option or method that made the rule.
    source: String,
    /// Each matches the names of tools and toolsets.
    patterns: Names,
    /// The patterns that have a `*`, which must each be tried. The others are looked up.
    wildcards: Vec<String>,
}

impl Rule {
    fn names(&self, tool: &Tool) -> bool {
        let mut names = tool.about.toolsets.iter().chain([&tool.about.name]);
        names.any(|name| {
            self.patterns.contains(name) || self.wildcards.iter().any(|it| matches(it, name))
        })
    }

    fn includes_defaults(&self) -> bool {
        self.patterns.contains(DEFAULT)
    }
}

impl Choice {
    /// Each of `lists` may hold several patterns, separated by commas.
    pub(crate) fn add(
        &mut self,
        effect: Effect,
        source: &str,
        lists: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        let mut patterns = Names::default();
        for list in lists {
            for pattern in list.as_ref().split(',').map(str::trim).filter(|it| !it.is_empty()) {
                patterns.insert(pattern.into());
            }
        }
        let wildcards = patterns.iter().filter(|it| it.contains('*')).cloned().collect_vec();
        self.rules.push(Rule { effect, source: source.into(), patterns, wildcards });
    }

    pub(crate) fn allows(&self, tool: &Tool) -> bool {
        let rules = |effect| self.rules.iter().filter(move |rule| rule.effect == effect);
        let is_default = !rules(Effect::OffByDefault).any(|rule| rule.names(tool));
        let is_chosen = match rules(Effect::Only).next() {
            None => is_default,
            Some(_) => rules(Effect::Only)
                .all(|rule| rule.names(tool) || is_default && rule.includes_defaults()),
        };
        let is_refused = self.is_read_only && tool.read_only != Some(true)
            || rules(Effect::Never).any(|rule| rule.names(tool));
        tool.is_always_on || is_chosen && !is_refused
    }

    /// Names each pattern that matches none of the `known` tools and toolsets. A misspelt one would
    /// leave on what the user believes to be off.
    pub(crate) fn mistakes(&self, known: &Names) -> Vec<String> {
        let mut mistakes = Vec::new();
        for Rule { effect, source, patterns, .. } in &self.rules {
            let is_only = *effect == Effect::Only;
            if is_only && patterns.is_empty() {
                mistakes.push(format!("`{source}` names no tool; name some, or leave it out"));
            }
            let special = is_only.then_some(DEFAULT);
            let is_known = |it: &str| {
                special == Some(it)
                    || known.contains(it)
                    || known.iter().any(|name| matches(it, name))
            };
            for wrong in patterns.iter().filter(|it| !is_known(it)) {
                let names = known.iter().map(String::as_str).chain(special).collect_vec();
                let nearest = spelling::nearest(&wrong.replace('*', ""), &names);
                let hint = nearest.map(|name| format!("; the nearest is `{name}`"));
                mistakes.push(format!(
                    "`{source}`: no tool or toolset matches `{wrong}`{}",
                    hint.unwrap_or_default()
                ));
            }
        }
        mistakes
    }
}

/// Whether `pattern` is `name`, where each `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    let has_middle = |text| {
        middle
            .split('*')
            .try_fold(text, |text: &str, part| Some(text.split_once(part)?.1))
            .is_some()
    };
    between.is_some_and(has_middle)
}
