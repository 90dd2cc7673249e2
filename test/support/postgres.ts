import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { afterAll } from 'vitest';
import { startPostgres } from './servers.ts';

let shared: Promise<{ url: string; stop?: () => Promise<void> }> | undefined;
const cleanups: (() => Promise<unknown>)[] = [];

afterAll(async () => {
  await Promise.all(cleanups.splice(0).map((cleanup) => cleanup()));
  await (await shared)?.stop?.();
});

/** Runs SQL on a connection of its own, in UTC, and resolves to the last statement's rows. */
export async function queryOnce(url: string, sql: string, parameters?: unknown[]) {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  try {
    await client.query("set TimeZone = 'UTC'");
    return [await client.query(sql, parameters)].flat().at(-1)!.rows;
  } finally {
    await client.end();
  }
}

/**
 * An empty database, gone when the test file ends. It is on TEST_DATABASE_URL's server, or on one started for the
 * file. A test that restarts or configures its server takes one from `startPostgres` instead.
 */
export async function createDatabase() {
  const given = process.env.TEST_DATABASE_URL;
  const server = await (shared ??= given ? Promise.resolve({ url: given }) : startPostgres());
  const name = `mflow_test_${randomBytes(6).toString('hex')}`;
  await queryOnce(server.url, `create database ${name}`);
  if (given) cleanups.push(() => queryOnce(server.url, `drop database ${name} with (force)`));
  const url = Object.assign(new URL(server.url), { pathname: name }).href;
  return { url, name, query: (sql: string, parameters?: unknown[]) => queryOnce(url, sql, parameters) };
}

export type TestDatabase = Awaited<ReturnType<typeof createDatabase>>;
