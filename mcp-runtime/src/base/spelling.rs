//! Guesses what a misspelt name was meant to be.

/// The name that `wrong` most likely stands for.
pub(crate) fn nearest<'a>(wrong: &str, names: &[&'a str]) -> Option<&'a str> {
    let fold = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
    let wrong = (wrong.len() <= 128).then(|| fold(wrong))?;
    let likeness = |name: &str| {
        let name = fold(name);
        let contained =
            wrong.len().min(name.len()) >= 3 && (name.contains(&wrong) || wrong.contains(&name));
        strsim::normalized_damerau_levenshtein(&wrong, &name).max(if contained { 0.6 } else { 0.0 })
    };
    let likely =
        names.iter().map(|name| (likeness(name), *name)).filter(|(likeness, _)| *likeness >= 0.6);
    likely.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, name)| name)
}
