import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../test/support/files.ts';
import { type Bench, type Benchmark, check, hubspot, rowsWritten, seconds, timed, times, whole } from './harness.ts';

const PROPERTIES = 115;
/** The other objects of an account, few enough that its contacts decide the figures. */
const COUNTS = { companies: 2000, deals: 3000, line_items: 5000, tickets: 2000, quotes: 500 };

async function* firstLoad(bench: Bench, properties: number, target: number) {
  const contacts = bench.size(60_000);
  const sandbox = await bench.sandbox({ contacts, properties, tier: 'professional', latency_ms: 250 });
  const sources = hubspot(['contacts'], { limited: true });
  const result = await bench.project({ 'project.yml': { name: 'bench', sources } }, sandbox.env).run('extract');
  check(result.record.streams[0].inserted, contacts, 'contacts staged');
  const { total, throttled } = await sandbox.takeCounters();
  const rate = contacts / result.seconds;
  yield {
    work: `First load at HubSpot's limits, ${whole(contacts)} × ${whole(properties)}`,
    measured: `${whole(rate)} records/s, ${throttled} of ${total} calls throttled, ${whole(result.peakMb)} MB`,
    target: `${whole(target)} records/s, under 1% throttled`,
    met: rate >= target && throttled < total / 100,
  };
}

export const limited: Benchmark = (bench) => firstLoad(bench, PROPERTIES, 2300);
export const wide: Benchmark = (bench) => firstLoad(bench, 1000, 1400);

/** Every property of every contact, into one PostgreSQL table. */
async function allColumns(bench: Bench, contacts: number) {
  const [sandbox, database] = await Promise.all([
    bench.sandbox({ contacts, properties: PROPERTIES }),
    bench.postgres(),
  ]);
  const tables = { contacts: { model: 'contacts', key: 'id', mode: 'mirror' } };
  const destinations = { warehouse: { type: 'postgres', url: '${DATABASE_URL}', tables } };
  const project = bench.project(
    {
      'project.yml': { name: 'bench', sources: hubspot(['contacts']), destinations },
      'models/contacts.sql': "select * exclude (properties) from {{ source('hubspot', 'contacts') }}",
    },
    { ...sandbox.env, DATABASE_URL: database.url },
  );
  await project.mflow('schema', '--apply');
  const run = async () => {
    project.forget();
    await database.query('truncate contacts; checkpoint');
    const result = await project.run('run');
    check(rowsWritten(result.record), contacts, 'rows delivered');
    return result;
  };
  return { sandbox, project, run };
}

export const unthrottled: Benchmark = async function* (bench) {
  const contacts = bench.size(100_000);
  const { sandbox, project, run } = await allColumns(bench, contacts);
  const floor = await bench.typical(() => timed(process.execPath, [join(ROOT, 'bench/floor.js')], sandbox));
  check(Number(floor.stdout), contacts, 'contacts listed');
  const size = `${whole(contacts)} × ${PROPERTIES}`;
  yield { work: `The floor: fetch and parse ${size}`, measured: seconds(floor.seconds) };

  const extract = await bench.typical(() => (project.forget(), project.run('extract')));
  check(extract.record.streams[0].inserted, contacts, 'contacts staged');
  for (const [work, result, target] of [
    [`Unthrottled \`extract\`, ${size}`, extract, 1.8],
    [`Unthrottled \`run\` into PostgreSQL, ${size}`, await bench.typical(run), 2.5],
  ] as const) {
    const ratio = result.seconds / floor.seconds;
    yield {
      work,
      measured: `${times(ratio)} the floor (${seconds(result.seconds)}), ${whole(result.peakMb)} MB`,
      target: `${target} ×, under 700 MB`,
      met: ratio <= target && result.peakMb < 700,
    };
  }
};

export const million: Benchmark = async function* (bench) {
  const contacts = bench.quick ? 50_000 : 1_000_000;
  const small = await (await allColumns(bench, contacts / 10)).run();
  const large = await (await allColumns(bench, contacts)).run();
  const growth = large.seconds / small.seconds;
  yield {
    work: `The same \`run\`, ${whole(contacts)} × ${PROPERTIES}`,
    measured: `${times(growth)} the time of a tenth (${seconds(large.seconds)}), ${whole(large.peakMb)} MB`,
    target: '10 ×, under 1,200 MB',
    met: growth <= 10 && large.peakMb < 1200,
  };
};

export const increments: Benchmark = async function* (bench) {
  const contacts = bench.size(100_000);
  const account = { contacts, properties: PROPERTIES, counts: COUNTS };
  const [sandbox, database] = await Promise.all([bench.sandbox(account), bench.postgres()]);
  const project = bench.project({}, { ...sandbox.env, DATABASE_URL: database.url });
  cpSync(join(ROOT, 'models'), join(project.dir, 'models'), { recursive: true });
  const starter = readFileSync(join(ROOT, 'project.yml'), 'utf8');
  writeFileSync(
    join(project.dir, 'project.yml'),
    starter.replace(/^ +type: hubspot$/m, '$&\n    search_per_second: 100000'),
  );
  await project.mflow('schema', '--apply');
  await project.run('run');

  const idle = await bench.typical(async () => {
    await sandbox.takeCounters();
    return { ...(await project.run('run')), calls: (await sandbox.takeCounters()).total };
  });
  const written = rowsWritten(idle.record);
  yield {
    work: `The starter's \`run\` with nothing changed, ${whole(contacts)} contacts`,
    measured: `${idle.calls} calls, ${written} rows written, ${seconds(idle.seconds)}`,
    target: '45 calls, no row, 1.5 s',
    met: idle.calls <= 45 && written === 0 && idle.seconds <= 1.5,
  };

  const ids = await sandbox.account('ids', 'contacts');
  const spread = Array.from({ length: 103 }, (_, n) => ids[Math.floor(((n * 37) % 103) * (ids.length / 103))]);
  await sandbox.account('updateMany', 'contacts', spread.slice(3), { firstname: 'Edited' });
  for (const id of spread.slice(0, 3)) await sandbox.account('archive', 'contacts', id);
  const edits = await project.run('run');
  const { calls } = edits.record.streams.find(({ stream }) => stream === 'contacts');
  const rows = rowsWritten({ tables: edits.record.tables.filter(({ model }) => model === 'stg_contacts') });
  yield {
    work: `100 edits and 3 deletes among ${whole(contacts)}`,
    measured: `${calls} calls, ${rows} rows written, ${seconds(edits.seconds)}`,
    target: '60 calls, 103 rows',
    met: calls <= 60 && rows === 103,
  };
};
