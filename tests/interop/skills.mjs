// The official TypeScript client of the Skills extension. It holds each reply to the extension's
// schemas, each file to its digest, and each SKILL.md to the frontmatter in its entry.

import assert from "node:assert/strict";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";

import { ERAS, client, connect, example } from "./support.mjs";

/** The embedded skills as Windows might save them, with a picture added. */
function savedOnWindows(t) {
  const folder = mkdtempSync(path.join(tmpdir(), "skills-"));
  t.after(() => rmSync(folder, { recursive: true }));
  cpSync(path.join(import.meta.dirname, "../extensions/skills"), folder, { recursive: true });
  const file = path.join(folder, "release/SKILL.md");
  writeFileSync(file, `\uFEFF${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`);
  writeFileSync(path.join(folder, "release/Büro #1 (100%).png"), Buffer.from([0x89, 0, 0xff]));
  return folder;
}

async function tour(connected, expectedFiles) {
  const skills = new SkillsClient(connected);
  const listed = (await skills.list()).skills;
  assert.deepEqual(listed.map((skill) => skill.frontmatter.name), ["release", "review"]);
  const reads = listed.flatMap((skill) => skill.resources.map(({ uri }) => skills.read(skill, uri)));
  assert.equal((await Promise.all(reads)).filter((file) => file.verified).length, expectedFiles);
  assert.deepEqual((await skills.get(listed[1].uri)).skill, listed[1]);
  assert.match((await skills.read(listed[0])).body, /Fill in/);
  const { resources } = await skills.readDirectory("skill://release/templates");
  assert.deepEqual(resources.map((child) => child.mimeType), ["text/markdown", "inode/directory"]);
  await assert.rejects(skills.get("skill://none/SKILL.md"), { code: -32602 });
}

for (const transport of ["stdio", "http"]) {
  for (const era of ERAS) {
    test(`embedded skills, ${era}, ${transport}`, async (t) =>
      tour(await connect(t, client(era), transport, example("skills-fixture")), 4));

    test(`skills on disk, ${era}, ${transport}`, async (t) => {
      const command = [`SKILLS=${savedOnWindows(t)}`, example("skills-fixture")];
      await tour(await connect(t, client(era), transport, "env", command), 5);
    });
  }
}
