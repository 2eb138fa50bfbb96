//! Picks out of pages the lines and items that hold a phrase, in any letter case.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::Room;
use super::page::{NOTICE, Origin, Page, Piece, boundary, lines, quoted};
use crate::base::json;
use crate::base::lists::{Gather, sort_by_number};

/// In characters.
pub(super) const LONGEST_PHRASE: usize = 200;
/// Of a line that is too long to give whole, this many bytes are shown on each side of a match.
const MARGIN: usize = 120;

/// A search that fills one page with matches.
pub(super) struct Search {
    phrase: Finder<'static>,
    /// The phrase as it stands inside a JSON string, if that differs.
    escaped: Option<Finder<'static>>,
    folding: Folding,
    folded: Vec<u8>,
    room: Room,
    /// The matches, one to a line.
    pub(super) found: String,
    pub(super) count: usize,
    lines: usize,
}

impl Search {
    pub(super) fn new(phrase: &str, room: Room) -> Self {
        let folding = Folding::of(phrase);
        let finder = |text: &str| {
            let mut folded = Vec::new();
            folding.apply(text, &mut folded);
            Finder::new(&folded).into_owned()
        };
        let escaped = json::raw(phrase).to_string();
        Self {
            phrase: finder(phrase),
            escaped: (!json::is_plain(phrase)).then(|| finder(&escaped[1..escaped.len() - 1])),
            folding,
            folded: Vec::new(),
            room: Room { bytes: room.bytes - NOTICE, lines: room.lines - 4, ..room },
            found: String::new(),
            count: 0,
            lines: 0,
        }
    }

    /// Adds the matches in `page` that are beyond its first `searched` bytes. If there is no room
    /// for all of them, it gives the byte at which to go on.
    pub(super) fn add(&mut self, page: &Page<'_>, mut searched: usize) -> Option<usize> {
        let mut piece_start = 0;
        for (piece, text) in page.pieces() {
            let (mut counted, mut number) = (piece.lead, piece.number);
            for passage in self.passages(piece, text) {
                let end = piece_start + passage.end;
                if end <= searched {
                    continue;
                }
                let start = passage.start.max(counted);
                (counted, number) = (start, number + lines(&text[counted..start]));
                let line = describe(piece, number, text, passage);
                let is_full = self.found.len() + line.len() > self.room.bytes
                    || self.lines + lines(&line) > self.room.lines;
                if is_full && self.count > 0 {
                    return Some(searched);
                }
                self.found += &line;
                (self.count, self.lines) = (self.count + 1, self.lines + lines(&line));
                searched = end;
            }
            piece_start += text.len();
        }
        None
    }

    /// The lines of a piece that hold the phrase, or the passages around it in a very long one.
    fn passages(&mut self, piece: &Piece, text: &str) -> Vec<Range<usize>> {
        self.folding.apply(text, &mut self.folded);
        let is_json = matches!(piece.origin, Origin::Items(_) | Origin::Members(_));
        let mut hits = Vec::new();
        for finder in self.escaped.iter().filter(|_| is_json).chain([&self.phrase]) {
            let length = finder.needle().len();
            // One that ends in the lead belongs to the page before.
            let from = (piece.lead + 1).saturating_sub(length);
            hits.extend(
                finder.find_iter(&self.folded[from..]).map(|at| from + at..from + at + length),
            );
        }
        sort_by_number(&mut hits, |hit| hit.start);
        let mut passages: Vec<Range<usize>> = Vec::new();
        for hit in hits {
            if passages.last().is_some_and(|last| hit.end <= last.end) {
                continue;
            }
            let start = text[..hit.start].rfind('\n').map_or(0, |at| at + 1);
            let end = text[hit.end..].find('\n').map_or(text.len(), |at| hit.end + at);
            let is_split = start < piece.lead || end == text.len() && piece.ends_inside_line;
            passages.push(match is_split || end - start > self.room.bytes / 2 {
                true => {
                    let from = boundary(text, hit.start.saturating_sub(MARGIN));
                    from.max(start)..boundary(text, hit.end + MARGIN).min(end)
                }
                false => start..end,
            });
        }
        passages
    }
}

/// A match as the model sees it: where it is, and its text, with `…` where the line goes on.
fn describe(piece: &Piece, number: usize, text: &str, passage: Range<usize>) -> String {
    let place = match &piece.origin {
        Origin::Block(None) => format!("line {number}"),
        Origin::Block(Some(block)) => format!("block {block}, line {number}"),
        Origin::String(path) => format!("{}, line {number}", quoted(path)),
        Origin::Items(path) => format!("{}[{number}]", quoted(path)),
        Origin::Members(path) => quoted(path),
    };
    let (before, after) = (&text[..passage.start], &text[passage.end..]);
    let starts = before.ends_with('\n') || before.is_empty() && piece.lead == 0;
    let ends = after.starts_with('\n') || after.is_empty() && !piece.ends_inside_line;
    let dots = |is_whole| if is_whole { "" } else { "…" };
    format!("{place}: {}{}{}\n", dots(starts), text[passage].trim_end_matches('\r'), dots(ends))
}

/// Puts text in lower case as far as one phrase needs: all of ASCII, and the phrase's other letters.
/// Searching for those few is much faster than looking up every letter of the text.
struct Folding(Vec<(Finder<'static>, char)>);

impl Folding {
    fn of(phrase: &str) -> Self {
        /// Each letter beyond ASCII that folding changes. Only Unicode's first two planes have case.
        static CHANGED: LazyLock<Vec<char>> =
            LazyLock::new(|| ('\u{80}'..'\u{20000}').filter(|it| lower(*it) != *it).collect_vec());
        if phrase.is_ascii() {
            return Self(Vec::new());
        }
        let wanted = phrase.chars().map(lower).collect_vec();
        let forms = CHANGED.iter().filter(|form| wanted.contains(&lower(**form)));
        Self(
            forms
                .map(|form| (Finder::new(&form.to_string()).into_owned(), lower(*form)))
                .collect_vec(),
        )
    }

    /// No character moves, so a match is at the same place in `text` and in `folded`.
    fn apply(&self, text: &str, folded: &mut Vec<u8>) {
        folded.clear();
        folded.extend(text.as_bytes().iter().map(u8::to_ascii_lowercase));
        for (form, lower) in &self.0 {
            for at in form.find_iter(text.as_bytes()) {
                lower.encode_utf8(&mut folded[at..]);
            }
        }
    }
}

/// A letter in lower case, unless that has another length.
fn lower(letter: char) -> char {
    // Greek has two small sigmas for one capital.
    let lower = if letter == 'ς' { 'σ' } else { letter.to_lowercase().next().unwrap_or(letter) };
    if lower.len_utf8() == letter.len_utf8() { lower } else { letter }
}
