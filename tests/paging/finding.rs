//! `read_more` with a phrase.

use mcp_runtime::ToolResult;
use mcp_runtime::testing::TestClient;
use serde_json::{Value, json};

use crate::reader::*;

/// Every match after `page`, however many calls that takes.
pub fn find(client: &mut TestClient, page: &Value, phrase: &str, limit: usize) -> String {
    let (mut next, mut found) = (cursor(page), String::new());
    while let Some(at) = next {
        let page = client.call("read_more", json!({"cursor": at, "find": phrase}));
        let page = page.ok().json();
        assert!(shown(page).len() <= limit && shown(page).lines().count() < 2000);
        found.extend(blocks(page).split_last().unwrap().1.iter().map(text_of));
        next = cursor(page);
    }
    found
}

fn matches(result: ToolResult, phrase: &str) -> String {
    let mut client = client(result, SMALLEST);
    let first = client.call("long", ()).json().clone();
    find(&mut client, &first, phrase, SMALLEST)
}

#[test]
fn a_match_says_where_it_is() {
    let mut rows: Vec<_> = (0..500).map(|id| json!({"id": id, "path": "none"})).collect();
    rows[321]["path"] = r#"C:\Ablage\"Über""#.into();
    let rows = json!({"rows": rows});
    let row = "\"/rows\"[321]: {\"id\":321,\"path\":\"C:\\\\Ablage\\\\\\\"Über\\\"\"}\n";
    for phrase in [r"c:\ablage", "\"über\"", "\"id\":321,"] {
        assert_eq!(matches(data(&rows), phrase), row, "{phrase}");
    }
    let body = json!({"page": {"body": numbered(900)}});
    assert_eq!(matches(data(&body), "number 777"), "\"/page/body\", line 777: line number 777\n");
    let blocks = ToolResult::new([numbered(300), "ΟΔΟΣ\r\nlast".into()]);
    assert_eq!(matches(blocks, "οδος"), "block 2, line 1: ΟΔΟΣ\n");
}

#[test]
fn every_case_of_a_letter_finds_the_others() {
    for forms in [
        ["ÜBER ÄRGER", "Über ärger", "über Ärger"],
        ["МОСКВА", "Москва", "москва"],
        ["ΟΔΟΣ", "οδος", "οδοσ"],
        ["Ǆ", "ǅ", "ǆ"],
        ["ᲐᲑ", "Აბ", "აბ"],
        ["𞤀𞤁", "𞤀𞤣", "𞤢𞤣"],
        ["İZMİR 東京", "İzmİr 東京", "İzMİr 東京"],
    ] {
        let text = format!("{}{}\nöÖ мир\n", numbered(300), forms.join("\n"));
        let wanted: String =
            (301..).zip(forms).map(|(at, it)| format!("line {at}: {it}\n")).collect();
        for phrase in forms {
            assert_eq!(matches(ToolResult::new([text.clone()]), phrase), wanted, "{phrase}");
        }
    }
}

#[test]
fn a_phrase_is_found_once_wherever_a_long_line_is_split() {
    let marks: Vec<_> = (0..400).map(|nth| format!("<the mark numbered {nth:03}>")).collect();
    let mut client = client(ToolResult::new([marks.concat()]), SMALLEST);
    let first = client.call("long", ()).json().clone();
    let unseen = marks.iter().filter(|mark| !shown(&first).contains(*mark));
    assert!(unseen.clone().count() > 300);
    for mark in unseen {
        let found = find(&mut client, &first, mark, SMALLEST);
        assert!(found.starts_with("line 1: …") && found.contains(mark), "{mark}: {found}");
        assert!(found.lines().count() == 1 && found.len() < 300, "{found}");
    }
}

#[test]
fn the_cursor_of_one_find_is_a_place_for_any_other() {
    let mut client = client(ToolResult::new([numbered(900)]), SMALLEST);
    let first = client.call("long", ()).json().clone();
    let some = client.call("read_more", json!({"cursor": cursor(&first), "find": "number"}));
    let last_given = text_of(&blocks(some.json())[0]).lines().last().unwrap();
    let next = last_given.rsplit(' ').next().unwrap().parse::<usize>().unwrap() + 1;
    let other = json!({"cursor": cursor(some.json()), "find": format!("number {next}")});
    let other = client.call("read_more", other);
    assert!(other.text().starts_with(&format!("line {next}: ")), "{}", other.text());
    assert!(other.text().contains("1 match from inside part 2 to the end"), "{}", other.text());
}

#[test]
fn no_match_says_what_was_searched_and_an_empty_phrase_reads_on() {
    let mut client = client(ToolResult::new([numbered(900)]), SMALLEST);
    let at = cursor(client.call("long", ()).json()).unwrap();
    let mut with = |find: Value| client.call("read_more", json!({"cursor": at, "find": find}));
    assert_eq!(
        with("zebra".into()).text(),
        "[0 matches from part 2 to the end. Earlier parts were not searched.]"
    );
    assert!(with("".into()).text().contains("[Part 2 of"));
    assert!(with(Value::Null).text().contains("[Part 2 of"));
    assert!(with("x".repeat(201).into()).error().contains("200"));
}
