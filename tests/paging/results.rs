//! Each kind of result, and what its pages look like.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use mcp_runtime::{Call, Capability, Output, Revision, Tool, ToolResult};
use serde_json::{Value, json};

use crate::reader::*;
use crate::support::{MODERN, Wire};

#[data]
#[serde(deny_unknown_fields)]
struct Table {
    columns: Vec<String>,
    rows: Vec<(u32, String)>,
    total: usize,
}

/// Give a table.
#[tool(paged)]
fn table(total: u32) -> Table {
    let rows = (0..total).map(|id| (id, format!("row {id}"))).collect();
    Table { columns: vec!["id".into(), "name".into()], rows, total: total as usize }
}

#[test]
fn a_result_that_fits_is_sent_as_it_is() {
    for result in [ToolResult::new(["x".repeat(24_000)]), data(&json!(["x".repeat(23_996)]))] {
        let unpaged = Server::new("pages", "1.0.0").with(giving(result.clone()));
        let expected = TestClient::new(unpaged).call("long", ()).json().clone();
        assert_eq!(client(result, 24_000).call("long", ()).json(), &expected);
    }
    let pages = read_all(&mut client(ToolResult::new(["x".repeat(24_001)]), 24_000), 24_000);
    assert_eq!(pages.len(), 2);
}

#[test]
fn the_handler_runs_once_and_the_notices_count_down() {
    let (calls, whole) = (Arc::new(AtomicUsize::new(0)), "é".repeat(99) + "\n");
    let (counter, text) = (calls.clone(), whole.repeat(300));
    let tool = Tool::blocking("long", move |_, _| {
        counter.fetch_add(1, Relaxed);
        Ok(text.clone())
    });
    let mut client = TestClient::new(server(tool.description("Give lines."), 24_000));
    let pages = read_all(&mut client, 24_000);
    let notices: Vec<_> = pages.iter().map(|page| text_of(&blocks(page)[1])).collect();
    assert!(notices[0].starts_with("[Part 1 of 3. 18200 more characters follow. To read on, "));
    assert!(notices[1].starts_with("[Part 2 of 3. 6400 more characters follow. To read on, "));
    assert_eq!(notices[2], "[Part 3 of 3. This is the end.]");
    assert_eq!(joined(&pages), whole.repeat(300));
    assert_eq!(more(&mut client, &cursor(&pages[0]).unwrap()).json(), &pages[1]);
    assert_eq!(calls.load(Relaxed), 1);
}

#[test]
fn the_longest_list_is_cut_and_the_rest_of_the_data_stays_whole() {
    for mut client in TestClient::both_eras(|| server![table]) {
        let first = client.call("table", json!({"total": 5000})).json().clone();
        let data = first["structuredContent"].clone();
        assert_eq!((&data["columns"], &data["total"]), (&json!(["id", "name"]), &json!(5000)));
        let left = 5000 - data["rows"].as_array().unwrap().len();
        let count = format!("The list at /rows has {left} more items.");
        assert!(data["_more"].as_str().unwrap().contains(&count), "{}", data["_more"]);
        assert!(shown(&first).len() + data.to_string().len() <= 24_000);
        assert_eq!(rejoin(data, &follow(&mut client, first, 24_000)), json!(table(5000)));
    }
}

#[test]
fn lists_maps_and_tuples_keep_their_types() {
    /// Give a list.
    #[tool(paged)]
    fn list() -> Vec<u32> {
        (0..20_000).collect()
    }
    /// Give a map.
    #[tool(paged)]
    fn map() -> BTreeMap<String, u32> {
        (0..9000).map(|nth| (format!("key {nth}"), nth)).collect()
    }
    #[data]
    struct Pair {
        pair: (Vec<u32>, String, bool),
    }
    /// Give a tuple.
    #[tool(paged)]
    fn tuple() -> Pair {
        Pair { pair: (list(), numbered(4000), true) }
    }
    let mut client = TestClient::new(server![list, map, tuple]);
    for (name, whole) in
        [("list", json!({"result": list()})), ("map", json!(map())), ("tuple", json!(tuple()))]
    {
        let first = client.call(name, ()).ok().json().clone();
        let pages = follow(&mut client, first, 24_000);
        assert!(pages.len() > 2);
        assert!(rejoin(pages[0]["structuredContent"].clone(), &pages) == whole, "{name}");
    }
}

#[test]
fn data_that_has_its_own_more_keeps_it() {
    let whole = json!({"_more": null, "text": numbered(900)});
    let pages = read_all(&mut client(data(&whole), SMALLEST), SMALLEST);
    assert!(pages[0]["structuredContent"]["_more_"].is_string());
    assert_eq!(rejoin(pages[0]["structuredContent"].clone(), &pages), whole);
}

#[test]
fn data_of_which_no_part_fits_the_schema_goes_as_text() {
    let whole = json!({"samples": vec![7; 5000], "word": "a".repeat(5000) + "z"});
    for (name, rule) in [("samples", json!({"minItems": 5000})), ("word", json!({"pattern": "z$"}))]
    {
        let schema = json!({"type": "object", "properties": {name: rule}, "required": [name]});
        let tool = giving(data(&whole)).output_schema(schema);
        let pages = read_all(&mut TestClient::new(server(tool, SMALLEST)), SMALLEST);
        assert_eq!((&pages[0]["isError"], pages[0].get("structuredContent")), (&json!(true), None));
        assert!(shown(&pages[0]).starts_with("The call succeeded, so do not repeat it."));
        assert_eq!(rejoin(text_of(&blocks(&pages[0])[1]).parse().unwrap(), &pages), whole);
    }
}

#[test]
fn images_and_links_keep_their_places_among_the_text() {
    let block = |nth: usize| match nth % 3 {
        0 => Content::text(format!("Figure {nth}: {}", "x".repeat(300))),
        1 => Content::image(vec![nth as u8; 9000], "image/png"),
        _ => Link::new(format!("file:///{nth}"), "source").into(),
    };
    let result = ToolResult::new((0..90).map(block)).meta("example.com/cost", 3.into());
    let whole = client(result.clone(), 1 << 20).call("long", ()).json().clone();
    let pages = read_all(&mut client(result, SMALLEST), SMALLEST);
    assert!(pages.len() > 5);
    assert!(content(&pages) == Vec::from_iter(blocks(&whole)));
    assert_eq!(pages[0]["_meta"]["example.com/cost"], 3);
}

#[test]
fn many_short_lines_are_paged_though_their_length_fits() {
    let pages = read_all(&mut client(ToolResult::new(["1\n".repeat(5000)]), 24_000), 24_000);
    assert_eq!((pages.len(), joined(&pages)), (3, "1\n".repeat(5000)));
}

#[test]
fn a_long_error_is_paged_without_its_secrets() {
    let tool =
        Tool::blocking("long", |_, _| Err::<(), _>((numbered(900) + "hunter2-pages").into()));
    let server = server(tool.description("Fail."), SMALLEST).secret("hunter2-pages");
    let pages = read_all(&mut TestClient::new(server), SMALLEST);
    assert_eq!((&pages[0]["isError"], pages[1].get("isError")), (&json!(true), None));
    assert!(joined(&pages).starts_with(&numbered(900)) && !joined(&pages).contains("hunter2"));
}

#[test]
fn what_is_paged_is_what_middleware_gave() {
    async fn shout(call: Call) -> Result<Output> {
        let is_long = call.name() == "long";
        match call.proceed().await? {
            Output::Tool(it) if is_long => {
                Ok(Output::Tool(ToolResult::new([it.content[0].as_text().unwrap().to_uppercase()])))
            }
            output => Ok(output),
        }
    }
    let server = server(giving(ToolResult::new([numbered(900)])), SMALLEST).middleware(shout);
    let pages = read_all(&mut TestClient::new(server), SMALLEST);
    assert_eq!(joined(&pages), numbered(900).to_uppercase());
}

#[test]
fn a_tasks_result_is_paged_and_its_cursor_lasts_as_long_as_the_task() {
    let tool = giving(ToolResult::new([numbered(900)])).task_required();
    let server = server(tool, SMALLEST).limits(|it| it.cursor_time = std::time::Duration::ZERO);
    let pages = read_all(&mut TestClient::new(server), SMALLEST);
    assert!(pages.len() > 5);
    assert_eq!(joined(&pages), numbered(900));
}

#[test]
fn every_revision_can_read_to_the_end() {
    for &revision in Revision::ALL {
        let mut client = TestClient::new(server![table]).revision(revision);
        let first = client.call("table", json!({"total": 5000})).json().clone();
        let data: Value = shown(&first).parse().unwrap();
        assert_eq!(rejoin(data, &follow(&mut client, first, 24_000)), json!(table(5000)));
    }
}

#[test]
fn an_app_gets_the_whole_of_its_data() {
    #[resource("ui://pages/view")]
    fn view() -> &'static str {
        "<p></p>"
    }
    let tool = giving(data(&json!({"text": numbered(900)}))).ui("ui://pages/view");
    let mut client = TestClient::new(server(tool, SMALLEST).with(group![view]));
    assert_eq!(read_all(&mut client, usize::MAX).len(), 1);
    assert!(read_all(&mut client.without(Capability::Apps), SMALLEST).len() > 5);
}

#[test]
fn a_result_beyond_the_reply_size_arrives_in_pages_within_it() {
    let mut result = ToolResult::new(["\u{1}".repeat(60_000)]);
    result.content.extend(vec![Content::image(vec![0; 15_000], "image/png"); 8]);
    let server = server(giving(result), 24_000).limits(|it| it.reply_size = Some(40_000));
    let mut wire = Wire::serve(server).open(MODERN);
    let mut pages = vec![wire.call("long", json!({}))];
    while let Some(cursor) = cursor(&pages[pages.len() - 1]) {
        pages.push(wire.call("read_more", json!({"cursor": cursor})));
    }
    assert!(joined(&pages) == "\u{1}".repeat(60_000));
    assert_eq!(content(&pages).iter().filter(|block| block["type"] == "image").count(), 8);
}

#[test]
fn another_servers_data_may_have_spaces_and_halves_of_surrogate_pairs() {
    let (text, list) = ("a".repeat(3000), vec!["7"; 3000].join(" , "));
    let theirs = format!(
        r#"{{"structuredContent": {{ "text" : "{text}\ud800z" , "list" : [ {list} ] , "map" : {{"big": "{text}", "\ud800": 1, "last": [{list}] }} }} }}"#
    );
    let theirs = serde_json::value::RawValue::from_string(theirs).unwrap();
    let mut client = client(ToolResult::from_protocol(&theirs).unwrap(), SMALLEST);
    let first = client.call("long", ()).json().clone();
    assert!(shown(&first).contains(r#""\ud800": 1"#), "{first}");
    // The data itself is beyond what the test's parser reads.
    let first = json!({"content": first["content"], "_meta": first["_meta"]});
    let whole = joined(&follow(&mut client, first, SMALLEST));
    assert!(whole.contains("\u{fffd}z"));
    assert!(whole.lines().filter(|line| *line == "7").count() > 5500);
}

#[test]
fn a_heading_says_when_its_page_starts_inside_an_item() {
    let long = "x".repeat(3 * SMALLEST);
    let map: serde_json::Map<_, _> =
        (0..12).map(|nth| (format!("key {nth}"), json!(long))).collect();
    for (whole, heading) in [
        (json!({"rows": [long, long, long]}), "goes on from inside index 1,"),
        (json!({"map": map}), "goes on from inside a member,"),
    ] {
        let pages = read_all(&mut client(data(&whole), SMALLEST), SMALLEST);
        assert!(pages.iter().any(|page| shown(page).contains(heading)), "{heading}");
        assert_eq!(rejoin(pages[0]["structuredContent"].clone(), &pages), whole);
    }
}
