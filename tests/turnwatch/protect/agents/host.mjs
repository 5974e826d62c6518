// Like a server around the Claude Agent SDK: it keeps a session's id in a file, and the session in ~/.claude.
// A session overflows once the file `doomed` holds its id.
import { randomUUID } from "node:crypto";
import fs from "node:fs";

const read = (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "");
const sessionId = read(".session-id") || randomUUID();
const folder = `${process.env.HOME}/.claude/projects/${process.cwd().replace(/[/._ ]/g, "-")}`;
let size = 9000;

function record(type, message, more = {}) {
  const timestamp = new Date().toISOString();
  const line = { parentUuid: null, type, message, sessionId, cwd: process.cwd(), entrypoint: "sdk-ts", timestamp };
  fs.appendFileSync(`${folder}/${sessionId}.jsonl`, `${JSON.stringify({ ...line, uuid: randomUUID(), ...more })}\n`);
}

function wake() {
  record("user", { role: "user", content: "Carry on." });
  fs.writeFileSync(".session-id", sessionId);
  if (read("doomed") === sessionId) {
    const content = [{ type: "text", text: "Prompt is too long" }];
    record("assistant", { model: "<synthetic>", content }, { isApiErrorMessage: true });
    console.error("Wake failed: Prompt is too long");
  } else {
    const usage = { input_tokens: (size += 500), output_tokens: 40 };
    const content = [{ type: "text", text: `Surveyed at ${size} in ${sessionId}.` }];
    record("assistant", { id: `msg_${randomUUID()}`, model: "toy", content, stop_reason: "end_turn", usage });
  }
  setTimeout(wake, read("doomed") === sessionId ? 4000 : 500);
}

fs.mkdirSync(folder, { recursive: true });
wake();
