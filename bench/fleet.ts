// Many small accounts on a queue: what the workers get through, and what each needs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { CLI, ROOT } from '../test/support/files.ts';
import { startRedis } from '../test/support/servers.ts';
import { type Benchmark, check, hubspot, seconds, whole } from './harness.ts';

const WORKERS = 2;
const CONTACTS = 1000;
const DEALS = 300;

export const fleet: Benchmark = async function* (bench) {
  const count = bench.quick ? 6 : 200;
  const sandbox = await bench.sandbox({ accounts: count, contacts: CONTACTS, counts: { deals: DEALS } });
  const [postgres, redis] = await Promise.all([bench.postgres(), startRedis()]);
  bench.defer(redis.stop);
  await postgres.query(`
    create table people (account text, id text, email text, firstname text, primary key (account, id));
    create table sales (account text, id text, dealname text, amount numeric, primary key (account, id))`);

  const tables = (mapping: (model: string) => object) => ({ people: mapping('people'), sales: mapping('sales') });
  const model = (columns: string, stream: string) =>
    `select '{{ var('account') }}' as account, id, ${columns} from {{ source('hubspot', '${stream}') }}`;
  const names = sandbox.accounts.map((_, index) => `account${index}`);
  const overlayOf = (account: string) => ({
    vars: { account },
    sources: { hubspot: { token: `\${TOKEN_${account}}` } },
    destinations: { warehouse: { tables: tables(() => ({ scope: { account } })) } },
  });
  const mirrors = tables((name) => ({ model: name, key: ['account', 'id'], mode: 'mirror' }));
  const project = bench.project(
    {
      'project.yml': {
        name: 'agency',
        environments: 'accounts',
        sources: hubspot(['contacts', 'deals']),
        destinations: { warehouse: { type: 'postgres', url: '${DATABASE_URL}', tables: mirrors } },
      },
      'models/people.sql': model('email, firstname', 'contacts'),
      'models/sales.sql': model('dealname, amount', 'deals'),
      ...Object.fromEntries(names.map((name) => [`accounts/${name}.yml`, overlayOf(name)])),
      '.env': names.map((name, index) => `TOKEN_${name}=${sandbox.accounts[index].token}`).join('\n'),
    },
    { ...sandbox.env, DATABASE_URL: postgres.url, MFLOW_QUEUE_URL: redis.url },
  );

  /** Resolves, once the worker is ready, to what stops it and gives its use of memory and CPU. */
  async function startWorker() {
    const args = ['--require', join(ROOT, 'bench/report-usage.cjs'), CLI, 'worker', '--state-dir', 'shared'];
    const child = spawn(process.execPath, args, {
      cwd: project.dir,
      env: { PATH: process.env.PATH, ...project.env },
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    });
    bench.defer(() => child.kill('SIGKILL'));
    const usage = text(child.stdio[3] as NodeJS.ReadableStream);
    const [greeting] = await once(child.stderr!, 'data');
    check(String(greeting).split(',')[0], 'Waiting for jobs', "The worker's first words");
    child.stderr!.resume();
    return async () => (child.kill('SIGTERM'), JSON.parse(await usage));
  }

  for (const [round, rows] of [
    ['first load', CONTACTS + DEALS],
    ['nothing changed', 0],
  ] as const) {
    const workers = await Promise.all(Array.from({ length: WORKERS }, startWorker));
    const { record, seconds: elapsed } = await project.run('run', '--all-envs', '--queue');
    const usages = await Promise.all(workers.map((stop) => stop()));
    check(
      record.accounts.filter(({ rowsWritten }) => rowsWritten === rows).length,
      count,
      `Accounts with ${rows} rows written`,
    );
    const perMinute = (count / elapsed) * 60;
    const peakMb = Math.max(...usages.map(({ maxRSS }) => maxRSS / 1024));
    const cpu = usages.reduce((sum, usage) => sum + usage.userCPUTime + usage.systemCPUTime, 0) / 1e6 / count;
    yield {
      work: `${count} accounts of ${whole(CONTACTS)} contacts and ${DEALS} deals, ${WORKERS} workers, ${round}`,
      measured: `${whole(perMinute)} accounts a minute, ${whole(peakMb)} MB a worker, ${seconds(cpu)} of CPU an account; 10,000 would take ${whole(10_000 / perMinute)} min`,
    };
  }
};
