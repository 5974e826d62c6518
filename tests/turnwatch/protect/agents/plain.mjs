// Keeps its conversation in session.json, which overflows once it holds the word in the file `doomed`.
import { randomUUID } from "node:crypto";
import fs from "node:fs";

const read = (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "");
const messages = JSON.parse(read("session.json") || JSON.stringify([{ role: "user", content: randomUUID() }]));

function wake() {
  const isDoomed = read("doomed") === messages[0].content;
  if (isDoomed) {
    console.error("Wake failed: 400 prompt is too long: 204118 tokens > 200000 maximum");
  } else {
    messages.push({ role: "assistant", content: `Step ${messages.length}.` });
    fs.writeFileSync("session.json", JSON.stringify(messages));
    console.log(`model call finish_reason=stop prompt_tokens=${9000 + 500 * messages.length} output_tokens=40`);
  }
  setTimeout(wake, isDoomed ? 4000 : 500);
}

wake();
