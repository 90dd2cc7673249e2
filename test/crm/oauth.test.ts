import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createProject } from '../support/cli.ts';
import { openSandbox } from '../support/crm.ts';

async function signedIn(options, refreshToken?: string) {
  const sandbox = await openSandbox(options);
  const { oauth } = sandbox.account;
  const env = { ID: oauth.clientId, SECRET: oauth.clientSecret, REFRESH: refreshToken ?? oauth.refreshToken };
  const hubspot = {
    type: 'hubspot',
    client_id: '${ID}',
    client_secret: '${SECRET}',
    refresh_token: '${REFRESH}',
    base_url: sandbox.url,
    search_per_second: 1000,
    streams: ['contacts', { deals: { associations: ['companies'], history: ['dealstage'] } }],
  };
  return { sandbox, env, ...createProject({ 'project.yml': { name: 'crm', sources: { hubspot } } }, env) };
}

function everythingWritten(dir: string, { stdout, stderr }) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  return [stdout, stderr, ...files.map((it) => readFileSync(join(it.parentPath, it.name), 'latin1'))].join('\n');
}

it('renews the access token once for all requests in flight, and writes no credential anywhere', async () => {
  const { sandbox, env, dir, cli } = await signedIn({ contacts: 3000, latencyMs: 10 });
  let requests = 0;
  sandbox.beforeRequest(({ kind }) => kind === 'batch' && ++requests === 3 && sandbox.account.expireAccessTokens());
  const outcome = await cli('extract', '--json', '--debug');
  expect(outcome.code, outcome.stderr).toBe(0);
  expect(JSON.parse(outcome.stdout).streams.find(({ stream }) => stream === 'contacts').inserted).toBe(3000);
  expect(sandbox.requests.count({ status: 401 })).toBeGreaterThan(1);
  expect(sandbox.requests.count({ kind: 'oauth' })).toBe(2);
  const written = everythingWritten(dir, outcome);
  for (const secret of [env.SECRET, env.REFRESH, 'Bearer ']) expect(written.includes(secret), secret).toBe(false);
});

it('says after one call that a refresh token is dead, without showing it', async () => {
  const { sandbox, env, dir, cli } = await signedIn({ contacts: 5 }, 'na1-dead-0000-refresh-token');
  const outcome = await cli('extract', '--debug');
  expect(outcome.code).toBe(1);
  expect(outcome.stdout + outcome.stderr).toMatch(/gave no access token: .*refresh token/i);
  expect(sandbox.requests.count()).toBe(1);
  for (const secret of [env.SECRET, env.REFRESH]) expect(everythingWritten(dir, outcome).includes(secret)).toBe(false);
});
