// What the benchmarks share: whole processes timed, and throwaway projects, sandboxes and databases.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { CLI, type Files, ROOT, writeFiles } from '../test/support/files.ts';
import { queryOnce, startPostgres } from '../test/support/servers.ts';

export interface Figure {
  work: string;
  measured: string;
  target?: string;
  /** Left out where there is no target. */
  met?: boolean;
}

export type Benchmark = (bench: Bench) => AsyncGenerator<Figure>;

export const seconds = (value: number) => `${value.toFixed(value < 10 ? 2 : 1)} s`;
export const times = (value: number) => `${value.toFixed(2)} ×`;
export const whole = (value: number) => Math.round(value).toLocaleString('en-US');
export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Runs a program to its end, which must be a success. A Node program also tells its peak memory and CPU time. */
export async function timed(program: string, args: string[], options: { cwd?: string; env?: object } = {}) {
  const isNode = program === process.execPath;
  const preload = isNode ? ['--require', join(ROOT, 'bench/report-usage.cjs')] : [];
  const began = performance.now();
  const child = spawn(program, [...preload, ...args], {
    cwd: options.cwd,
    env: { PATH: process.env.PATH, ...options.env },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const outputs = Promise.all(child.stdio.slice(1).map((stream) => text(stream as NodeJS.ReadableStream)));
  const [code] = await once(child, 'close');
  const elapsed = (performance.now() - began) / 1000;
  const [stdout, stderr, usage] = await outputs;
  if (code !== 0) throw new Error(`${args.join(' ')} exited with ${code}:\n${stderr}`);
  const { maxRSS = 0, userCPUTime = 0, systemCPUTime = 0 } = isNode ? JSON.parse(usage) : {};
  return { seconds: elapsed, peakMb: maxRSS / 1024, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, stdout };
}

/** One benchmark's resources, released together. */
export class Bench {
  readonly quick: boolean;
  readonly #cleanups: (() => unknown)[] = [];

  constructor(quick: boolean) {
    this.quick = quick;
  }

  /** A tenth of it under `--quick`. */
  size(full: number) {
    return this.quick ? full / 10 : full;
  }

  /** The median of three measurements, or one under `--quick`. */
  async typical<Result extends { seconds: number }>(measure: () => Promise<Result>) {
    const results: Result[] = [];
    while (results.length < (this.quick ? 1 : 3)) results.push(await measure());
    return results.sort((a, b) => a.seconds - b.seconds)[results.length >> 1];
  }

  defer(cleanup: () => unknown) {
    this.#cleanups.unshift(cleanup);
  }

  project(files: Files, env: object = {}) {
    const dir = mkdtempSync(join(tmpdir(), 'mflow-bench-'));
    this.defer(() => rmSync(dir, { recursive: true, force: true }));
    writeFiles(dir, files);
    const mflow = (...args: string[]) => timed(process.execPath, [CLI, ...args], { cwd: dir, env });
    return {
      dir,
      env,
      mflow,
      /** Times a command that records a run, and gives the record too. */
      async run(...args: string[]) {
        const result = await mflow(...args, '--json');
        return { ...result, record: JSON.parse(result.stdout) };
      },
      forget: () => rmSync(join(dir, '.mflow'), { recursive: true, force: true }),
    };
  }

  /** Starts a command that goes on until it is stopped. Read its `output` or its `log`, by lines. */
  start(args: string[], options: { cwd?: string; env?: object } = {}) {
    const env = { PATH: process.env.PATH, ...options.env };
    const child = spawn(process.execPath, [CLI, ...args], { cwd: options.cwd, env });
    this.defer(() => child.kill('SIGKILL'));
    return {
      output: createInterface(child.stdout),
      log: createInterface(child.stderr),
      residentMb: async () => Number((await timed('ps', ['-o', 'rss=', '-p', String(child.pid)])).stdout) / 1024,
    };
  }

  /** Starts a server, and gives the JSON document that it prints. */
  async serve(args: string[], options: { cwd?: string; env?: object } = {}) {
    let printed = '';
    for await (const line of this.start([...args, '--json'], options).output) {
      printed += line;
      if (line === '}') return JSON.parse(printed);
    }
    throw new Error(`mflow ${args.join(' ')} did not start.`);
  }

  /** A sandbox in a process of its own, as HubSpot is no part of mflow's. */
  async sandbox(options: object) {
    const settings = Object.entries(options).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
    const { url, token, accounts } = await this.serve(['sandbox', '--set', ...settings]);
    const control = async (method: string, path: string, body?: unknown) => {
      const headers = { authorization: `Bearer ${token}` };
      const response = await fetch(`${url}/__sandbox/${path}`, { method, headers, body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`The sandbox refused ${path}: ${await response.text()}`);
      return response.json();
    };
    return {
      env: { HUBSPOT_BASE_URL: url, HUBSPOT_TOKEN: token },
      accounts,
      account: (method: string, ...args: unknown[]) => control('POST', `account/${method}`, args),
      /** The requests since it was last asked. */
      async takeCounters() {
        const counters = await control('GET', 'counters');
        await control('DELETE', 'counters');
        return counters as { total: number; throttled: number; bytes: number };
      },
    };
  }

  /** A server with PostgreSQL's default settings, `fsync` included. */
  async postgres() {
    const { url, stop } = await startPostgres({ fsync: 'on' });
    this.defer(stop);
    return { url, query: (sql: string) => queryOnce(url, sql) };
  }

  async close() {
    for (const cleanup of this.#cleanups.splice(0)) await cleanup();
  }
}

/** A source for project.yml on a sandbox's `env`. Without `limited`, its own limit on searches is off. */
export function hubspot(streams: unknown[], { limited = false } = {}) {
  const address = { token: '${HUBSPOT_TOKEN}', base_url: '${HUBSPOT_BASE_URL}' };
  return { hubspot: { type: 'hubspot', ...address, search_per_second: limited ? 5 : 100_000, streams } };
}

export function rowsWritten(record) {
  return record.tables.reduce((sum, table) => sum + table.inserted + table.updated + table.deleted, 0);
}

/** A figure means nothing unless the work was done. */
export function check(actual: unknown, expected: unknown, what: string) {
  if (actual !== expected) throw new Error(`${what}: expected ${expected}, got ${actual}`);
}
