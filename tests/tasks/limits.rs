//! What the server keeps, and for how long.

use super::support::text;
use super::*;

fn try_fill(wire: &mut Wire) -> Value {
    wire.request("tools/call", json!({"name": "fill", "arguments": {"bytes": 1}}))
}

#[test]
fn a_full_store_refuses_new_tasks_and_keeps_its_results() {
    let mut wire = connect(server![fill].limits(|limits| limits.tasks = 2));
    let tasks = [1, 2].map(|bytes| (bytes, start(&mut wire, "fill", json!({"bytes": bytes}))));
    assert_error(&try_fill(&mut wire), -32603, "`Limits::tasks`");
    for (bytes, task) in tasks {
        assert_eq!(text(&until(&mut wire, &task, "completed")["result"]).len(), bytes);
    }
}

#[test]
fn results_are_bounded_in_bytes() {
    let mut wire = connect(server![fill].limits(|limits| limits.task_bytes = 100_000));
    let huge = start(&mut wire, "fill", json!({"bytes": 100_000}));
    assert_error(&until(&mut wire, &huge, "failed"), -32603, "`Limits::task_bytes`");
    let large = start(&mut wire, "fill", json!({"bytes": 90_000}));
    until(&mut wire, &large, "completed");
    assert_error(&try_fill(&mut wire), -32603, "`Limits::task_bytes`");
    assert_eq!(text(&until(&mut wire, &large, "completed")["result"]).len(), 90_000);
}

#[test]
fn expiry_forgets_a_task_and_makes_room() {
    let half = Duration::from_millis(150);
    let mut wire = connect(server![fill].limits(|limits| {
        (limits.tasks, limits.task_time, limits.task_retention) = (1, half, half);
    }));
    let before = Instant::now();
    let task = start(&mut wire, "fill", json!({"bytes": 1}));
    let gone = eventually(|| {
        Some(wire.request("tasks/get", task.clone())).filter(|reply| reply["result"].is_null())
    });
    assert!(before.elapsed() >= half * 2);
    assert_error(&gone, -32602, "expired");
    eventually(|| (try_fill(&mut wire)["result"]["resultType"] == "task").then_some(()));
}

#[test]
fn tasks_leave_room_for_ordinary_calls() {
    /// Answer.
    #[tool]
    fn quick() -> &'static str {
        "here"
    }
    let server = server![endless, fill, quick].limits(|limits| limits.requests_in_flight = 6);
    let mut wire = connect(server);
    let [task, ..] = [(); 3].map(|()| start(&mut wire, "endless", json!({})));
    assert_error(&try_fill(&mut wire), -32603, "no room for another task");
    assert_eq!(text(&wire.call("quick", json!({}))), "here");
    wire.result("tasks/cancel", task);
    eventually(|| (try_fill(&mut wire)["result"]["resultType"] == "task").then_some(()));
}

#[test]
fn a_task_can_be_given_all_the_time_there_is() {
    let mut wire = connect(server![check].limits(|limits| limits.task_time = Duration::MAX));
    let task = start(&mut wire, "check", json!({}));
    assert_eq!(until(&mut wire, &task, "input_required")["ttlMs"], (1_u64 << 53) - 1);
}

#[test]
fn a_task_is_charged_for_its_request_while_it_runs() {
    let mut wire = connect(server![endless, fill].limits(|limits| limits.task_bytes = 100_000));
    let padded = |bytes| json!({"name": "endless", "_meta": {"pad": "x".repeat(bytes)}});
    assert_error(&wire.request("tools/call", padded(100_000)), -32603, "`Limits::task_bytes`");
    let task = wire.result("tools/call", padded(60_000));
    assert_error(&try_fill(&mut wire), -32603, "`Limits::task_bytes`");
    wire.result("tasks/cancel", json!({"taskId": task["taskId"]}));
    start(&mut wire, "fill", json!({"bytes": 1}));
}

#[test]
fn a_result_that_no_reply_could_carry_is_the_tools_error() {
    let server = server![crate::fill].limits(|limits| limits.reply_size = Some(8192));
    let mut wire = connect(server);
    let task = start(&mut wire, "fill", json!({"bytes": 8000}));
    let result = &until(&mut wire, &task, "completed")["result"];
    assert!(crate::support::text(result).starts_with("The tool did run"), "{result}");
}
