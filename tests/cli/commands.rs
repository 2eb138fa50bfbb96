use serde_json::json;

use crate::support::{LEGACY, MODERN};
use crate::{Sandbox, run, write};

#[test]
fn the_toolkit_calculates() {
    let call = |args: &[&str]| {
        run(Sandbox::new().command("toolkit", &["call", "calculate"]).args(args), "")
    };
    assert_eq!(call(&["operation=multiply", "a=42", "b=7"]).out(), "42 multiply 7 = 294\n");
    call(&["operation=divide", "a=1", "b=0"]).fails(1, "error: Cannot divide by zero.");
    call(&["operation=add", "a=one", "b=0"]).fails(1, "`a`");
    let raw = call(&["operation=divide", "a=1", "b=0", "--json"]);
    assert_eq!((raw.code, &raw.json()["isError"]), (Some(1), &json!(true)));
}

#[test]
fn a_file_is_sent_as_bytes_to_an_argument_that_takes_them() {
    let sandbox = Sandbox::new();
    write(&sandbox.project.join("a.png"), [0xEF, 0xBB, 0xBF, 0, 255]);
    let upload = |args: &[&str]| {
        let mut command = sandbox.command("cli-fixture", &[&["call", "upload"], args].concat());
        crate::run(command.env("FIXTURE", "bytes"), "hi")
    };
    assert_eq!(upload(&["data@a.png", "more@-"]).json(), json!(["77u/AP8=", ["aGk="], null]));
    assert_eq!(upload(&["data=aGk=", "note@-"]).json(), json!(["aGk=", null, "hi"]));
    upload(&["data=", "note@a.png"]).fails(1, "not UTF-8");
}

#[test]
fn arguments_have_several_spellings() {
    let sandbox = Sandbox::new();
    write(&sandbox.project.join("args.json"), "\u{feff}{\r\n\"id\": 18446744073709551615\r\n}");
    write(&sandbox.project.join("note.txt"), "two\nlines");
    for (args, expected) in [
        (&["text=a=b@c", "id=7"][..], json!(["a=b@c", null, 7, null])),
        (&["id=9007199254740992"], json!([null, null, 1_u64 << 53, null])),
        (&["text=@types/node"], json!(["@types/node", null, null, null])),
        (&["text="], json!(["", null, null, null])),
        (&["text=007", "any=7"], json!(["007", null, null, "7"])),
        (&["tags=a,b"], json!([null, ["a,b"], null, null])),
        (&["tags=a", "id=1", "tags=b"], json!([null, ["a", "b"], 1, null])),
        (&[r#"tags=["a","b"]"#], json!([null, ["a", "b"], null, null])),
        (&["tags:=[]", r#"any:={"a":7}"#], json!([null, [], null, {"a": 7}])),
        (&["text@note.txt"], json!(["two\nlines", null, null, null])),
        (&["--args", "@args.json"], json!([null, null, u64::MAX, null])),
        (&["--args", "-", "id=2"], json!(["piped", null, 2, null])),
    ] {
        let args = [&["call", "echo"], args].concat();
        assert_eq!(
            sandbox.typing(r#"{"text":"piped","id":1}"#, &args).json(),
            expected,
            "{args:?}"
        );
    }
    for (args, reason) in [
        (&["text"][..], "write KEY=VALUE"),
        (&["text=a", "text=b"], "`text`"),
        (&["id:=9007199254740992"], "in quotes"),
        (&["txet=a"], "`txet`"),
        (&["any:={"], "needs JSON"),
        (&["--args", "[1]"], "needs a JSON object"),
        (&["text@absent"], "cannot read absent"),
    ] {
        sandbox.fixture(&[&["call", "echo"], args].concat()).fails(1, reason);
    }
    sandbox.fixture(&["call", "ecko"]).fails(1, "`echo`");
}

#[test]
fn what_the_server_prints_stays_out_of_the_output() {
    let sandbox = Sandbox::new();
    let call = sandbox.fixture(&["call", "echo", "--json"]);
    assert_eq!(call.json()["content"][0]["text"], "[null,null,null,null]");
    assert_eq!(call.err, "printed while starting\nprinted by the handler\n");
    assert_eq!(sandbox.fixture(&[]).out(), "");
}

#[test]
fn progress_logs_and_errors_carry_no_control_characters() {
    let call = Sandbox::new().fixture(&["call", "work", "text=\u{1b}[2J\u{9b}\u{202e}"]);
    let text = r"\u001b[2J\u009b\u202e";
    let lines = ["[1/3]", "[2/3]", "[3/3]", "warning:", "error:"].map(|it| format!("{it} {text}"));
    assert_eq!(call.err.lines().skip(1).collect::<Vec<_>>(), lines);
}

#[test]
fn questions_take_piped_answers_and_silence_is_never_a_yes() {
    let sandbox = Sandbox::new();
    for revision in [MODERN, LEGACY] {
        let call = |tool, input| sandbox.typing(input, &["call", tool, "--mcp-revision", revision]);
        for (tool, input, expected) in [
            ("delete", "y\n", "Deleted."),
            ("delete", "YES\r\n", "Deleted."),
            ("delete", "n\n", "Kept."),
            ("delete", "\n", "Kept."),
            ("delete", "", "Kept."),
            ("order", "2\n\ny\n", r#"{"count":2,"note":null,"boxed":true}"#),
            ("order", "2\nsoon\nno", r#"{"count":2,"note":"soon","boxed":false}"#),
            (
                "order",
                "9007199254740992\n\nn",
                r#"{"count":9007199254740992,"note":null,"boxed":false}"#,
            ),
            ("order", "2\n/decline\n", "declined"),
            ("order", "2\n", "dismissed"),
        ] {
            assert_eq!(call(tool, input).out().trim_end(), expected, "{revision} {input:?}");
        }
        call("delete", "maybe\ny\n").fails(1, "Answer y or n.");
        call("order", "0\n\ny\n").fails(1, "`count`");
        let others = call("others", "y\nred\n");
        assert!(others.out().starts_with("Accepted(()) red file:///"), "{others:?}");
        assert!(others.out().ends_with("/my%20project\n"), "{others:?}");
        assert!(call("others", "n\nred\n").out().starts_with("Declined"));
    }
}

#[test]
fn resources_prompts_and_bytes_are_shown() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.fixture(&["read", "data://lines/2"]).out(), "line\r\nline");
    assert_eq!(sandbox.fixture(&["read", "data://bytes"]).bytes, [0, 27, 255]);
    sandbox.fixture(&["read", "data://absent"]).fails(1, "data://absent");
    assert_eq!(sandbox.fixture(&["call", "picture"]).out(), "A dot.\n[image/png, 3 bytes]\n");
    assert_eq!(sandbox.fixture(&["call", "picture", "--binary"]).bytes, [0, 27, 255]);
    let chat = sandbox.fixture(&["prompt", "chat", "topic=tides"]);
    assert_eq!(chat.out(), "[user]\nExplain tides.\n\n[assistant]\nGladly.\n");
    sandbox.fixture(&["prompt", "chat"]).fails(1, "`topic`");
}

#[test]
fn a_closed_output_is_no_failure() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command("cli-fixture", &["read", "data://lines/100000"]);
    let output = command.stdout(writer).output().unwrap();
    assert_eq!(
        (output.status.code(), &*output.stderr),
        (Some(0), &b"printed while starting\n"[..])
    );
}

#[test]
fn the_listing_has_every_page() {
    let sandbox = Sandbox::new();
    let listings = sandbox.fixture(&["list", "--json"]).json();
    let sizes = ["tools", "resources", "resourceTemplates", "prompts"]
        .map(|key| listings[key].as_array().unwrap().len());
    assert_eq!(sizes, [7, 1, 1, 1]);
    let list = sandbox.fixture(&["list"]);
    for line in [
        "  delete (destructive)",
        "    - id: integer, at least 0, optional",
        "  data://lines/{count}",
        "    - topic: string",
    ] {
        assert!(list.out().lines().any(|each| each == line), "{line} in {}", list.out());
    }
}

#[test]
fn help_and_listings_fit_a_terminal_and_the_examples_pass_their_check() {
    let sandbox = Sandbox::new();
    for example in ["workshop", "toolkit", "devtools", "weather", "adr"] {
        for args in [
            &["--help"][..],
            &["list"],
            &["check"],
            &["call", "-h"],
            &["install", "-h"],
            &["bundle", "-h"],
        ] {
            let done = run(&mut sandbox.command(example, args), "");
            let long = done.out().lines().find(|line| line.chars().count() > 80);
            assert_eq!(long, None, "{example} {args:?}");
        }
    }
}

#[test]
fn the_check_names_what_hosts_refuse() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("cli-fixture", &["check", "--json"]);
    let check = run(command.env("FIXTURE", "unportable"), "");
    let report = check.json();
    let findings = report["findings"].as_array().unwrap();
    let expected = [
        ("warning", "server name with `_`"),
        ("warning", "what the server is for"),
        ("error", "68 characters"),
        ("warning", "what `anything` is for"),
        ("error", "`arguments.anything` is a bare"),
        ("error", "`arguments.list` is an array with no `items`"),
        ("error", "`arguments.maybe` has a list of types"),
    ];
    assert_eq!((check.code, findings.len()), (Some(1), expected.len()), "{report:#}");
    for (finding, (level, problem)) in findings.iter().zip(expected) {
        let says = finding["problem"].as_str().unwrap().contains(problem);
        assert!(says && finding["level"] == level, "{finding}");
    }
    // Warnings alone fail only when asked to.
    assert!(sandbox.fixture(&["check"]).out().contains("0 errors"));
    assert_eq!(sandbox.fixture(&["check", "--strict"]).code, Some(1));
}

#[test]
fn the_check_names_prompts_that_a_host_cannot_use() {
    let report = Sandbox::new().variant("prompts", &["check", "--json"]).json();
    let findings = report["findings"].as_array().unwrap().iter();
    let findings: Vec<_> = findings.map(|it| format!("{} {}", it["item"], it["problem"])).collect();
    let expected = [
        ("chat", "Gemini CLI reads only its first"),
        ("repeat", "Nothing says what `times` is for"),
        ("repeat", "as opencode fetches it"),
    ];
    assert_eq!(findings.len(), expected.len(), "{findings:#?}");
    for (finding, (prompt, problem)) in findings.iter().zip(expected) {
        assert!(finding.contains(prompt) && finding.contains(problem), "{finding}");
    }
}

#[test]
fn arguments_are_listed_as_they_were_declared() {
    let sandbox = Sandbox::new();
    let text = ["- text:", "- tags:", "- id:", "- any:"];
    let json = [r#""text": {"#, r#""tags": {"#, r#""id": {"#, r#""any": {"#];
    for (args, names) in [(&["list"][..], text), (&["list", "--json"], json)] {
        let listing = sandbox.fixture(args);
        assert!(names.map(|name| listing.out().find(name).unwrap()).is_sorted(), "{listing:?}");
    }
}
