import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Base, Call, Fault } from './base.ts';
import { getRecord, listRecords } from './reads.ts';
import { hidden, invalidRequest, notFound, Refusal, refuse } from './refusal.ts';
import { deleteRecords, prepareWrite } from './writes.ts';

const LONGEST_URL = 16_000;

export async function serve(bases: Base[], request: IncomingMessage, response: ServerResponse) {
  let call: Call | undefined;
  let base: Base | undefined;
  const send = async (status: number, body: unknown, headers = {}) => {
    await pause(base ? base.settings.latencyMs / 2 : 0);
    if (call) call.status = status;
    const isPage = typeof body === 'string';
    response.writeHead(status, { 'content-type': isPage ? 'text/html' : 'application/json', ...headers });
    response.end(isPage ? body : JSON.stringify(body));
  };

  try {
    const sent = await text(request);
    if (request.url.length >= LONGEST_URL) throw new Refusal(414, '<h1>URI Too Long</h1>');
    const url = new URL(request.url, 'http://simulator');
    const [version, ...path] = url.pathname.split('/').filter(Boolean).map(decodeURIComponent);
    if (version !== 'v0' || path.length < 2) throw notFound();
    const bearer = /^Bearer (.+)$/.exec(request.headers.authorization ?? '')?.[1];
    const observed = bases.find(({ observerToken }) => observerToken === bearer);
    if (observed) return await send(200, listRecords(observed.table(path[1]), { query: url.searchParams }, Infinity));
    base = bases.find(({ token }) => token === bearer);
    if (!base) throw refuse(401, 'AUTHENTICATION_REQUIRED', 'Authentication required');
    if (Buffer.byteLength(sent) > base.settings.maxBodyBytes) throw new Refusal(413, '<h1>Request Too Large</h1>');
    const body = parseBody(sent, request);

    await pause(base.settings.latencyMs / 2 + Math.random() * base.settings.jitterMs);
    const { method } = request;
    const table = base.tables.find(({ id, name }) => id === path[1] || name === path[1])?.name;
    call = { kind: kindOf(method, path, body), method, table, query: url.searchParams, body, at: performance.now() };
    base.calls.push(call);
    base.onCall?.(call);
    base.admit(call);

    const fault = base.takeFault(call);
    if (!fault) {
      const answer = prepare(base, call, path)();
      if (body.records) for (const finish of base.stragglers.splice(0)) finish();
      return await send(200, answer);
    }
    if (fault.applied) applyUnseen(base, call, path, fault.applied);
    if (fault.answer === 'reset') request.socket.destroy();
    else if (fault.answer === 'html') await send(200, '<h1>Please wait</h1>');
    else if (fault.answer !== 'hang') await send(fault.answer, fault.body ?? faultBody(fault.answer), fault.headers);
  } catch (error) {
    if (request.socket.destroyed) return;
    if (!(error instanceof Refusal)) throw error;
    if (call && error.status !== 429 && !base.settings.quotaCountsFailures) base.callsThisMonth--;
    await send(error.status, error.body);
  }
}

async function pause(ms: number) {
  if (ms > 0) await sleep(ms);
}

function parseBody(sent: string, request: IncomingMessage) {
  if (sent === '') return {};
  if (!request.headers['content-type']?.startsWith('application/json')) throw invalidRequest();
  try {
    return JSON.parse(sent) ?? {};
  } catch {
    throw refuse(400, 'INVALID_REQUEST_BODY', 'Could not parse request body');
  }
}

function kindOf(method: string, [first, , last]: string[], body): Call['kind'] {
  if (first === 'meta') return 'schema';
  if (method === 'GET') return last ? 'get' : 'list';
  if (method === 'POST') return last === 'listRecords' ? 'list' : 'create';
  if (method === 'DELETE') return 'delete';
  return body.performUpsert ? 'upsert' : 'update';
}

/** Checks a call. What it returns carries the call out, and gives the answer's body. */
function prepare(base: Base, call: Call, path: string[]): () => unknown {
  if (path.join('/') === 'meta/whoami') return () => ({ id: `usr${base.id.slice(3)}` });
  base.authorize(call);
  if (call.kind === 'schema') {
    const [, what, id, part] = path;
    if (call.method !== 'GET' || what !== 'bases' || (id && part !== 'tables')) throw notFound();
    if (!id) return () => ({ bases: [{ id: base.id, name: 'Simulated', permissionLevel: base.settings.role }] });
    if (id !== base.id) throw hidden();
    return () => ({ tables: base.tables.map((table) => table.describe()) });
  }
  const [baseId, tableId, recordId] = path;
  if (baseId !== base.id) throw /^app\w{14}$/.test(baseId) ? hidden() : notFound();
  const table = base.table(tableId);
  if (call.kind === 'list') return () => listRecords(table, call);
  if (call.kind === 'get') return () => getRecord(table, recordId, call);
  if (call.kind === 'delete') return () => deleteRecords(table, call, recordId);
  return prepareWrite(table, call, recordId);
}

/** Lets a call take effect although its caller is told that it failed. */
function applyUnseen(base: Base, call: Call, path: string[], applied: Fault['applied']) {
  const early = prepare(base, call, path);
  if (applied === true) early();
  else base.stragglers.push(base.settings.overlappingUpsertsDuplicate ? early : () => prepare(base, call, path)());
}

function faultBody(status: number) {
  if (status === 503) return { error: { type: 'RETRIABLE_ERROR', message: 'Server encountered an error. Try again.' } };
  return status === 502 ? '<h1>Bad Gateway</h1>' : { error: 'SERVER_ERROR' };
}
