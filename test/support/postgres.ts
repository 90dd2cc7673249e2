import { randomBytes } from 'node:crypto';
import { afterAll } from 'vitest';
import { queryOnce, startPostgres } from './servers.ts';

let shared: Promise<{ url: string; stop?: () => Promise<void> }> | undefined;
const cleanups: (() => Promise<unknown>)[] = [];

afterAll(async () => {
  await Promise.all(cleanups.splice(0).map((cleanup) => cleanup()));
  await (await shared)?.stop?.();
});

/**
 * An empty database, or a copy of the one named, gone when the test file ends. It is on TEST_DATABASE_URL's server, or on one started for the
 * file. A test that restarts or configures its server takes one from `startPostgres` instead.
 */
export async function createDatabase(template = 'template1') {
  const given = process.env.TEST_DATABASE_URL;
  const server = await (shared ??= given ? Promise.resolve({ url: given }) : startPostgres());
  const name = `mflow_test_${randomBytes(6).toString('hex')}`;
  await queryOnce(server.url, `create database ${name} template ${template}`);
  if (given) cleanups.push(() => queryOnce(server.url, `drop database ${name} with (force)`));
  const url = Object.assign(new URL(server.url), { pathname: name }).href;
  return { url, name, query: (sql: string, parameters?: unknown[]) => queryOnce(url, sql, parameters) };
}

export type TestDatabase = Awaited<ReturnType<typeof createDatabase>>;
