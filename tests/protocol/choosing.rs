//! Choosing which tools are on.

use mcp_runtime::prelude::*;
use mcp_runtime::testing::{Notification, TestClient};
use mcp_runtime::{Group, Tool};

use crate::support::Wire;

/// Say who the user is.
#[tool(read_only)]
fn whoami() {}

/// Search the web.
#[tool(read_only, toolset = "web")]
fn search() {}

fn tool(name: &str) -> Tool {
    Tool::blocking(name, |_, _| Ok("done")).description("A tool.").read_only(name == "list")
}

fn topic(name: &str) -> Group {
    Group::new().with(tool("list")).with(tool("delete")).prefix(name).toolset(format!("{name}s"))
}

fn tracker() -> Server {
    server![whoami, search]
        .with(topic("issue"))
        .with(Group::new().with(topic("user")).toolset("admin"))
        .with(Group::new().toolset("plugins"))
        .off_by_default(["admin"])
}

fn names(client: &mut TestClient) -> String {
    let tools = client.tools();
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn names_patterns_and_toolsets_choose() {
    for (server, expected) in [
        (tracker(), "whoami search issue_list issue_delete"),
        (tracker().tools(["issues", "whoami"]), "whoami issue_list issue_delete"),
        (tracker().tools([" web, users ,"]), "search user_list user_delete"),
        (tracker().tools(["*_list"]), "issue_list user_list"),
        (tracker().tools(["*s*r*_*e"]), "user_delete"),
        (tracker().tools(["default,user_list"]), "whoami search issue_list issue_delete user_list"),
        (tracker().tools(["*"]).no_tools(["issues,w*"]), "user_list user_delete"),
        (tracker().no_tools(["*delete"]), "whoami search issue_list"),
        (tracker().no_tools([""; 0]), "whoami search issue_list issue_delete"),
        (tracker().read_only(), "whoami search issue_list"),
        (tracker().read_only().tools(["admin"]), "user_list"),
        (tracker().no_tools(["search"]).tools(["search,whoami"]), "whoami"),
        (tracker().tools(["issues"]).tools(["*_list"]), "issue_list"),
        (tracker().tools(["*"]).tools(["default"]), "whoami search issue_list issue_delete"),
    ] {
        assert_eq!(names(&mut TestClient::new(server)), expected);
    }
}

#[test]
fn patterns_agree_with_regular_expressions() {
    let mut rng = fastrand::Rng::with_seed(5);
    let all: Vec<_> = (2..32).map(|n| format!("{n:b}")[1..].to_owned()).collect();
    for _ in 0..40 {
        let pattern: String =
            (0..rng.usize(1..6)).map(|_| rng.choice(['0', '1', '*']).unwrap()).collect();
        let regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
        let expected: Vec<_> = all.iter().filter(|name| regex.is_match(name)).cloned().collect();
        let server = all.iter().fold(server![], |server, name| server.with(tool(name)));
        let server = server.tools([&pattern]);
        match expected.is_empty() {
            true => assert!(Wire::setup_error(server).contains("matches"), "{pattern}"),
            false => {
                assert_eq!(names(&mut TestClient::new(server)), expected.join(" "), "{pattern}")
            }
        }
    }
}

#[test]
fn a_tool_that_is_off_is_neither_called_nor_suggested() {
    for mut client in TestClient::both_eras(|| tracker().no_tools(["search"])) {
        for name in ["search", "serch"] {
            let error = client.call(name, ()).error();
            assert!(error.ends_with(&format!("Unknown tool `{name}`.")), "{error}");
        }
        assert!(client.call("user_delete", ()).error().ends_with("Did you mean `issue_delete`?"));
        assert!(client.call("whoam", ()).error().contains("`whoami`"));
    }
}

#[test]
fn the_choice_holds_for_what_changes_while_serving() {
    let mut server = tracker().read_only().no_tools(["plugins"]);
    let handle = server.handle();
    let mut client = TestClient::new(server);
    let before = names(&mut client);
    handle.add(tool("write")).unwrap();
    handle.add(topic("plugin")).unwrap();
    handle.add(topic("team").toolset("admin")).unwrap();
    // The replacement names no toolset.
    handle.replace(tool("user_list").read_only(true)).unwrap();
    assert_eq!(names(&mut client), before);
    assert!(client.call("write", ()).is_error());
    assert_eq!(client.notifications(), []);

    assert!(handle.add(tool("write")).unwrap_err().to_string().contains("defined twice"));
    handle.replace(tool("write").read_only(true)).unwrap();
    assert_eq!(client.call("write", ()).text(), "done");
    client.wait_for(Notification::ToolListChanged);
    handle.replace(tool("write")).unwrap();
    client.wait_for(Notification::ToolListChanged);
    assert_eq!(names(&mut client), before);
    assert!(handle.remove_tool("write") && !handle.remove_tool("write"));
}

#[test]
fn a_name_that_matches_nothing_stops_start_up() {
    for (server, expected) in [
        (
            tracker().tools(["web,isues"]),
            "`Server::tools`: no tool or toolset matches `isues`; the nearest is `issues`",
        ),
        (
            tracker().no_tools(["User_Delete"]),
            "matches `User_Delete`; the nearest is `user_delete`",
        ),
        (tracker().no_tools(["default"]), "matches `default`"),
        (tracker().tools(["defualt"]), "the nearest is `default`"),
        (tracker().off_by_default(["serch*"]), "matches `serch*`; the nearest is `search`"),
        (tracker().tools([","]), "`Server::tools` names no tool"),
        (tracker().with(tool("a").toolset("a,b")), "toolset `a,b`"),
    ] {
        let error = Wire::setup_error(server);
        assert!(error.contains(expected) && error.lines().count() == 1, "{error}");
    }
}
