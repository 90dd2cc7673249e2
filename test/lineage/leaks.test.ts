import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Database } from '../../src/staging/database.ts';
import { displayRows } from '../../src/staging/display-rows.ts';
import { Lineage } from '../../src/transform/lineage/index.ts';
import { tempDir } from '../support/cli.ts';

/** Ways to wrap a query with the columns a, b and c in another with the same three, each moving values about. */
const STEPS = [
  (q, [x, y, z]) => `select ${x} as a, ${y} as b, ${z} as c from (${q})`,
  (q, [x, y, z]) => `select a, b, c from (${q}) t(${x}, ${y}, ${z})`,
  (q, [x, y, z]) => `with t(${x}, ${y}, ${z}) as (${q}) from t`,
  (q, [x, y]) => `select * replace (${y} as ${x}) from (${q})`,
  (q, [x, y]) => `select * rename (${x} as ${y}, ${y} as ${x}) from (${q})`,
  (q, [x, y]) => `select * exclude (${x}), upper(${y}) as ${x} from (${q})`,
  (q, [x, y, z]) => `select ${x} as ${y}, ${y} as ${z}, ${z} as ${x} from (${q})`,
  (q, [x, y, z]) => `with t as (${q}) select ${x}, ${y}, ${z} from t union all select a, b, c from t`,
  (q, [x, y]) => `with t as (${q}) from t union all by name select ${x} as ${y} from t`,
  (q, [x, y, z]) =>
    `with t as (${q}) from (select ${x}, ${y} from t) full join (select ${z}, ${y} as ${x} from t) using (${x})`,
  (q, [x, y, z]) =>
    `with t as (${q}) from (select ${x}, ${y} from t) natural right join (select ${z}, ${z} as ${x} from t)`,
  (q, [x, y, z]) => `select ${x}_1 as ${x}, ${y}, ${z} from (select *, ${y} as ${x} from (${q}))`,
  (q, [x, y, z]) => `select (select ${y} from (select t.${z} as ${y})) as ${x}, ${y}, ${z} from (${q}) t`,
  (q, [x, y]) => `select max(columns('[^${x}]')), min(${y}) as ${x} from (${q})`,
  (q, [x, y]) => `select columns(lambda n: n <> '${x}'), ${y} as ${x} from (${q})`,
  (q, [x, y, z]) => `select s.* from (select {'${x}': a, '${y}': b, '${z}': c} as s from (${q}))`,
  (q, [x, y, z]) => `with t as (${q}) select ${x}_1 as ${x}, ${y}, ${z} from (from t, (select ${y} as ${x} from t))`,
  (q, [x, y]) => `with t as (${q}) from t natural full join (select ${y} as ${x} from t)`,
  (q, [x, y, z]) => `select #1 as ${x}, #3 as ${y}, #2 as ${z} from (${q})`,
  (q, [x, y, z]) => `select ${x}, k as ${y}, v as ${z} from (unpivot (${q}) on ${y}, ${z} into name k value v)`,
  (q, [x, y, z]) =>
    `from (select *, '${z}' as k from (${q})) pivot (first(${x}) for k in ('${z}') group by ${x}, ${y})`,
];

test('a personal value never shows, and a public column is not always masked', async () => {
  const database = await Database.open(':memory:', {
    readOnly: false,
    fileAccess: false,
    memoryMb: 300,
    spillDir: tempDir(),
  });
  const connection = await database.connect();
  await connection.run(`create table people as select 'secret' as a, 'open' as b, 'plain' as c`);
  const columns = {
    a: { type: 'text' },
    b: { type: 'text', privacy: 'public' },
    c: { type: 'text', privacy: 'public' },
  };
  const lineage = new Lineage(connection, ({ name }) =>
    name === 'people' ? { kind: 'stream', name, columns } : undefined,
  );

  const step = fc.tuple(fc.constantFrom(...STEPS), fc.shuffledSubarray(['a', 'b', 'c'], { minLength: 3 }));
  let readable = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 4 }), async (steps) => {
    const sql = steps.reduce((inner, [wrap, order]) => wrap(inner, order), 'from people');
    const result = await connection.raw.runAndReadAll(sql);
    const shown = JSON.stringify(await lineage.maskRows(sql, displayRows(result), result.columnNames()));
    expect(shown, sql).not.toMatch(/secret/i);
    if (/open|plain/i.test(shown)) readable++;
  });
  await fc.assert(property, { seed: 1, numRuns: 400 }).finally(() => database.close());
  expect(readable).toBeGreaterThan(200);
});
