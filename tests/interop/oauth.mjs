// The official TypeScript clients sign in to the `hosted` example, through `oidc-provider` on loopback.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import os from "node:os";
import { test } from "node:test";
import { promisify } from "node:util";

import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Http1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { SignJWT, UnsecuredJWT, exportJWK, exportSPKI, generateKeyPair } from "jose";
import Provider from "oidc-provider";

import { ERAS, client, example, serveHttp, text } from "./support.mjs";

const keys = await generateKeyPair("RS256", { extractable: true });
const BOARD = { client_id: "board", client_secret: "a secret: 100% +unguessable" };
const now = () => Math.floor(Date.now() / 1000);
const sign = (claims, alg = "RS256", key = keys.privateKey) =>
  new SignJWT(claims).setProtectedHeader({ alg, kid: "one", typ: "at+jwt" }).sign(key);

/** Serves `handler` on loopback until the test `t` ends, with `tls` if given, and gives the origin. */
async function listen(t, handler, tls) {
  const server = (tls ? https.createServer(tls, handler) : http.createServer(handler)).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
}

/** An authorization server whose access tokens are in `format`. Its own pages sign anybody in. */
async function startIssuer(t, { format = "jwt", tls } = {}) {
  const issuer = await listen(t, (request, response) => answer(request, response), tls);
  // It warns that its in-memory store and sign-in pages are not for production.
  t.mock.method(console, "warn", () => {});
  const provider = new Provider(issuer, {
    jwks: { keys: [{ ...(await exportJWK(keys.privateKey)), kid: "one", use: "sig" }] },
    clients: [{ ...BOARD, redirect_uris: [], response_types: [], grant_types: [] }],
    // A client registers with its first scope, and could then ask for no other that is listed here.
    scopes: ["board:read"],
    features: {
      registration: { enabled: true },
      introspection: { enabled: true, allowedPolicy: (_, asker) => asker.clientId === BOARD.client_id },
      resourceIndicators: {
        // The audience is whatever the client learned from the server's metadata.
        getResourceServerInfo: (_, audience) => ({ audience, scope: "board:read board:write", accessTokenFormat: format }),
      },
    },
    issueRefreshToken: (_, asker) => asker.grantTypeAllowed("refresh_token"),
  });
  const answer = provider.callback();
  return issuer;
}

/** Signs in as `ann` and consents, as a browser would. Gives the query that the host is called back with. */
async function browse(page, redirectUrl) {
  const cookies = new Map();
  let [url, body] = [new URL(page), undefined];
  for (let step = 0; step < 20 && !url.href.startsWith(redirectUrl); step++) {
    assert.equal(url.origin, page.origin);
    const headers = { Cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", headers, body, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    const [html, location] = [await response.text(), response.headers.get("Location")];
    const prompt = html.match(/name="prompt" value="(\w+)"/)?.[1];
    assert.ok(location ?? prompt, html);
    url = new URL(location ?? url, url);
    body = location ? undefined : new URLSearchParams({ prompt, login: "ann", password: "any" });
  }
  assert.ok(url.searchParams.has("code"), url.href);
  return url.searchParams;
}

/** The example behind a proxy, so that its public URL is known before it starts. */
async function deploy(t, format = "jwt") {
  const issuer = await startIssuer(t, { format });
  const proxy = await listen(t, (request, response) => {
    const { method, headers, url: path } = request;
    const onward = http.request(backend, { method, headers, path }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(onward).on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
  });
  const url = `${proxy}/mcp`;
  const credentials = { OAUTH_CLIENT_ID: BOARD.client_id, OAUTH_CLIENT_SECRET: BOARD.client_secret };
  const env = { OAUTH_ISSUER: issuer, OAUTH_SCOPE: "board:read", PUBLIC_URL: url, ...(format === "opaque" && credentials) };
  const backend = await serveHttp(t, example("hosted"), [], env);
  return { issuer, url, env };
}

/** What a host keeps for OAuth. `visits` are the pages that it has sent its user to. */
function host(grant_types = ["authorization_code"]) {
  const kept = {};
  const redirectUrl = "http://127.0.0.1/callback";
  return {
    visits: [],
    redirectUrl,
    clientMetadata: { client_name: "interop", redirect_uris: [redirectUrl], grant_types, token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (value) => void (kept.client = value),
    tokens: () => kept.tokens,
    saveTokens: (value) => void (kept.tokens = value),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (value) => void (kept.verifier = value),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (value) => void (kept.discovery = value),
    redirectToAuthorization(page) {
      this.visits.push(page);
    },
  };
}

const clients = [
  ...ERAS.map((era) => [`the 2.x client in ${era}`, () => client(era), StreamableHTTPClientTransport]),
  ["the 1.x client", () => new Client1({ name: "interop", version: "1.0.0" }), Http1],
];

for (const format of ["jwt", "opaque"]) {
  for (const [name, newClient, Transport] of clients) {
    test(`${name} discovers the issuer, signs in and steps up for a scoped tool, with ${format} tokens`, async (t) => {
      const { url } = await deploy(t, format);
      const authProvider = host();
      const open = () => new Transport(new URL(url), { authProvider });
      const consent = async (transport) => {
        const query = await browse(authProvider.visits.at(-1), authProvider.redirectUrl);
        await transport.finishAuth(query.get("code"), query.get("iss"));
      };

      const first = open();
      await assert.rejects(newClient().connect(first), /Unauthorized/);
      await consent(first);
      assert.equal(authProvider.tokens().access_token.split(".").length, format === "jwt" ? 3 : 1);

      const [board, transport] = [newClient(), open()];
      t.after(() => board.close());
      await board.connect(transport);
      const names = (await board.listTools()).tools.map((tool) => tool.name);
      assert.ok(names.includes("post") && !names.includes("clear"), `${names}`);

      const post = () => board.callTool({ name: "post", arguments: { text: "Lunch is at noon." } });
      await assert.rejects(post(), /Unauthorized/);
      await consent(transport);
      assert.equal(text(await post()), "Posted as ann.");
      assert.match(text(await board.callTool({ name: "read", arguments: {} })), /Lunch is at noon/);

      const asked = authProvider.visits.map(({ searchParams }) => [searchParams.get("resource"), searchParams.get("scope")]);
      assert.deepEqual(asked, [
        [url, "board:read"],
        [url, "board:read board:write"],
      ]);
    });
  }

  test(`a real ${format} token passes check-auth and is good at its own server only, unlike its refresh token`, async (t) => {
    const { url, env } = await deploy(t, format);
    const authProvider = host(["authorization_code", "refresh_token"]);
    const transport = new StreamableHTTPClientTransport(new URL(url), { authProvider });
    await assert.rejects(client(ERAS[0]).connect(transport), /Unauthorized/);
    await transport.finishAuth(await browse(authProvider.visits[0], authProvider.redirectUrl));
    const { access_token, refresh_token } = authProvider.tokens();
    assert.ok(refresh_token);
    assert.equal(await ping(url, access_token), 200);
    assert.equal(await ping(url, refresh_token), 401);
    const neighbour = await serveHttp(t, example("hosted"), [], { ...env, PUBLIC_URL: `${url}/other` });
    assert.equal(await ping(neighbour, access_token), 401);

    const checking = promisify(execFile)(example("hosted"), ["check-auth"], { env: { ...process.env, ...env } });
    checking.child.stdin.end(access_token);
    assert.match((await checking).stdout, /It is accepted.\s+0 errors, 0 warnings/);
  });
}

/** The HTTP status of a request with this token. */
async function ping(url, token) {
  const headers = { Authorization: `Bearer ${await token}`, "Content-Type": "application/json" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
  return (await fetch(url, { method: "POST", headers, body })).status;
}

for (const maxVersion of ["TLSv1.2", "TLSv1.3"]) {
  test(`keys are read over ${maxVersion}, from an issuer whose certificate is trusted`, async (t) => {
    const cwd = fs.mkdtempSync(`${os.tmpdir()}/issuer-`);
    t.after(() => fs.rmSync(cwd, { recursive: true }));
    const request = `req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=issuer
      -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE`;
    execFileSync("openssl", request.split(/\s+/), { cwd, stdio: "ignore" });
    const [key, cert] = ["key", "cert"].map((name) => fs.readFileSync(`${cwd}/${name}`));
    const env = { OAUTH_ISSUER: await startIssuer(t, { tls: { key, cert, maxVersion } }), PUBLIC_URL: "http://127.0.0.1/mcp" };
    const token = sign({ iss: env.OAUTH_ISSUER, aud: env.PUBLIC_URL, sub: "ann", exp: now() + 600 });
    assert.equal(await ping(await serveHttp(t, example("hosted"), [], { ...env, SSL_CERT_FILE: `${cwd}/cert` }), token), 200);
    assert.equal(await ping(await serveHttp(t, example("hosted"), [], env), token), 503);
  });
}

test("tokens from another library are accepted only when all is right", async (t) => {
  const { issuer, url } = await deploy(t);
  const claims = { iss: issuer, aud: url, sub: "ann", scope: "board:read", exp: now() + 600 };
  const status = (token) => ping(url, token);
  assert.equal(await status(sign(claims)), 200);
  const bad = {
    expired: sign({ ...claims, exp: now() - 5 }),
    "wrong audience": sign({ ...claims, aud: `${url}/other` }),
    "wrong issuer": sign({ ...claims, iss: `${issuer}/other` }),
    unsigned: new UnsecuredJWT(claims).encode(),
    "wrong algorithm": sign(claims, "HS256", Buffer.from(await exportSPKI(keys.publicKey))),
    "wrong key": sign(claims, "RS256", (await generateKeyPair("RS256")).privateKey),
  };
  for (const [fault, token] of Object.entries(bad)) {
    assert.equal(await status(token), 401, fault);
  }
});
