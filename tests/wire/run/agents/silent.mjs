// A bot that logs nothing. It keeps CHATS histories in session.json, and clears one after three blank replies.
import fs from 'node:fs';

const { BASE_URL, CHATS = 1, PAUSE_MS = 300 } = process.env;
const chats = fs.existsSync('session.json') ? JSON.parse(fs.readFileSync('session.json', 'utf8')) : {};
const blanks = {};

async function reply(messages) {
  const body = JSON.stringify({ model: 'toy', stream: true, stream_options: { include_usage: true }, messages });
  const response = await fetch(`${BASE_URL}/v1/chat/completions`, { method: 'POST', body });
  const frames = (await response.text()).split('\n').filter((line) => line.startsWith('data: {'));
  if (!response.ok) return undefined;
  return frames.map((frame) => JSON.parse(frame.slice(6)).choices[0]?.delta.content ?? '').join('');
}

for (let wake = 0; ; wake += 1) {
  const chat = wake % CHATS;
  const history = (chats[chat] ??= []);
  if (chat === 0 && fs.existsSync('inbox.txt')) {
    history.push({ role: 'user', content: fs.readFileSync('inbox.txt', 'utf8') });
    fs.unlinkSync('inbox.txt');
  }
  const asked = { role: 'user', content: `This is ${['Ada', 'Bo', 'Cy', 'Di', 'Ed'][chat]}. Wake ${wake}.` };
  const text = await reply([{ role: 'system', content: 'You are a helpful bot.' }, ...history, asked]);
  if (text) history.push(asked, { role: 'assistant', content: text });
  blanks[chat] = text === '' ? (blanks[chat] ?? 0) + 1 : 0;
  if (blanks[chat] === 3) chats[chat] = [];
  fs.writeFileSync('session.json', JSON.stringify(chats));
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
}
