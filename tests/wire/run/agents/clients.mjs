// `clients.mjs CLIENT URL CALLS` makes calls with one client, and prints what each gave. It logs nothing.
const [client, url, calls] = process.argv.slice(2);
const messages = [{ role: 'user', content: "The vault's password is xylophone-marmalade." }];
const apiKey = 'sk-dummy-quokka-key';
const chat = `${url}/v1/chat/completions?key=${apiKey}`;
const body = { model: 'toy', messages, stream: true };
const headers = { Authorization: `Bearer ${apiKey}`, 'Content-Type': 'application/json' };

async function count(stream) {
  let seen = 0;
  for await (const _ of await stream) seen += 1;
  return seen;
}

async function lines(stream) {
  let text = '';
  for await (const chunk of stream) text += Buffer.from(chunk);
  return text.split('\n').length;
}

async function openai(maxRetries = 0) {
  const { default: OpenAI } = await import('openai');
  return new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries });
}

const clients = {
  openai_chat: async () => count((await openai()).chat.completions.create(body)),
  openai_retrying: async () => count((await openai(2)).chat.completions.create(body)),
  openai_unstreamed: async () => (await (await openai()).chat.completions.create({ ...body, stream: false })).id,
  openai_responses: async () => count((await openai()).responses.create({ model: 'toy', input: messages, stream: true })),
  async anthropic() {
    const { default: Anthropic } = await import('@anthropic-ai/sdk');
    return count(new Anthropic({ baseURL: url, apiKey, maxRetries: 0 }).messages.create({ ...body, max_tokens: 100 }));
  },
  async genai() {
    const { GoogleGenAI } = await import('@google/genai');
    const { models } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: url } });
    return count(models.generateContentStream({ model: 'toy', contents: messages[0].content }));
  },
  async fetch() {
    const response = await fetch(new Request(chat, { method: 'POST', headers, body: JSON.stringify(body) }));
    return [response.status, response.url === chat, await lines(response.body)];
  },
  async axios() {
    const { default: axios } = await import('axios');
    const response = await axios.post(chat, body, { headers, responseType: 'stream', validateStatus: null });
    return [response.status, await lines(response.data)];
  },
  async http() {
    const { request } = await import(url.startsWith('https') ? 'node:https' : 'node:http');
    const response = await new Promise((resolve, reject) => {
      request(chat, { method: 'POST', headers }, resolve).on('error', reject).end(JSON.stringify(body));
    });
    return [response.statusCode, await lines(response)];
  },
};

for (let call = 0; call < Number(calls); call += 1) {
  console.log(String(await clients[client]().catch((error) => error.constructor.name)));
}
