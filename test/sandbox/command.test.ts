import { expect, it, onTestFinished, vi } from 'vitest';
import { startCli, tempDir } from '../support/cli.ts';
import { OBJECTS, connect } from './client.ts';

it('serves the account that its flags describe until it is interrupted', async () => {
  const flags = '--contacts 30 --count deals=2 --accounts 2 --tier free --set search_total_cap=7 --json'.split(' ');
  const { child, output, done } = startCli(tempDir(), ['sandbox', ...flags]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const { url, token, accounts } = await vi.waitFor(() => JSON.parse(output.stdout), 60_000);
  const headers = { authorization: `Bearer ${token}` };

  const deals = await fetch(`${url}${OBJECTS}/deals`, { headers });
  const search = await fetch(`${url}${OBJECTS}/contacts/search`, { method: 'POST', headers, body: '{}' });
  expect(deals.headers.get('x-hubspot-ratelimit-max')).toBe('100');
  expect([(await deals.json()).results.length, (await search.json()).total, accounts.length]).toEqual([2, 7, 2]);
  child.kill('SIGINT');
  expect((await done).code).toBe(0);
});

it('names a misspelt switch, and a port that is taken', async () => {
  const { sandbox } = await connect();
  const run = (...flags) => startCli(tempDir(), ['sandbox', ...flags]).done;
  const [misspelt, taken] = await Promise.all([
    run('--set', 'serch_lag_ms=5'),
    run('--port', new URL(sandbox.url).port),
  ]);
  expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "search_lag_ms"?') });
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringContaining('Choose another --port') });
});

it('can be driven over HTTP', async () => {
  const { sandbox, account, call } = await connect();
  const control = (path, body, options) => call(`/__sandbox/${path}`, body, options);
  const { body: id } = await control('account/create', ['deals', { amount: 12 }]);
  expect(account.get('deals', id).properties.amount).toBe('12');

  await control('faults', { fault: 503 });
  await control('switches', { burstLimit: 50 });
  await control('clock', { advanceMs: 86_400_000 });
  expect((await call(`${OBJECTS}/deals`)).status).toBe(503);
  expect([account.switches.burstLimit, sandbox.now() - Date.now() > 86_000_000]).toEqual([50, true]);
  expect((await control('counters')).body).toMatchObject({ total: 1, byStatus: { 503: 1 } });
  await control('counters', undefined, { method: 'DELETE' });
  expect(sandbox.requests.count()).toBe(0);
  expect((await control('accounts', { contacts: 1 })).body.token).toBe(sandbox.accounts[1].token);
});

it('explains a wrong control call and changes nothing', async () => {
  const { account, call } = await connect();
  const answer = async (path, body, options) => {
    const reply = await call(`/__sandbox/${path}`, body, options);
    return `${reply.status} ${reply.body.error}`;
  };
  expect(await answer('account/create', ['deals'], { token: 'wrong' })).toMatch(/^401 .*Bearer/);
  expect(await answer('account/constructor', [])).toBe('400 An account has no method constructor');
  expect(await answer('account/create', ['deals', { amount: [1] }])).toMatch(/^400 amount/);
  expect(await answer('switches', { latency: 5 })).toMatch(/^400 .*latency/);
  expect(await answer('nothing')).toMatch(/^404 .*GET counters/);
  expect(account.count('deals')).toBe(75);
});
