import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createEnvironment } from './harness.ts';
import { postgresPlace } from './places.ts';

type Table = Record<string, number | null>;

const table = fc.dictionary(fc.constantFrom('a', 'b', 'c', 'd'), fc.constantFrom(null, 0, 1));
const step = fc.record({
  mode: fc.constantFrom('mirror', 'mirror', 'upsert', 'append'),
  model: fc.option(table, { freq: 3 }),
  byHand: fc.option(table, { freq: 2 }),
  removed: fc.option(fc.constantFrom('a', 'b'), { freq: 2 }),
});
const query = (rows: Table) =>
  `from (values ('', 0)${Object.entries(rows)
    .map(([id, n]) => `, ('${id}', ${n})`)
    .join('')}) rows(id, n) where id <> ''`;

test('whatever the model, the mode and other people do, each delivery leaves what its mode promises', async () => {
  const place = await postgresPlace();
  await place.query('create table t (id text primary key, n int)');
  const env = createEnvironment(place, {});
  let model: Table = {};
  let expected: Table = {};
  env.model('m', query(model));
  for (const next of fc.sample(step, { seed: 7, numRuns: 25 })) {
    if (next.model) env.model('m', query((model = next.model)));
    if (next.byHand)
      await place.query(`insert into t select * ${query(next.byHand)} on conflict (id) do update set n = excluded.n`);
    if (next.removed) await place.remove('t', next.removed);
    const before = { ...expected, ...next.byHand };
    if (next.removed) delete before[next.removed];
    expected = { mirror: { ...model }, upsert: { ...before, ...model }, append: { ...model, ...before } }[next.mode];

    env.tables = { t: { model: 'm', key: 'id', mode: next.mode } };
    expect(await env.deliver({ allowDeletes: true })).toMatchObject({
      errors: [],
      inserted: Object.keys(expected).filter((id) => !(id in before)).length,
      updated: Object.keys(expected).filter((id) => id in before && before[id] !== expected[id]).length,
      deleted: Object.keys(before).filter((id) => !(id in expected)).length,
    });
    expect(Object.fromEntries((await place.rows('t')).map(({ id, n }) => [id, n]))).toEqual(expected);
  }
});
