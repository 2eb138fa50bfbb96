//! Makes the Rust code in the README and the book into tests.

#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme: "../README.md",
    llms: "../llms.txt",
    adr: "src/adr.md",
    apps: "src/apps.md",
    architecture: "src/architecture.md",
    arguments: "src/arguments.md",
    asking: "src/asking.md",
    attributes: "src/attributes.md",
    authentication: "src/authentication.md",
    choosing_tools: "src/choosing-tools.md",
    command_line: "src/command-line.md",
    dev: "src/dev.md",
    errors: "src/errors.md",
    examples: "src/examples.md",
    extensions: "src/extensions.md",
    hosts: "src/hosts.md",
    http: "src/http.md",
    introduction: "src/introduction.md",
    limits: "src/limits.md",
    middleware: "src/middleware.md",
    migrating: "src/migrating.md",
    paging: "src/paging.md",
    prompts: "src/prompts.md",
    recipe_each_user: "src/recipes/each-user.md",
    recipe_subcommand: "src/recipes/subcommand.md",
    replicas: "src/replicas.md",
    resources: "src/resources.md",
    schemas: "src/schemas.md",
    speed: "src/speed.md",
    state: "src/state.md",
    stdio: "src/stdio.md",
    tasks: "src/tasks.md",
    telemetry: "src/telemetry.md",
    testing: "src/testing.md",
    tools: "src/tools.md",
    troubleshooting: "src/troubleshooting.md",
    weather: "src/weather.md",
}
