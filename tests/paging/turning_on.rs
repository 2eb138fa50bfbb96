//! The ways to turn paging on, and where `read_more` is listed.

use mcp_runtime::testing::TestClient;
use mcp_runtime::{Server, Tool, ToolResult, server, tool};
use serde_json::json;

use crate::reader::*;
use crate::support::{MODERN, Wire, example};

fn long() -> Tool {
    giving(ToolResult::new([numbered(9000)]))
}

fn named(name: &str) -> Tool {
    Tool::blocking(name, |_, _| Ok(())).description("Do nothing.").read_only(true)
}

fn empty() -> Server {
    Server::new("pages", "1.0.0")
}

fn names(client: &mut TestClient) -> String {
    let tools = client.tools();
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn read_more_is_listed_only_where_something_is_paged() {
    let both = || empty().with(long().paged(true)).with(named("other"));
    for (server, listed, is_paged) in [
        (empty().with(long()), "long", false),
        (empty().paged().with(long()), "long read_more", true),
        (empty().with(long().paged(false)).paged(), "long", false),
        (both(), "long other read_more", true),
        (both().tools(["long"]), "long read_more", true),
        (both().no_tools(["read_*"]), "long other read_more", true),
        (both().read_only(), "other", false),
    ] {
        let mut client = TestClient::new(server);
        assert_eq!(names(&mut client), listed);
        assert_eq!(cursor(client.call("long", ()).json()).is_some(), is_paged, "{listed}");
    }
}

#[test]
fn read_more_comes_and_goes_with_the_paged_tools() {
    let mut server = empty().with(named("other"));
    let (handle, mut client) = (server.handle(), TestClient::new(server));
    handle.add(long().paged(true)).unwrap();
    assert_eq!(names(&mut client), "other long read_more");
    assert_eq!(joined(&read_all(&mut client, 24_000)), numbered(9000));
    handle.remove_tool("long");
    assert_eq!(names(&mut client), "other");
}

#[test]
fn paging_does_not_make_a_fixed_server_announce_changes() {
    let server = mcp_runtime::server![].with(long().__ignores_context()).paged();
    let capabilities = &Wire::serve(server).open(MODERN).introduce()["capabilities"];
    assert_ne!(capabilities["tools"]["listChanged"], true, "{capabilities}");
}

#[test]
fn mistakes_stop_the_server() {
    let own = || named("read_more");
    for server in
        [empty().with(own()).with(long()).paged(), empty().paged().with(long()).with(own())]
    {
        assert!(Wire::setup_error(server).contains("paging needs that name"));
    }
    assert_eq!(names(&mut TestClient::new(empty().with(own()))), "read_more");
    assert!(Wire::setup_error(server(long(), 1999)).contains("`Limits::max_result` is 1999"));
}

#[test]
fn the_log_says_once_how_to_turn_it_on() {
    let mut wire = Wire::spawn(&mut example("paging-fixture")).open(MODERN);
    for lines in [10, 5000, 5000] {
        assert_eq!(shown(&wire.call("log", json!({"lines": lines}))).lines().count(), lines);
    }
    assert!(cursor(&wire.call("query", json!({"total": 5000}))).is_some());
    wire.close();
    let log = wire.finish().1;
    assert_eq!(log.matches("--max-result").count(), 1, "{log}");
    assert!(log.contains("`log` gave a result of 135000 bytes"), "{log}");
}

#[test]
fn max_result_pages_every_tool() {
    let mut wire =
        Wire::spawn(example("paging-fixture").args(["--max-result", "3000"])).open(MODERN);
    let page = wire.call("log", json!({"lines": 5000}));
    assert!((2500..=3000).contains(&shown(&page).len()));
    let next = wire.call("read_more", json!({"cursor": cursor(&page)}));
    assert!(shown(&next).contains("[Part 2 of"));
}

#[test]
fn no_choice_of_tools_turns_read_more_off() {
    for choice in ["--tools query", "--read-only", "--no-tools read_more", "--tools q* --read-only"]
    {
        let mut wire = Wire::spawn(example("paging-fixture").args(choice.split(' '))).open(MODERN);
        let page = wire.call("query", json!({"total": 5000}));
        let next = wire.call("read_more", json!({"cursor": cursor(&page)}));
        assert!(shown(&next).contains("[Part 2 of"), "{choice}: {next}");
    }
}

#[test]
fn the_command_line_prints_the_whole_in_pages_if_it_is_asked_to() {
    let run = |words: &str| example("paging-fixture").args(words.split(' ')).output().unwrap();
    let printed = |words| String::from_utf8(run(words).stdout).unwrap();
    assert_eq!(printed("call query total=30000").matches("Customer").count(), 30_000);
    for words in ["--max-result 3000 call log lines=5000", "call log lines=5000 --max-result 3000"]
    {
        let pages = printed(words);
        assert!(pages.find("[Part 1 of").is_some_and(|at| at < 3000), "{pages}");
        assert!(pages.ends_with("This is the end.]\n"), "{pages}");
        let lines: Vec<_> =
            pages.lines().filter(|it| !it.is_empty() && !it.starts_with('[')).collect();
        assert_eq!(
            lines,
            Vec::from_iter(printed("call log lines=5000").lines().filter(|it| !it.is_empty()))
        );
    }
    assert!(printed("list").contains("read_more"));
    let refusal = String::from_utf8(run("call read_more cursor=abc").stderr).unwrap();
    assert!(refusal.contains("a cursor ends with the command that printed it"), "{refusal}");
    for words in ["--max-result 5 list", "list --max-result 5", "list --max-result many"] {
        assert_eq!(run(words).status.code(), Some(2), "{words}");
    }

    let project = tempfile::tempdir().unwrap();
    let mut install = example("paging-fixture");
    install.args(["install", "vscode", "--max-result", "9000"]).current_dir(&project);
    assert!(install.output().unwrap().status.success());
    let entry = std::fs::read_to_string(project.path().join(".vscode/mcp.json")).unwrap();
    assert!(entry.contains("--max-result") && entry.contains("9000"), "{entry}");
}

#[test]
fn the_test_client_reads_the_first_page_as_data_and_follows_the_rest() {
    /// Count.
    #[tool(paged)]
    fn count(to: u32) -> Vec<u32> {
        (0..to).collect()
    }
    for mut client in TestClient::both_eras(|| server![count]) {
        assert_eq!(client.pages("count", json!({"to": 3})).len(), 1);
        let pages = client.pages("count", json!({"to": 20_000}));
        let mut numbers: Vec<u32> = pages[0].data();
        assert!(pages.len() > 2 && numbers.len() < 20_000);
        for page in &pages[1..] {
            numbers.extend(page.text().lines().filter_map(|line| line.parse::<u32>().ok()));
        }
        assert_eq!(numbers, Vec::from_iter(0..20_000));
    }
}
