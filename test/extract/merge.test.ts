import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createStaging } from './harness.ts';

const VERSIONED = { columns: { id: 'text', at: 'bigint', v: 'text' }, newest: 'at' };
const WITHIN = {
  columns: {
    id: 'text',
    p: 'json',
    a: { type: 'decimal', within: 'p' },
    b: { type: 'text', within: 'p', origin: 'b/2' },
  },
};

test('keeps the newest version, and leaves alone a row that is read again', async () => {
  const staging = createStaging();
  await staging.load(VERSIONED, [
    { rows: ['same', 'older', 'tie', 'newer', 'gone'].map((id) => ({ id, at: 5, v: 'first' })) },
  ]);
  const [before] = await staging.rows("from s.t where id = 'same'");
  const result = await staging.load(VERSIONED, [
    {
      rows: [
        { id: 'same', at: 5, v: 'first' },
        { id: 'older', at: 4, v: 'second' },
        { id: 'tie', at: 5, v: 'second' },
      ],
    },
    {
      rows: [
        { id: 'newer', at: 7, v: 'second' },
        { id: 'newer', at: 6, v: 'third' },
        { id: 'new', at: 1 },
      ],
    },
    { deletes: [{ id: 'gone' }, { id: 'never there' }] },
  ]);
  expect(result).toMatchObject({ status: 'ok', read: 6, inserted: 1, updated: 2, deleted: 1, unchanged: 3 });
  expect((await staging.table()).map(({ id, v }) => `${id} ${v}`)).toEqual([
    'new undefined',
    'newer second',
    'older first',
    'same first',
    'tie second',
  ]);
  expect(await staging.rows("from s.t where id = 'same'")).toEqual([before]);
});

test('any mix of rows, partial rows, deletions and loads ends as applying them one by one would', async () => {
  const id = fc.constantFrom('a', 'b', 'c', 'd');
  const v = fc.constantFrom('x', 'y', null);
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.record({ rows: fc.array(fc.record({ id, v, at: fc.nat(3) }), { maxLength: 4 }) }) },
    fc.record({ rows: fc.array(fc.record({ id, v }), { maxLength: 3 }), only: fc.constant(['v']) }),
    fc.record({ deletes: fc.array(fc.record({ id }), { maxLength: 2 }) }),
    fc.constant('compare'),
  );
  const steps = [...fc.sample(step, { seed: 11, numRuns: 120 }), 'compare'];
  const model = new Map();
  const batches = steps.map((batch) => {
    for (const row of batch.deletes ?? []) model.delete(row.id);
    for (const row of batch.rows ?? []) {
      const staged = model.get(row.id);
      if (batch.only ? staged : !staged || row.at >= staged.at) model.set(row.id, { ...staged, ...row });
    }
    if (batch !== 'compare') return batch;
    const expected = [...model.keys()].sort().map((key) => model.get(key));
    return async ({ staged }) =>
      expect(await staged.query('select id, "at"::int as "at", v from staged order by id')).toEqual(expected);
  });
  expect((await createStaging().load(VERSIONED, batches)).errors).toEqual([]);
});

test('converts values exactly, and counts those that do not fit', async () => {
  const staging = createStaging();
  const columns = {
    id: 'text',
    d: 'decimal',
    n: 'bigint',
    f: 'double',
    b: 'boolean',
    day: 'date',
    at: 'timestamp',
    j: 'json',
  };
  const { unfit } = await staging.load({ columns }, [
    {
      rows: [
        {
          id: '1',
          d: '12345678901234567890.123456789',
          n: 9007199254740993n,
          f: 0.1,
          b: 'true',
          day: '2024-02-29',
          at: '2024-01-01T01:00:00+02:00',
          j: 'text',
          extra: 1,
        },
        { id: '2', d: '1_0', n: 12.5, f: 'x', b: 'maybe', day: '01/02/03', at: 'epoch' },
        { id: '3', d: '', n: ' ', at: new Date(0) },
      ],
    },
  ]);
  expect(unfit).toEqual({ d: 1, n: 1, f: 1, b: 1, day: 1, at: 1 });
  expect(
    await staging.rows(
      'select d::text d, n::text n, f, b, day::text as day, "at"::text as "at", j::text j from s.t order by id',
    ),
  ).toEqual([
    {
      d: '12345678901234567890.123456789',
      n: '9007199254740993',
      f: 0.1,
      b: true,
      day: '2024-02-29',
      at: '2023-12-31 23:00:00+00',
      j: '"text"',
    },
    { d: null, n: null, f: null, b: null, day: null, at: null, j: null },
    { d: null, n: null, f: null, b: null, day: null, at: '1970-01-01 00:00:00+00', j: null },
  ]);
});

test('keeps any text under any column name, and replaces only half a character', async () => {
  const staging = createStaging();
  const [name, text] = [`it's "odd". {}`, `a\0b\n'); drop table t; -- \\ud800 😀 ${'x'.repeat(3_000_000)}`];
  const columns = {
    id: 'text',
    [name]: 'text',
    constructor: 'text',
    position: 'text',
    row: 'text',
    v0: 'text',
    rowid: 'text',
  };
  const plain = { position: 'p', row: 'r', v0: 'v', rowid: 'i' };
  const batches = [{ rows: [{ id: '1', [name]: text, constructor: 'cut \ud83d', ...plain }] }];
  const { warnings } = await staging.load({ columns }, batches);
  expect(await staging.table()).toEqual([{ id: '1', [name]: text, constructor: 'cut \uFFFD', ...plain }]);
  expect(warnings).toMatchObject([{ code: 'broken_text' }]);
  expect(await staging.load({ columns }, batches)).toMatchObject({ unchanged: 1 });
});

test('fills columns from the JSON that they are within, whatever the order of its keys', async () => {
  const staging = createStaging();
  const rows = [
    { id: '1', p: { a: '1.5', 'b/2': 'x' } },
    { id: '2', p: { a: '2,400' }, a: '2400' },
    { id: '3', p: { a: '7' }, a: '' },
  ];
  await staging.load(WITHIN, [{ rows }]);
  expect(await staging.table('s.t', ', p')).toEqual([
    { id: '1', a: '1.5', b: 'x' },
    { id: '2', a: '2400' },
    { id: '3' },
  ]);
  expect(await staging.load(WITHIN, [{ rows: [{ id: '1', p: { 'b/2': 'x', a: '1.5' } }] }])).toMatchObject({
    unchanged: 1,
  });

  await staging.load(WITHIN, [
    {
      only: ['b'],
      rows: [
        { id: '1', p: {} },
        { id: '2', p: { 'b/2': 'y' } },
        { id: '9', p: {} },
      ],
    },
  ]);
  expect(await staging.rows("select id, p::text p, a, b from s.t where id <> '3' order by id")).toEqual([
    { id: '1', p: '{"a":"1.5"}', a: '1.5', b: null },
    { id: '2', p: '{"a":"2,400","b/2":"y"}', a: '2400', b: 'y' },
  ]);
});

test('refuses a row without a key, and keeps neither its batch nor the checkpoint after it', async () => {
  const staging = createStaging();
  const result = await staging.load(VERSIONED, [{ rows: [{ id: '1' }, { id: '' }, { v: 'x' }] }, { checkpoint: 1 }]);
  expect(result.errors).toMatchObject([
    { code: 'null_key', message: '2 rows have no text value in "id", which is in the key.' },
  ]);
  expect([await staging.table(), (await staging.record()).state]).toEqual([[], undefined]);
});

test('replace swaps the rows only when the read ends well', async () => {
  const staging = createStaging();
  const replace = { ...VERSIONED, disposition: 'replace' };
  await staging.load(replace, [
    {
      rows: [
        { id: 'a', at: 5 },
        { id: 'b', at: 5 },
        { id: 'c', at: 5 },
      ],
    },
  ]);
  const rows = [
    { id: 'a', at: 5 },
    { id: 'b', at: 1 },
  ];
  await staging.load({ ...replace, columns: { id: 'text', at: 'bigint' } }, [
    { rows },
    { checkpoint: 1 },
    new Error('cut'),
  ]);
  expect(await staging.rows('select count(*) n, count(v) v from s.t')).toEqual([{ n: 3, v: 0 }]);
  expect(await staging.load(replace, [{ rows }])).toMatchObject({ unchanged: 1, updated: 1, deleted: 1 });
  expect(await staging.load(replace, [{ unchanged: true }])).toMatchObject({ status: 'ok', deleted: 0 });
  expect(await staging.load(replace, [])).toMatchObject({ deleted: 2 });
});

test('replace without a key keeps equal rows apart', async () => {
  const staging = createStaging();
  const load = (...values) =>
    staging.load({ columns: { v: 'text' }, key: [], disposition: 'replace' }, [{ rows: values.map((v) => ({ v })) }]);
  await load('x', 'x', 'y');
  expect(await load('x', 'x')).toMatchObject({ unchanged: 2, deleted: 1 });
});

test('append repeats no row after a failure or a full read', async () => {
  const staging = createStaging();
  const append = { columns: { v: 'text' }, key: [], disposition: 'append' };
  await staging.load(append, [
    { rows: [{ v: 'a' }, { v: 'a' }] },
    { checkpoint: 1 },
    { rows: [{ v: 'b' }] },
    new Error('cut'),
  ]);
  const resumed = ({ state, full }) => expect([state, full]).toEqual([1, false]);
  const result = await staging.load(append, [resumed, { rows: [{ v: 'b' }] }], { full: true });
  expect(result).toMatchObject({ errors: [], warnings: [{ code: 'full_ignored' }] });
  expect(await staging.table()).toEqual([{ v: 'a' }, { v: 'a' }, { v: 'b' }]);
});

test('append with a key adds only new keys', async () => {
  const staging = createStaging();
  const append = { ...VERSIONED, disposition: 'append' };
  await staging.load(append, [{ rows: [{ id: 'a', v: 'first' }] }]);
  await staging.load(append, [
    {
      rows: [
        { id: 'a', v: 'second' },
        { id: 'b', v: 'first' },
        { id: 'b', v: 'second' },
      ],
    },
  ]);
  expect(await staging.table()).toEqual([
    { id: 'a', v: 'first' },
    { id: 'b', v: 'first' },
  ]);
});
