//! The tools, resources and prompts that the official conformance suite calls by name.
//!
//! `tests/interop/conformance.sh` runs the suite against it. By hand:
//! `cargo build --workspace --example conformance`, and start that with `--http 3000`.

use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::serde_json::{Value, json};
use mcp_runtime::{Capability, Level, Prompt, Tool};

fn main() -> ExitCode {
    let content = group![
        test_simple_text,
        test_image_content,
        test_audio_content,
        test_embedded_resource,
        test_multiple_content_types,
        test_error_handling,
        json_schema_2020_12_tool,
        test_mirrored_header,
    ];
    let notifications = group![
        test_tool_with_progress,
        test_tool_with_logging,
        test_logging_tool,
        test_trigger_tool_change,
        test_trigger_prompt_change,
    ];
    let questions = group![
        test_sampling,
        test_missing_capability,
        test_elicitation,
        test_streaming_elicitation,
        test_elicitation_sep1034_defaults,
        test_elicitation_sep1330_enums,
        test_input_required_result_elicitation,
        test_input_required_result_sampling,
        test_input_required_result_list_roots,
        test_input_required_result_request_state,
        test_input_required_result_tampered_state,
        test_input_required_result_multiple_inputs,
        test_input_required_result_multi_round,
        test_input_required_result_capabilities,
    ];
    let resources = group![static_text, static_binary, watched_resource, template_data];
    let prompts = group![
        test_simple_prompt,
        test_prompt_with_arguments,
        test_prompt_with_embedded_resource,
        test_prompt_with_image,
        test_input_required_result_prompt,
    ];
    let tasks = group![
        greet,
        slow_compute,
        failing_job,
        protocol_error_job,
        confirm_delete,
        multi_input,
        test_tool_with_task
    ];
    server![]
        .with(content)
        .with(notifications)
        .with(questions)
        .with(tasks)
        .with(resources)
        .with(prompts)
        .run()
}

// Content

/// One red pixel.
const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90w\
    S\xde\0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB\x60\
    \x82";
/// Two samples of silence.
const WAV: &[u8] = b"RIFF\x26\0\0\0WAVEfmt\x20\x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\
    \0\x08\0data\x02\0\0\0\x80\x80";

/// Return a line of text.
#[tool(read_only)]
fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Return an image.
#[tool(read_only)]
fn test_image_content() -> Content {
    Content::image(PNG, "image/png")
}

/// Return a sound.
#[tool(read_only)]
fn test_audio_content() -> Content {
    Content::audio(WAV, "audio/wav")
}

/// Return an embedded resource.
#[tool(read_only)]
fn test_embedded_resource() -> Content {
    Contents::text("test://embedded-resource", "This is an embedded resource content.").into()
}

/// Return text, an image and a resource together.
#[tool(read_only)]
fn test_multiple_content_types() -> Vec<Content> {
    let data = Contents::text("test://mixed-content-resource", r#"{"test":"data","value":123}"#);
    let data = data.mime_type("application/json");
    vec!["Multiple content types test:".into(), test_image_content(), data.into()]
}

/// Fail, always.
#[tool(read_only)]
fn test_error_handling() -> Result<()> {
    Err("This tool intentionally returns an error for testing".into())
}

/// Accept a contact that fits a schema with references, composition and a condition.
#[tool(read_only, input_schema = contact_schema())]
fn json_schema_2020_12_tool(name: Option<String>) -> String {
    format!("Accepted {}.", name.as_deref().unwrap_or("a contact with no name"))
}

fn contact_schema() -> Value {
    let text = json!({"type": "string"});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": {"street": text, "city": text},
            },
        },
        "properties": {
            "name": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": text,
            "email": text,
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    })
}

/// Repeat a region that also travels in an HTTP header.
#[tool(read_only)]
fn test_mirrored_header(
    /// Any text.
    #[arg(header = "Region")]
    region: String,
) -> String {
    region
}

// Notifications

async fn pause() {
    mcp_runtime::tokio::time::sleep(Duration::from_millis(50)).await;
}

/// Report progress three times.
#[tool(read_only)]
async fn test_tool_with_progress(ctx: &Context) -> &'static str {
    for done in [0, 50, 100] {
        ctx.progress(done, 100);
        pause().await;
    }
    "Done."
}

/// Send three log messages.
#[tool(read_only)]
async fn test_tool_with_logging(ctx: &Context) -> &'static str {
    for message in ["Tool execution started", "Tool processing data", "Tool execution completed"] {
        ctx.log(Level::Info, message);
        pause().await;
    }
    "Done."
}

/// Send one log message.
#[tool(read_only)]
fn test_logging_tool(ctx: &Context) -> &'static str {
    ctx.log(Level::Error, "Only a client that asked for log messages gets this.");
    "Done."
}

/// Add the tool `extra`, or remove it if it is there.
#[tool]
fn test_trigger_tool_change(ctx: &Context) -> Result<()> {
    if !ctx.server().remove_tool("extra") {
        ctx.server().add(Tool::blocking("extra", |_, _| Ok("Here.")).description("Say so."))?;
    }
    Ok(())
}

/// Add the prompt `extra`, or remove it if it is there.
#[tool]
fn test_trigger_prompt_change(ctx: &Context) -> Result<()> {
    if !ctx.server().remove_prompt("extra") {
        ctx.server().add(Prompt::blocking("extra", |_, _| Ok("Here.")).description("Say so."))?;
    }
    Ok(())
}

// Questions

/// Pass a prompt to the client's model.
#[tool(read_only)]
async fn test_sampling(
    /// What to ask the model.
    prompt: String,
    ctx: &Context,
) -> Result<String> {
    Ok(format!("LLM response: {}", ctx.sample(prompt, 100).await?))
}

/// Ask the client's model, whether or not the client has one.
#[tool(read_only)]
async fn test_missing_capability(ctx: &Context) -> Result<String> {
    ctx.sample("Say hello.", 10).await
}

#[data]
struct Account {
    /// The user's name.
    username: String,
    /// The user's email address.
    email: String,
}

/// Ask the user for their account.
#[tool(read_only)]
async fn test_elicitation(
    /// What to show the user.
    message: String,
    ctx: &Context,
) -> Result<String> {
    Ok(match ctx.ask(message).await? {
        Answer::Accepted(Account { username, email }) => {
            format!("User response: {username} <{email}>")
        }
        Answer::Declined | Answer::Dismissed => "User response: none".into(),
    })
}

/// Report progress, and then ask.
#[tool(read_only)]
async fn test_streaming_elicitation(ctx: &Context) -> Result<bool> {
    ctx.progress(1, 2);
    ctx.confirm("Go on?").await
}

/// Show a form whose fields all have defaults.
#[tool(read_only)]
async fn test_elicitation_sep1034_defaults(ctx: &Context) -> Result<String> {
    let fields = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    show_form(ctx, fields).await
}

/// Show a form with every kind of choice.
#[tool(read_only)]
async fn test_elicitation_sep1330_enums(ctx: &Context) -> Result<String> {
    let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = json!([
        {"const": "value1", "title": "First"},
        {"const": "value2", "title": "Second"},
        {"const": "value3", "title": "Third"},
    ]);
    let fields = json!({
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {
            "type": "string",
            "enum": ["opt1", "opt2", "opt3"],
            "enumNames": ["One", "Two", "Three"],
        },
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    show_form(ctx, fields).await
}

async fn show_form(ctx: &Context, fields: Value) -> Result<String> {
    let form = json!({"type": "object", "properties": fields});
    Ok(format!("Elicitation completed: {:?}", ctx.ask_with_schema("Fill this in.", form).await?))
}

/// Asks for one field of a JSON type, in a question named `key`.
async fn ask_for(ctx: &Context, key: &str, field: &str, kind: &str) -> Result<Value> {
    let form =
        json!({"type": "object", "properties": {field: {"type": kind}}, "required": [field]});
    let answer = ctx.ask_with_schema(format!("Please give `{field}`."), form).key(key).await?;
    Ok(answer.accepted().ok_or("The user gave no answer.")?[field].take())
}

/// Greet the user by the name that they give.
#[tool(read_only)]
async fn test_input_required_result_elicitation(ctx: &Context) -> Result<String> {
    let name = ask_for(ctx, "user_name", "name", "string").await?;
    Ok(format!("Hello, {}!", name.as_str().unwrap_or_default()))
}

/// Ask the client's model for the capital of France.
#[tool(read_only)]
async fn test_input_required_result_sampling(ctx: &Context) -> Result<String> {
    ctx.sample("What is the capital of France?", 100).key("capital_question").await
}

/// List the client's folders.
#[tool(read_only)]
async fn test_input_required_result_list_roots(ctx: &Context) -> Result<String> {
    let roots = ctx.roots().key("client_roots").await?;
    Ok(roots.into_iter().map(|root| root.uri).collect::<Vec<_>>().join("\n"))
}

/// Ask for a confirmation, whose answer counts only if the request's state came back with it.
#[tool(read_only)]
async fn test_input_required_result_request_state(ctx: &Context) -> Result<&'static str> {
    ctx.confirm("Go on?").key("confirm").await?;
    Ok("state-ok")
}

/// Ask a question, whose state a client may try to alter.
#[tool(read_only)]
async fn test_input_required_result_tampered_state(ctx: &Context) -> Result<bool> {
    ctx.confirm("Go on?").key("confirm").await
}

/// Ask the user, the model and the client at once.
#[tool(read_only)]
async fn test_input_required_result_multiple_inputs(ctx: &Context) -> Result<String> {
    let (name, greeting, roots) = tokio::try_join!(
        ask_for(ctx, "user_name", "name", "string"),
        ctx.sample("Generate a greeting", 50).key("greeting"),
        ctx.roots().key("client_roots"),
    )?;
    Ok(format!("{greeting} {name} has {} folders.", roots.len()))
}

/// Ask two questions, one after the other.
#[tool(read_only)]
async fn test_input_required_result_multi_round(ctx: &Context) -> Result<String> {
    let name = ask_for(ctx, "step1", "name", "string").await?;
    let color = ask_for(ctx, "step2", "color", "string").await?;
    Ok(format!("{name} likes {color}."))
}

/// Get a name from the user if the client has forms, and otherwise from its model.
#[tool(read_only)]
async fn test_input_required_result_capabilities(ctx: &Context) -> Result<String> {
    if ctx.client().supports(Capability::Forms) {
        test_input_required_result_elicitation(ctx).await
    } else {
        ctx.sample("Make up a name.", 20).await
    }
}

// Tasks

/// Greet somebody at once.
#[tool(read_only)]
fn greet(name: &str) -> String {
    format!("Hello, {name}!")
}

/// Wait, and then say so.
#[tool(read_only, task)]
async fn slow_compute(#[arg(default = 0)] seconds: u32, label: Option<String>) -> String {
    tokio::time::sleep(Duration::from_secs(seconds.into())).await;
    format!("Finished {} after {seconds} s.", label.as_deref().unwrap_or("the work"))
}

/// Report an error after a second.
#[tool(read_only, task_required)]
async fn failing_job() -> Result<()> {
    tokio::time::sleep(Duration::from_secs(1)).await;
    Err("The job failed, as it always does.".into())
}

/// Panic.
#[tool(read_only, task)]
fn protocol_error_job() {
    panic!("this job always panics");
}

/// Ask whether to delete a file, and delete nothing.
#[tool(read_only, task)]
async fn confirm_delete(ctx: &Context, filename: &str) -> Result<String> {
    Ok(format!("Confirmed: {}", ctx.confirm(format!("Delete {filename}?")).await?))
}

/// Ask two questions at once.
#[tool(read_only, task)]
async fn multi_input(ctx: &Context) -> Result<String> {
    let (name, sure) = tokio::join!(ask_for(ctx, "name", "name", "string"), ctx.confirm("Sure?"));
    Ok(format!("{} is sure: {}", name?, sure?))
}

/// Ask for a name, and then greet it in a task.
#[tool(read_only, task_required, task_deferred)]
async fn test_tool_with_task(ctx: &Context) -> Result<String> {
    let greeting = test_input_required_result_elicitation(ctx).await?;
    ctx.start_task().await;
    Ok(greeting)
}

// Resources

/// A line of text.
#[resource("test://static-text", mime_type = "text/plain")]
fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// An image.
#[resource("test://static-binary", mime_type = "image/png")]
fn static_binary() -> Vec<u8> {
    PNG.to_vec()
}

/// Text to subscribe to.
#[resource("test://watched-resource")]
fn watched_resource() -> &'static str {
    "Nothing has changed."
}

/// The data for an id.
#[resource("test://template/{id}/data", mime_type = "application/json")]
fn template_data(id: &str) -> String {
    json!({"id": id, "templateTest": true, "data": format!("Data for ID: {id}")}).to_string()
}

// Prompts

/// A prompt with no arguments.
#[prompt]
fn test_simple_prompt() -> &'static str {
    "This is a simple prompt for testing."
}

/// A prompt that repeats its two arguments.
#[prompt]
fn test_prompt_with_arguments(arg1: &str, arg2: &str) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

/// A prompt that embeds a resource.
#[prompt]
fn test_prompt_with_embedded_resource(#[arg(name = "resourceUri")] uri: &str) -> Vec<Content> {
    let resource = Contents::text(uri, "Embedded resource content for testing.");
    vec![resource.into(), "Please process the embedded resource above.".into()]
}

/// A prompt with an image.
#[prompt]
fn test_prompt_with_image() -> Vec<Content> {
    vec![test_image_content(), "Please analyze the image above.".into()]
}

/// A prompt that asks the user for its context.
#[prompt]
async fn test_input_required_result_prompt(ctx: &Context) -> Result<String> {
    Ok(format!("Work within {}.", ask_for(ctx, "user_context", "context", "string").await?))
}
