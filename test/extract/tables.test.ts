import { createHash } from 'node:crypto';
import { inflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { declareStreams } from '../../src/extract/index.ts';
import { createStaging, resource } from './harness.ts';

test('an empty stream has a typed table', async () => {
  const staging = createStaging();
  await staging.load({ columns: { id: 'text' }, describe: async () => ({ id: 'text', amount: 'decimal' }) }, []);
  expect(await staging.types()).toEqual({
    id: 'VARCHAR',
    amount: 'DECIMAL(38,9)',
    extracted_at: 'TIMESTAMP WITH TIME ZONE',
    _mantrixflow_run_id: 'VARCHAR',
    _dlt_id: 'VARCHAR',
    _dlt_load_id: 'VARCHAR',
  });
});

test("rows join dlt's tables, to which a run that changes nothing adds nothing", async () => {
  const staging = createStaging();
  const load = (checkpoint) =>
    staging.load({ columns: { n: 'bigint', id: 'text' }, key: ['n', 'id'] }, [
      { rows: [{ id: 'a', n: '7' }] },
      { checkpoint },
    ]);
  await load('first');
  const { revision } = await staging.record();
  await load('second');
  expect(await staging.record()).toMatchObject({ revision, state: 'second', complete: true });

  const id = createHash('shake128', { outputLength: 10 })
    .update('{"id":"a","n":7}')
    .digest('base64')
    .replace(/=+$/, '');
  const joined = await staging.rows(`select t._dlt_id, status, v.version, p.state from s._dlt_loads
    left join s.t on load_id = t._dlt_load_id
    left join s._dlt_version v on v.version_hash = schema_version_hash
    left join s._dlt_pipeline_state p on p._dlt_load_id = load_id`);
  expect(joined).toMatchObject([{ _dlt_id: id, status: 0, version: 1 }]);
  expect(JSON.parse(inflateSync(Buffer.from(joined[0].state, 'base64'))).sources).toEqual({
    s: { resources: { t: 'first' } },
  });
});

test('columns are added, retyped and dropped, and the changes reported', async () => {
  const staging = createStaging();
  const inP = (type) => ({ type, within: 'p' });
  await staging.load({ columns: { id: 'text', p: 'json', zip: inP('bigint'), secret: inP('text'), n: 'text' } }, [
    {
      rows: [
        { id: '1', p: { zip: '01234', secret: 'x' }, n: '5' },
        { id: '2', n: 'five' },
      ],
    },
  ]);
  const { revision } = await staging.record();
  const result = await staging.load(
    { columns: { id: 'text', p: 'json', zip: inP('text'), n: 'bigint', added: 'date' } },
    [],
  );
  expect(await staging.rows('select id, p::text p, zip, n, added from s.t order by id')).toEqual([
    { id: '1', p: '{"zip":"01234"}', zip: '01234', n: 5, added: null },
    { id: '2', p: null, zip: null, n: null, added: null },
  ]);
  expect(await staging.types()).not.toHaveProperty('secret');
  expect(result.unfit).toEqual({ n: 1 });
  expect(result.warnings.map(({ message }) => message)).toEqual([
    'Columns that are no longer read were dropped: secret.',
    'Columns changed their type: zip (bigint to text), n (text to bigint).',
  ]);
  expect((await staging.record()).revision).not.toBe(revision);
});

test('a table of 2,000 columns is loaded, compared and updated', async () => {
  const staging = createStaging();
  const names = Array.from({ length: 2000 }, (_, n) => `c${n}`);
  const columns = { id: 'text', ...Object.fromEntries(names.map((name, n) => [name, n % 10 ? 'text' : 'decimal'])) };
  const row = (id) => ({ id, ...Object.fromEntries(names.map((name, n) => [name, String(n)])) });
  const flush = ({ staged }) => staged.query('select 1');
  const result = await staging.load({ columns }, [
    { rows: [row('a'), row('b')] },
    flush,
    { rows: [row('a'), { ...row('b'), c1999: 'new' }] },
  ]);
  expect(result).toMatchObject({ errors: [], inserted: 2, updated: 1, unchanged: 1 });
});

test.each([
  [{ columns: { id: 'text', Email: 'text', email: 'text' } }, /"email" that clashes with "Email"/],
  [{ columns: { id: 'text', Extracted_At: 'text' } }, /clashes with mflow's own "extracted_at"/],
  [{ columns: { id: 'string' } }, /unknown type "string"/],
  [{ columns: { name: 'text' } }, /no column "id"/],
  [{ key: [] }, /has no key/],
  [{ after: 't' }, /depends on itself/],
  [{ after: 'u' }, /not a stream of its source/],
])('the stream %j is refused', (definition, message) => {
  expect(() => declareStreams('s', { resources: [resource(definition, [])] })).toThrow(message);
});
