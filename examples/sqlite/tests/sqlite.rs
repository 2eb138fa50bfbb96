//! The `sqlite` example as a real process, on real files.

#[path = "../../../tests/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::Command;

use rusqlite::Connection;
use serde_json::{Value, json};
use support::{LEGACY, MODERN, Wire, eventually, example, text};

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

struct Shop(tempfile::TempDir);

impl Shop {
    fn new() -> Self {
        let shop = Self(tempfile::tempdir().unwrap());
        shop.change(
            "PRAGMA journal_mode = WAL;
            CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL DEFAULT 'x');
            CREATE TABLE orders (user REFERENCES users (id) ON DELETE CASCADE, item);
            CREATE UNIQUE INDEX by_item ON orders (item, user);
            INSERT INTO users VALUES (1, 'Ada'), (2, 'Bob');",
        );
        shop
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("shop.db")
    }

    fn change(&self, sql: &str) {
        Connection::open(self.file()).unwrap().execute_batch(sql).unwrap();
    }

    fn command(&self) -> Command {
        let mut command = example("sqlite");
        command.current_dir(&self.0).args(["--db", "shop.db"]);
        command
    }

    fn serve(&self) -> Wire {
        Wire::spawn(&mut self.command()).open(MODERN)
    }

    fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }
}

#[track_caller]
fn rows(wire: &mut Wire, sql: &str) -> Value {
    let mut result = wire.call("query", json!({"sql": sql}));
    assert_ne!(result["isError"], true, "{sql}: {result}");
    result["structuredContent"]["rows"].take()
}

#[track_caller]
fn execute(wire: &mut Wire, sql: &str) -> String {
    let result = wire.call("execute", json!({"sql": sql}));
    assert_ne!(result["isError"], true, "{sql}: {result}");
    text(&result).into()
}

#[track_caller]
fn refusal(wire: &mut Wire, tool: &str, sql: &str) -> String {
    let result = wire.call(tool, json!({"sql": sql}));
    assert_eq!(result["isError"], true, "{sql}: {result}");
    text(&result).into()
}

fn description(wire: &mut Wire) -> String {
    wire.result("tools/list", json!({}))["tools"][0]["description"].as_str().unwrap().into()
}

/// Starts a statement that never ends, and waits until it holds the database's write lock.
fn write_for_ever(shop: &Shop, wire: &mut Wire) -> Value {
    let sql = format!("{ENDLESS} INSERT INTO users (name) SELECT i FROM n WHERE i < 3");
    let id = wire.start("tools/call", json!({"name": "execute", "arguments": {"sql": sql}}));
    let other = Connection::open(shop.file()).unwrap();
    other.busy_timeout(std::time::Duration::ZERO).unwrap();
    eventually("the write has begun", || other.execute_batch("BEGIN IMMEDIATE; END").is_err());
    id
}

#[test]
fn it_reads_and_counts_what_it_changes() {
    let shop = Shop::new();
    let mut wire = shop.serve();
    let found =
        wire.call("query", json!({"sql": "SELECT * FROM users WHERE id = ?", "params": [2]}));
    assert_eq!(
        found["structuredContent"],
        json!({"columns": ["id", "name"], "rows": [[2, "Bob"]]})
    );
    assert_eq!(execute(&mut wire, "UPDATE users SET name = upper(name)"), "2");
    assert_eq!(execute(&mut wire, "CREATE TABLE more (a)"), "0");
    assert_eq!(execute(&mut wire, "INSERT INTO more VALUES (1), (2), (3) RETURNING a"), "3");
    assert_eq!(execute(&mut wire, "VACUUM"), "0");
    assert_eq!(rows(&mut wire, "SELECT name FROM users; -- all"), json!([["ADA"], ["BOB"]]));
    assert_eq!(rows(&mut wire, "SELECT value FROM json_each('[7]')"), json!([[7]]));
    assert_eq!(rows(&mut wire, "PRAGMA TABLE_INFO(more)")[0][1], "a");
    execute(&mut wire, "CREATE VIRTUAL TABLE notes USING fts5(body)");
    assert_eq!(execute(&mut wire, "INSERT INTO notes VALUES ('green tea')"), "1");
    assert_eq!(rows(&mut wire, "SELECT * FROM notes('tea')"), json!([["green tea"]]));
}

#[test]
fn every_kind_of_value_goes_in_and_comes_out_the_same() {
    let shop = Shop::new();
    let mut wire = shop.serve();
    for (value, kind) in [
        (json!(null), "null"),
        (json!(7), "integer"),
        (json!(-9007199254740991_i64), "integer"),
        (json!({"integer": "9007199254740992"}), "integer"),
        (json!({"integer": i64::MIN.to_string()}), "integer"),
        (json!(0.1), "real"),
        (json!(1e300), "real"),
        (json!({"real": "-inf"}), "real"),
        (json!("007"), "text"),
        (json!("null"), "text"),
        (json!(""), "text"),
        (json!({"base64": "AP8="}), "blob"),
        (json!({"base64": ""}), "blob"),
    ] {
        let result = wire.call("query", json!({"sql": "SELECT ?1, typeof(?1)", "params": [value]}));
        assert_eq!(result["structuredContent"]["rows"], json!([[value, kind]]), "{result}");
    }
    assert_eq!(rows(&mut wire, "SELECT CAST(x'ff' AS TEXT)"), json!([[{"base64": "/w=="}]]));
    let broken = wire.call("query", json!({"sql": "SELECT ?", "params": [{"base64": "!"}]}));
    assert!(text(&broken).contains("a valid `integer`, `real` or `base64`"), "{broken}");
    // This is what a JavaScript host makes of 9007199254740993.
    let rounded = json!({"sql": "SELECT ?", "params": [9007199254740992_i64]});
    let result = wire.call("query", rounded);
    assert_eq!(result["isError"], true, "{result}");
}

#[test]
fn five_thousand_rows_arrive_in_pages() {
    let shop = Shop::new();
    let mut wire = shop.serve();
    // `query` is replaced here, and must stay paged.
    let fill = format!("CREATE TABLE big AS {ENDLESS} SELECT i, 'row ' || i FROM n LIMIT 5000");
    execute(&mut wire, &fill);
    let mut page = wire.call("query", json!({"sql": "SELECT * FROM big"}));
    let mut rows = page["structuredContent"]["rows"].as_array().unwrap().clone();
    assert!((1..5000).contains(&rows.len()) && text(&page).len() <= 24_000);
    // The query ran once, so its later pages do not see this.
    assert_eq!(execute(&mut wire, "DELETE FROM big"), "5000");
    while let Some(cursor) = page["_meta"].get("nextCursor") {
        page = wire.call("read_more", json!({"cursor": cursor}));
        let blocks = page["content"].as_array().unwrap().iter();
        let shown: Vec<_> = blocks.map(|block| block["text"].as_str().unwrap()).collect();
        let shown = shown.join("\n");
        assert!(shown.len() <= 24_000);
        rows.extend(shown.lines().filter_map(|line| line.parse::<Value>().ok()));
    }
    assert_eq!(rows, (1..=5000).map(|i| json!([i, format!("row {i}")])).collect::<Vec<_>>());
}

#[test]
fn a_query_never_writes() {
    let shop = Shop::new();
    let before = std::fs::read(shop.file()).unwrap();
    let mut wire = shop.serve();
    for sql in [
        "DELETE FROM users",
        "DELETE FROM users RETURNING id",
        "WITH a AS (SELECT 3) INSERT INTO users (id) SELECT * FROM a RETURNING *",
        "SELECT 1; DELETE FROM users",
        "CREATE TEMP TABLE t (a)",
        "ATTACH 'other.db' AS other",
        "ATTACH 'file:other.db?mode=' || 'rwc' AS other",
        "VACUUM",
        "VACUUM INTO 'copy.db'",
        "ANALYZE",
        "PRAGMA user_version = 7",
        "PRAGMA user_version(7)",
        "PRAGMA journal_mode = DELETE",
        "PRAGMA wal_checkpoint",
        "PRAGMA incremental_vacuum",
        "PRAGMA hard_heap_limit = 1",
        "SELECT 1; PRAGMA hard_heap_limit = 1",
        "SELECT * FROM pragma_optimize(65538)",
    ] {
        refusal(&mut wire, "query", sql);
    }
    wire.call("query", json!({"sql": "PRAGMA optimize"}));
    assert_eq!(rows(&mut wire, "SELECT count(*) FROM users"), json!([[2]]));
    wire.close();
    wire.finish();
    assert_eq!(shop.files(), ["shop.db"]);
    assert!(std::fs::read(shop.file()).unwrap() == before);
}

#[test]
fn execute_reaches_no_other_file_and_leaves_no_transaction_open() {
    let shop = Shop::new();
    let mut wire = shop.serve();
    for sql in ["ATTACH 'other.db' AS o", "ATTACH 'other' || '.db' AS o", "VACUUM INTO 'copy.db'"] {
        assert!(refusal(&mut wire, "execute", sql).contains("another file"), "{sql}");
    }
    for sql in ["BEGIN", "SAVEPOINT a"] {
        assert!(refusal(&mut wire, "execute", sql).contains("transaction of its own"));
    }
    refusal(&mut wire, "execute", "DELETE FROM users; SELECT 1");
    assert_eq!(execute(&mut wire, "DELETE FROM users WHERE id = 1"), "1");
    assert_eq!(rows(&mut wire, "SELECT id FROM users"), json!([[2]]));
}

#[test]
fn execute_leaves_nothing_on_its_connection_for_later_calls() {
    let shop = Shop::new();
    let mut wire = shop.serve();
    for sql in [
        "PRAGMA journal_mode = OFF",
        "PRAGMA main.LOCKING_MODE(exclusive)",
        "PRAGMA hard_heap_limit = 1000",
        "CREATE TEMP TABLE users (id)",
        "CREATE TABLE temp.users (id)",
        "CREATE TEMP VIEW users AS SELECT 1",
        "CREATE TRIGGER temp.skip BEFORE INSERT ON users BEGIN SELECT RAISE(IGNORE); END",
    ] {
        assert!(refusal(&mut wire, "execute", sql).contains("No tool can"), "{sql}");
    }
    for sql in ["PRAGMA user_version = 7", "ALTER TABLE orders RENAME TO sales", "VACUUM"] {
        execute(&mut wire, sql);
    }
    assert_eq!(rows(&mut wire, "PRAGMA user_version"), json!([[7]]));
}

#[test]
fn a_failed_statement_says_what_it_kept() {
    let shop = Shop::new();
    let mut wire = shop.serve();
    let values = "INTO users (id) VALUES (3), (1)";
    assert!(!refusal(&mut wire, "execute", &format!("INSERT {values}")).contains("stay"));
    let said = refusal(&mut wire, "execute", &format!("INSERT OR FAIL {values}"));
    assert!(said.contains("UNIQUE") && said.contains("which stay: 1."), "{said}");
    assert_eq!(rows(&mut wire, "SELECT count(*) FROM users"), json!([[3]]));
}

#[test]
fn the_model_sees_its_mistakes_and_the_log_sees_the_disk() {
    let shop = Shop::new();
    shop.change("PRAGMA journal_mode = DELETE");
    let mut wire = shop.serve();
    for (tool, sql, cause) in [
        ("query", "SELEC 1", "syntax error"),
        ("query", "SELECT age FROM users", "no such column: age"),
        ("query", "SELECT ?", "Got 0, needed 1"),
        ("query", " -- nothing", "no statement"),
        ("query", &format!("{ENDLESS} SELECT zeroblob(1000000) FROM n"), "Add a LIMIT"),
        ("execute", "INSERT INTO users (id) VALUES (1)", "UNIQUE constraint failed: users.id"),
        ("execute", "INSERT INTO orders VALUES (9, 'tea')", "FOREIGN KEY"),
    ] {
        let said = refusal(&mut wire, tool, sql);
        assert!(said.contains(cause), "{said}");
    }
    let mut bytes = std::fs::read(shop.file()).unwrap();
    bytes[4096..].fill(0xff);
    std::fs::write(shop.file(), bytes).unwrap();
    let said = refusal(&mut wire, "query", "SELECT * FROM users");
    assert!(said.contains("server's log") && !said.contains("malformed"), "{said}");
    wire.close();
    assert!(wire.finish().1.contains("malformed"));
}

#[test]
fn the_description_follows_the_tables() {
    let shop = Shop::new();
    let mut wire = Wire::spawn(&mut shop.command()).open(LEGACY);
    assert!(description(&mut wire).ends_with(r#"["orders", "users"]."#));
    execute(&mut wire, "ALTER TABLE orders RENAME TO sales");
    assert!(description(&mut wire).ends_with(r#"["sales", "users"]."#));
    for list in ["tools", "resources"] {
        let method = format!("notifications/{list}/list_changed");
        while !wire.notices.iter().any(|notice| notice["method"] == method) {
            let notice = wire.receive();
            wire.notices.push(notice);
        }
    }
    shop.change(&(0..60).map(|n| format!("CREATE TABLE t{n:02} (a);")).collect::<String>());
    rows(&mut wire, "SELECT 1");
    assert!(description(&mut wire).ends_with(r#""t48"], and more in sqlite_schema."#));
}

#[test]
fn a_tool_that_is_turned_off_stays_off() {
    let shop = Shop::new();
    let mut wire = Wire::spawn(shop.command().args(["--no-tools", "query"])).open(MODERN);
    execute(&mut wire, "CREATE TABLE more (a)");
    assert_eq!(wire.result("tools/list", json!({}))["tools"][0]["name"], "execute");
    wire.close();
    assert_eq!(wire.finish().1, "sqlite MCP server running on stdio\n");
}

#[test]
fn it_describes_columns_keys_and_indexes() {
    let shop = Shop::new();
    let mut wire = shop.serve();
    let mut describe = |name| wire.call("describe_table", json!({"name": name}));
    assert_eq!(
        describe("users")["structuredContent"]["columns"]["rows"],
        json!([["id", "INTEGER", 0, null, 1], ["name", "TEXT", 1, "'x'", 0]])
    );
    let orders = &describe("orders")["structuredContent"];
    let keys = json!([[0, "user", "users", "id", "NO ACTION", "CASCADE"]]);
    assert_eq!(orders["foreign_keys"]["rows"], keys);
    let indexes = json!([["by_item", 1, 0, "item"], ["by_item", 1, 0, "user"]]);
    assert_eq!(orders["indexes"]["rows"], indexes);
    assert!(text(&describe("nope")).starts_with("There is no table \"nope\"."));
}

#[test]
fn a_table_of_any_name_is_a_resource() {
    let shop = Shop::new();
    let names = ["100%", "a/b", "%41", "/etc", "..", "a/../b", "it's \"é\" #1?", "x; DROP TABLE y"];
    let create = |name: &str| format!("CREATE TABLE \"{}\" (a);", name.replace('"', "\"\""));
    shop.change(&(names.map(create).concat() + &create("")));
    let mut wire = shop.serve();
    let listed = wire.result("resources/list", json!({}));
    for name in names {
        let link = listed["resources"].as_array().unwrap().iter().find(|link| link["name"] == name);
        let read = wire.result("resources/read", json!({"uri": link.unwrap()["uri"]}));
        assert_eq!(read["contents"][0]["text"], create(name));
        let described = wire.call("describe_table", json!({"name": name}));
        assert_eq!(described["structuredContent"]["columns"]["rows"][0][0], "a");
    }
    let orders = wire.result("resources/read", json!({"uri": "sqlite://table/orders"}));
    assert!(orders["contents"][0]["text"].as_str().unwrap().contains(";\nCREATE UNIQUE INDEX"));
    let missing = wire.request("resources/read", json!({"uri": "sqlite://table/nope"}));
    assert_eq!(missing["error"]["code"], -32602);
    let template = json!({"type": "ref/resource", "uri": "sqlite://table/{name}"});
    let asked = json!({"ref": template, "argument": {"name": "name", "value": "A/"}});
    let completed = wire.result("completion/complete", asked);
    assert_eq!(completed["completion"]["values"], json!(["a/../b", "a/b"]));
}

#[test]
fn cancelling_a_write_undoes_it() {
    let shop = Shop::new();
    let mut wire = shop.serve();
    let id = write_for_ever(&shop, &mut wire);
    assert_eq!(rows(&mut wire, "SELECT count(*) FROM users"), json!([[2]]));
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    assert_eq!(execute(&mut wire, "DELETE FROM users"), "2");
}

#[test]
fn cancelling_a_query_interrupts_it() {
    // Without WAL, a query that runs keeps every writer out.
    let shop = Shop::new();
    shop.change("PRAGMA journal_mode = DELETE");
    let mut wire = shop.serve();
    let sql = format!("{ENDLESS} SELECT count(*) FROM n, users");
    let id = wire.start("tools/call", json!({"name": "query", "arguments": {"sql": sql}}));
    let other = Connection::open(shop.file()).unwrap();
    other.busy_timeout(std::time::Duration::from_millis(500)).unwrap();
    let can_write = || other.execute_batch("BEGIN EXCLUSIVE; END").is_ok();
    eventually("the query has begun", || !can_write());
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    eventually("the query has ended", can_write);
}

#[test]
fn no_ending_leaves_a_wal_file() {
    for signal in support::STOP_SIGNALS.iter().map(Some).chain([None]) {
        let shop = Shop::new();
        let mut wire = shop.serve();
        execute(&mut wire, "INSERT INTO users VALUES (3, 'Cy')");
        assert!(shop.files().contains(&"shop.db-wal".into()));
        if let Some(signal) = signal {
            let sql = format!("{ENDLESS} SELECT count(*) FROM n, users");
            wire.start("tools/call", json!({"name": "query", "arguments": {"sql": sql}}));
            write_for_ever(&shop, &mut wire);
            support::signal(signal, wire.process_id());
        } else {
            wire.close();
        }
        let (status, log) = wire.finish();
        assert!(status.success(), "{log}");
        assert_eq!(shop.files(), ["shop.db"], "{signal:?}");

        let count = ["call", "query", "sql=SELECT count(*) FROM users"];
        let printed = shop.command().args(count).output().unwrap().stdout;
        assert_eq!(serde_json::from_slice::<Value>(&printed).unwrap()["rows"], json!([[3]]));
        assert_eq!(shop.files(), ["shop.db"]);
    }
}

#[test]
fn no_wal_file_is_left_when_another_program_turned_wal_on() {
    let shop = Shop::new();
    shop.change("PRAGMA journal_mode = DELETE");
    let mut wire = shop.serve();
    rows(&mut wire, "SELECT * FROM users");
    shop.change("PRAGMA journal_mode = WAL");
    rows(&mut wire, "SELECT * FROM users");
    wire.close();
    wire.finish();
    assert_eq!(shop.files(), ["shop.db"]);
}

#[test]
fn it_starts_only_on_a_database() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("notes.txt"), "Not a database. ".repeat(20)).unwrap();
    for file in ["missing.db", ":memory:", "notes.txt"] {
        let ran = example("sqlite").current_dir(&folder).args(["--db", file, "list"]).output();
        let ran = ran.unwrap();
        let said = String::from_utf8(ran.stderr).unwrap();
        assert_eq!(ran.status.code(), Some(1));
        assert!(said.contains(&format!("Cannot open the database {file}")), "{said}");
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn hosts_accept_its_listing() {
    let shop = Shop::new();
    let checked = shop.command().arg("check").output().unwrap();
    assert!(checked.status.success(), "{checked:?}");
}
