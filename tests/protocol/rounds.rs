//! `requestState`: what a 2026-07-28 client carries from round to round, and cannot abuse.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_runtime::prelude::*;
use serde_json::{Value, json};

use crate::support::{LEGACY, MODERN, Wire, text};
use crate::{accept, converse, every_capability};

#[data]
struct Name {
    name: String,
}

#[derive(Default)]
struct Shop {
    files: AtomicU32,
    /// The idempotency key of each step that ran.
    steps: Mutex<Vec<String>>,
}

#[handlers]
impl Shop {
    /// Delete the files in a folder.
    #[tool]
    async fn delete(&self, folder: Option<Value>, ctx: &Context) -> Result<bool> {
        drop(folder);
        ctx.confirm(format!("Delete {} files?", self.files.load(Ordering::SeqCst)))
            .key("sure")
            .await
    }

    /// The same question from another tool.
    #[tool]
    async fn purge(&self, folder: Option<Value>, ctx: &Context) -> Result<bool> {
        self.delete(folder, ctx).await
    }

    /// Ask a named question.
    #[tool]
    async fn name(&self, ctx: &Context) -> Result<Option<String>> {
        Ok(ctx.ask::<Name>("Who?").key("who").await?.accepted().map(|answer| answer.name))
    }

    /// Take a step before each of two questions that read the same.
    #[tool]
    async fn order(&self, ctx: &Context) -> Result<String> {
        let first = ctx.once("reserve", |key| self.step(key)).await?;
        let one = ctx.confirm("Go on?").await?;
        let second = ctx.once("charge", |key| self.step(key)).await?;
        Ok(format!("{first} {one} {second} {}", ctx.confirm("Go on?").await?))
    }

    /// Ask while a step is at work.
    #[tool]
    async fn overlap(&self, ctx: &Context) -> Result<bool> {
        Ok(tokio::try_join!(ctx.once("slow", |key| self.step(key)), ctx.confirm("Go on?"))?.1)
    }

    /// Ask inside a step, and then the same outside.
    #[tool]
    async fn nested(&self, ctx: &Context) -> Result<String> {
        let inner = ctx.once("inner", |_| ctx.confirm("Go on?")).await?;
        Ok(format!("{inner} {}", ctx.confirm("Go on?").await?))
    }

    /// Take steps in a loop, under one name.
    #[tool]
    async fn namesakes(&self, ctx: &Context) -> Result<usize> {
        ctx.once("step", |key| self.step(key)).await?;
        ctx.confirm("Go on?").await?;
        ctx.once("step", |key| self.step(key)).await
    }

    /// Give up on a question at once.
    #[tool]
    async fn impatient(ctx: &Context) -> &'static str {
        tokio::select! {
            biased;
            _ = ctx.confirm("Go on?") => {}
            () = async {} => {}
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
        "done"
    }

    /// Take a step that waits for a question beside it.
    #[tool]
    async fn entangled(ctx: &Context) -> Result<bool> {
        ctx.once("first", |_| async { Ok(()) }).await?;
        Ok(tokio::try_join!(
            ctx.once("stuck", |_| std::future::pending::<Result<()>>()),
            ctx.confirm("Go on?")
        )?
        .1)
    }

    /// Try to act without the answer.
    #[tool]
    async fn swallow(&self, ctx: &Context) -> Result<usize> {
        ctx.confirm("Go on?").await.ok();
        self.step(String::new()).await
    }

    /// Ask from another task.
    #[tool]
    async fn spawned(&self, ctx: &Context) -> Result<bool> {
        tokio::spawn(ctx.confirm("Go on?")).await?
    }

    async fn step(&self, key: String) -> Result<usize> {
        self.steps.lock()?.push(key);
        tokio::time::sleep(Duration::from_millis(5)).await;
        Ok(self.steps.lock()?.len())
    }
}

fn shop(revision: &str) -> (Wire, Arc<Shop>) {
    let shop = Arc::<Shop>::default();
    (Wire::serve(server![].with(shop.clone())).open_with(revision, every_capability()), shop)
}

fn yes() -> Value {
    accept(json!({"confirm": true}))
}

/// The call that says yes to every question of `round`.
fn retry(tool: &str, arguments: Value, round: &Value) -> Value {
    let answers: Value =
        round["inputRequests"].as_object().unwrap().keys().map(|key| (key, yes())).collect();
    json!({"name": tool, "arguments": arguments, "requestState": round["requestState"], "inputResponses": answers})
}

fn yes_then_no(wire: &mut Wire, tool: &str) -> String {
    let mut answers = [yes(), json!({"action": "decline"})].into_iter();
    text(&converse(wire, "tools/call", json!({"name": tool}), |_| answers.next().unwrap()).0["result"]).into()
}

#[test]
fn a_step_runs_once_over_all_the_rounds() {
    for (revision, interim_rounds) in [(LEGACY, 0), (MODERN, 3)] {
        let (mut wire, shop) = shop(revision);
        assert_eq!(yes_then_no(&mut wire, "order"), "1 true 2 false");
        assert_eq!((shop.steps.lock().unwrap().len(), wire.notices.len()), (2, interim_rounds));
    }
}

#[test]
fn a_round_that_is_sent_again_gives_its_step_the_same_key() {
    let (mut wire, shop) = shop(MODERN);
    let mut twice = |params: Value| [(); 2].map(|()| wire.result("tools/call", params.clone()));
    // The first round runs no step, so sending it again does no harm.
    let [first, other_first] = twice(json!({"name": "order"}));
    assert!(first.get("inputRequests").is_none() && shop.steps.lock().unwrap().is_empty());
    let [second, _] = twice(json!({"name": "order", "requestState": first["requestState"]}));
    twice(retry("order", json!({}), &second));
    twice(json!({"name": "order", "requestState": other_first["requestState"]}));
    let [reserve, reserve_again, charge, charge_again, other_reserve, _] =
        &shop.steps.lock().unwrap()[..]
    else {
        panic!("six steps")
    };
    assert!(reserve == reserve_again && charge == charge_again);
    assert!(charge != reserve && reserve != other_reserve);
}

#[test]
fn an_answer_that_came_unasked_outlasts_the_round_that_settles_the_keys() {
    /// Take a step, and then ask a named question.
    #[tool]
    async fn greet(ctx: &Context) -> Result<Option<String>> {
        ctx.once("step", |_| async { Ok(()) }).await?;
        Ok(ctx.ask::<Name>("Who?").key("who").await?.accepted().map(|answer| answer.name))
    }
    let mut wire = Wire::serve(server![greet]).open_with(MODERN, every_capability());
    let answers = json!({"who": accept(json!({"name": "Ada"}))});
    let first = wire.result("tools/call", json!({"name": "greet", "inputResponses": answers}));
    let second = json!({"name": "greet", "requestState": first["requestState"]});
    assert!(text(&wire.result("tools/call", second)).contains("Ada"));
}

#[test]
fn a_round_waits_for_a_step_at_work_but_not_for_one_that_asks() {
    let (mut wire, shop) = shop(MODERN);
    assert_eq!(yes_then_no(&mut wire, "overlap"), "true");
    assert_eq!(shop.steps.lock().unwrap().len(), 1);
    assert_eq!(yes_then_no(&mut wire, "nested"), "true false");
    assert_eq!(yes_then_no(&mut wire, "spawned"), "true");
}

#[test]
fn a_second_step_of_the_same_name_is_an_error_and_not_skipped() {
    for revision in [LEGACY, MODERN] {
        assert!(yes_then_no(&mut shop(revision).0, "namesakes").contains("Two `once` steps"));
    }
}

#[test]
fn a_question_that_the_handler_gave_up_on_does_not_end_the_round() {
    assert_eq!(text(&shop(MODERN).0.call("impatient", json!({}))), "done");
}

#[test]
fn a_step_cannot_hold_a_question_back_for_ever() {
    let server = server![]
        .with(Shop::default())
        .limits(|limits| limits.answer_time = Duration::from_secs(2));
    let mut wire = Wire::serve(server).open_with(MODERN, every_capability());
    assert!(yes_then_no(&mut wire, "entangled").contains("`once` step"));
}

#[test]
fn a_handler_cannot_get_past_an_unanswered_question() {
    let (mut wire, shop) = shop(MODERN);
    assert_eq!(wire.call("swallow", json!({}))["resultType"], "input_required");
    assert!(shop.steps.lock().unwrap().is_empty());
}

#[test]
fn a_changed_question_is_asked_again() {
    let (mut wire, shop) = shop(MODERN);
    shop.files.store(3, Ordering::SeqCst);
    let first = wire.call("delete", json!({}));
    shop.files.store(300, Ordering::SeqCst);
    let second = wire.result("tools/call", retry("delete", json!({}), &first));
    let questions: Vec<_> = second["inputRequests"].as_object().unwrap().values().collect();
    assert_eq!(
        (questions.len(), &questions[0]["params"]["message"]),
        (1, &json!("Delete 300 files?"))
    );
    assert_eq!(text(&wire.result("tools/call", retry("delete", json!({}), &second))), "true");
}

#[test]
fn a_missing_answer_is_asked_for_again_under_the_same_name() {
    let (mut wire, _) = shop(MODERN);
    let state = wire.call("name", json!({}))["requestState"].take();
    let again = wire.result(
        "tools/call",
        json!({"name": "name", "requestState": state, "inputResponses": {"other": yes()}}),
    );
    assert!(again["inputRequests"]["who"].is_object(), "{again}");
}

#[test]
fn an_answer_without_state_satisfies_a_named_form_but_never_a_confirmation() {
    let (mut wire, _) = shop(MODERN);
    let answers = json!({"sure": yes(), "who": accept(json!({"name": "A"}))});
    assert_eq!(
        text(&wire.result("tools/call", json!({"name": "name", "inputResponses": answers}))),
        "A"
    );
    assert_eq!(
        wire.result("tools/call", json!({"name": "delete", "inputResponses": answers}))["resultType"],
        "input_required"
    );
    for malformed in [json!([]), json!({"who": 5})] {
        assert_eq!(
            wire.request("tools/call", json!({"name": "name", "inputResponses": malformed}))["error"]
                ["code"],
            -32602
        );
    }
}

#[test]
fn tampered_and_foreign_state_is_refused() {
    let (mut wire, _) = shop(MODERN);
    let arguments = json!({"folder": {"a": 1, "b": ["x"]}});
    let round = wire.call("delete", arguments.clone());
    let state = round["requestState"].as_str().unwrap();
    let flipped = (0..state.len()).step_by(7).map(|at| {
        format!(
            "{}{}{}",
            &state[..at],
            if &state[at..=at] == "A" { "B" } else { "A" },
            &state[at + 1..]
        )
    });
    let mut refused: Vec<_> = flipped
        .chain([String::new(), state[..40].into(), format!("{state}A")])
        .map(|state| {
            retry(
                "delete",
                arguments.clone(),
                &json!({"requestState": state, "inputRequests": {"sure": {}}}),
            )
        })
        .collect();
    refused.push(retry("purge", arguments.clone(), &round));
    refused.push(retry("delete", json!({"folder": {"a": 1, "b": ["y"]}}), &round));
    refused.push(retry(
        "delete",
        arguments.clone(),
        &shop(MODERN).0.call("delete", arguments.clone()),
    ));
    for call in refused {
        assert_eq!(wire.request("tools/call", call)["error"]["code"], -32602);
    }
    let reordered = retry("delete", json!({"folder": {"b": ["x"], "a": 1}}), &round);
    assert_eq!(text(&wire.result("tools/call", reordered)), "true");
}

#[test]
fn expired_state_is_refused() {
    let server = server![]
        .with(Shop::default())
        .limits(|limits| limits.answer_time = Duration::from_millis(500));
    let mut wire = Wire::serve(server).open_with(MODERN, every_capability());
    let round = wire.call("delete", json!({}));
    std::thread::sleep(Duration::from_millis(520));
    let error = wire.request("tools/call", retry("delete", json!({}), &round))["error"].take();
    assert!(error["code"] == -32602 && error["message"].as_str().unwrap().contains("expired"));
}
