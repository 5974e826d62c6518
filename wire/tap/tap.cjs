// The tap for Node 18 and later. It runs inside the agent, copies the bytes of model calls, and judges nothing.
// It uses only Node's own modules, and never lets an error of its own reach the agent.
// wire/recorder/frames.py describes what is sent.
'use strict';

const PATH_ENDS = ['/messages', '/completions', '/responses', '/interactions', '/api/chat', '/api/generate',
  ':generateContent', ':streamGenerateContent', ':rawPredict', ':streamRawPredict'];
const ID_HEADERS = ['x-claude-code-session-id', 'session_id', 'session-id', 'x-claude-code-agent-id', 'x-openai-subagent'];
const HISTORY_FIELDS = ['"messages"', '"contents"', '"input"', '"prompt"'];
const MOST_WAITING_BYTES = 16 << 20;
const GIVE_UP_MS = 2000; // a write that waits keeps Node from exiting
const ERROR_BODY_BYTES = 64 << 10;
const STARTED = Symbol.for('turnwatch.tap');

let address;
const behind = new Set();

function quietly(work) {
  try {
    return work();
  } catch (error) {
    return undefined;
  }
}

// One call, sent over a connection of its own, without ever waiting for the recorder.
class Call {
  constructor() {
    this.isOpen = true;
    this.early = []; // frames from before the request's body was known
  }

  connect() {
    this.socket = require('net').connect(address);
    this.socket.on('error', () => this.giveUp()).unref();
  }

  begin(path, body, headerOf) {
    const namesModel = body.includes('"model"') || body.includes('"messages"') || /\/(models|deployments)\//.test(path);
    if (!namesModel || !HISTORY_FIELDS.some((field) => body.includes(field))) return this.giveUp();
    const ids = ID_HEADERS.filter(headerOf).map((name) => `${name}=${headerOf(name)}`);
    const early = this.early;
    this.connect();
    this.write(frame('Q', [process.pid, path, ...ids].join('\n'), this.startedAt));
    this.write(frame('B', body, this.startedAt));
    early.forEach((one) => this.write(one));
    if (!this.isOpen) this.socket.end();
    return this;
  }

  send(kind, payload) {
    if (!this.isOpen) return;
    quietly(() => (this.socket ? this.write(frame(kind, payload)) : this.early.push(frame(kind, payload))));
  }

  write(bytes) {
    if (this.socket.destroyed) return;
    this.socket.write(bytes);
    if (!this.socket.writableLength || behind.has(this)) {
      let waiting = 0;
      for (const call of behind) waiting += call.socket.writableLength;
      if (waiting > MOST_WAITING_BYTES) this.giveUp();
      return;
    }
    behind.add(this);
    // After an immediate, so that an agent which has blocked its own loop is not taken for a frozen recorder.
    const timer = setTimeout(() => setImmediate(() => behind.has(this) && this.giveUp()), GIVE_UP_MS).unref();
    this.socket.write('', (error) => {
      clearTimeout(timer);
      behind.delete(this);
      // A broken socket keeps its length and answers at once, so asking again would starve the agent's loop.
      if (!error && this.socket.writableLength) this.write('');
    });
  }

  status(code, encoding) {
    this.send('S', `${code}\n${encoding || ''}\n`);
  }

  fail(error) {
    const name = quietly(() => (error.cause && error.cause.code) || error.code || error.name);
    this.end(error && error.name === 'AbortError' ? 'left' : `error ${typeof name === 'string' ? name : 'Error'}`);
  }

  end(how) {
    if (!this.isOpen) return;
    this.send('E', how);
    this.isOpen = false;
    if (this.socket) this.socket.end();
  }

  giveUp() {
    this.isOpen = false;
    behind.delete(this);
    if (this.socket) this.socket.destroy();
  }
}

function frame(kind, payload, time = Date.now()) {
  const data = typeof payload === 'string' ? Buffer.from(payload) : payload;
  const head = Buffer.allocUnsafe(13);
  head.write(kind, 0);
  head.writeDoubleLE(time / 1000, 1);
  head.writeUInt32LE(data.byteLength, 9);
  return Buffer.concat([head, data]);
}

function modelPath(method, target) {
  const path = String(target).split('?')[0].replace(/\/+$/, '').replace(/%3A/gi, ':');
  return String(method).toUpperCase() === 'POST' && PATH_ENDS.some((end) => path.endsWith(end)) ? path : null;
}

function bytesOf(body, encoding) {
  if (typeof body === 'string') return Buffer.from(body, typeof encoding === 'string' ? encoding : 'utf8');
  if (ArrayBuffer.isView(body)) return Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  return body instanceof ArrayBuffer ? Buffer.from(body) : null;
}

function callOfFetch(input, init) {
  const request = typeof input.clone === 'function' ? input : {};
  const path = modelPath(init.method || request.method, request.url || input);
  if (!path) return undefined;
  const call = new Call();
  const headerOf = (name) => {
    const given = init.headers || request.headers || {};
    if (typeof given.get === 'function') return given.get(name);
    const pair = (Array.isArray(given) ? given : Object.entries(given)).find(([key]) => key.toLowerCase() === name);
    return pair && pair[1];
  };
  call.startedAt = Date.now();
  if (init.body != null) return call.begin(path, bytesOf(init.body), headerOf);
  request.clone().arrayBuffer().then((body) => call.begin(path, Buffer.from(body), headerOf)).catch(() => call.giveUp());
  return call;
}

// The agent pulls the copy, which pulls the reply. So it sets the pace, and its cancel reaches the provider.
function tappedBody(call, response) {
  let reader;
  return new ReadableStream({
    type: 'bytes',
    async pull(controller) {
      reader = reader || response.body.getReader();
      try {
        let next;
        do next = await reader.read(); while (!next.done && !next.value.byteLength);
        if (next.done) {
          call.end('done');
          controller.close();
          if (controller.byobRequest) controller.byobRequest.respond(0);
        } else {
          call.send('D', next.value);
          controller.enqueue(new Uint8Array(next.value));
        }
      } catch (error) {
        call.fail(error);
        throw error;
      }
    },
    cancel(reason) {
      call.end('left');
      return (reader || response.body).cancel(reason);
    },
  }, { highWaterMark: response.status >= 400 ? ERROR_BODY_BYTES : 0 });
}

function likeOriginal(copy, original) {
  const kept = (name) => ({ value: original[name], configurable: true });
  const clone = () => likeOriginal(Object.getPrototypeOf(copy).clone.call(copy), original);
  return Object.defineProperties(copy, {
    url: kept('url'), redirected: kept('redirected'), type: kept('type'), headers: kept('headers'),
    statusText: kept('statusText'), clone: { value: clone, configurable: true, writable: true },
  });
}

function tapFetch() {
  const fetchOfNode = globalThis.fetch;
  const unread = new FinalizationRegistry((call) => call.end('left'));
  globalThis.fetch = function fetch(input, init = undefined) {
    const call = quietly(() => callOfFetch(input, init || {}));
    const pending = fetchOfNode.apply(this, arguments);
    if (!call) return pending;
    return pending.then((response) => {
      call.status(response.status);
      const copy = response.body && quietly(() => {
        const body = tappedBody(call, response);
        unread.register(body, call);
        return likeOriginal(new Response(body, { status: response.status, headers: response.headers }), response);
      });
      if (!copy) call.end('done');
      return copy || response;
    }, (error) => {
      call.fail(error);
      throw error;
    });
  };
}

// It adds no listener, because one for "error" or "response" would change what Node does.
function seeEvents(emitter, see) {
  const emit = emitter.emit;
  Object.defineProperty(emitter, 'emit', { configurable: true, writable: true, value(name, value) {
    quietly(() => see(name, value));
    return emit.apply(this, arguments);
  } });
}

function followReply(call, request) {
  let hasLeft = false;
  let hasTimedOut = false;
  const destroy = request.destroy;
  Object.defineProperty(request, 'destroy', { configurable: true, writable: true, value(error) {
    hasLeft = hasLeft || (!error && !hasTimedOut);
    return destroy.apply(this, arguments);
  } });
  const fail = (error) => (hasLeft ? call.end('left') : call.fail(error));
  seeEvents(request, (name, value) => {
    if (name === 'timeout') hasTimedOut = true;
    if (name === 'error') fail(value);
    if (name === 'close' && !request.res) fail();
    if (name !== 'response') return;
    call.status(value.statusCode, value.headers['content-encoding']);
    const push = value.push;
    Object.defineProperty(value, 'push', { configurable: true, writable: true, value(chunk) {
      if (chunk === null) call.end('done');
      else call.send('D', chunk);
      return push.apply(this, arguments);
    } });
    seeEvents(value, (event) => {
      if (event !== 'aborted' && event !== 'close') return;
      // The socket has gone first only if it was the provider that ended it.
      hasLeft = hasLeft || !(hasTimedOut || request.socket.destroyed);
      fail(new Error());
    });
  });
}

function tapHttp() {
  const { ClientRequest, OutgoingMessage } = require('http');
  const bodies = new WeakMap();
  const see = (request, isEnd, chunk, encoding) => {
    const path = !request.writableEnded && modelPath(request.method, request.path);
    if (!path) return;
    const bytes = bytesOf(chunk, encoding);
    bodies.set(request, [...(bodies.get(request) || []), ...(bytes ? [Buffer.from(bytes)] : [])]);
    if (!isEnd) return;
    const call = new Call().begin(path, Buffer.concat(bodies.get(request)), (name) => request.getHeader(name));
    bodies.delete(request);
    if (call) followReply(call, request);
  };
  for (const name of ['write', 'end']) {
    Object.defineProperty(ClientRequest.prototype, name, { configurable: true, writable: true, value(chunk, encoding) {
      quietly(() => see(this, name === 'end', chunk, encoding));
      return OutgoingMessage.prototype[name].apply(this, arguments);
    } });
  }
}

// A worker of PM2's cluster mode has no launcher before it, so it starts its own recorder.
function attach() {
  const [program, ...args] = JSON.parse(require('fs').readFileSync(`${__dirname}/attach.json`, 'utf8'));
  const options = { encoding: 'utf8', timeout: 5000, stdio: ['ignore', 'pipe', 'ignore'] };
  return require('child_process').execFileSync(program, [...args, String(process.pid)], options).trim();
}

function start() {
  const [, app, socket] = /^([^:]*):(.+)$/.exec(process.env.TURNWATCH_TAP || '') || [];
  const isWorker = Boolean(process.env.pm2_env) && process.execArgv.some((word) => word.endsWith(__filename));
  // An app that the agent starts through PM2 inherits the variable, and is another agent.
  if (socket && app === (process.env.pm_id || '')) address = socket;
  else if (isWorker && require('worker_threads').isMainThread) address = attach();
  if (!address || globalThis[STARTED]) return;
  Object.defineProperty(globalThis, STARTED, { value: true });
  const hello = new Call();
  hello.connect();
  hello.write(frame('H', String(process.pid)));
  hello.socket.end();
  tapHttp();
  if (typeof globalThis.fetch === 'function') tapFetch();
}

quietly(start);
