# Both images are of one Debian release, so that the binary finds the C library it was built for.
FROM docker.io/library/rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/greeter /greeter
# The MCP registry lists an image only if it has this label.
LABEL io.modelcontextprotocol.server.name="io.github.example/greeter"
ENTRYPOINT ["/greeter"]
