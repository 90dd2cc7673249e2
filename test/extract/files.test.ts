import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { createStaging } from './harness.ts';

const projectFor = (stream) => ({
  'project.yml': { name: 'test', sources: { s: { type: 'files', streams: { t: stream } } } },
});
const stagingFor = (stream, files = {}) => createStaging({ ...projectFor(stream), ...files });

test('the table follows the files, whose columns are matched by name', async () => {
  const staging = stagingFor(
    { path: 'data/**/*.csv*', key: 'Order ID' },
    {
      'data/1.csv': 'Order ID,Amount,Code,Shipped\n1,10,1.50,\n2,20,2,\n',
      'data/more [new]/2.csv.gz': gzipSync(
        '\uFEFFOrders\r\n\r\namount;order id;code;shipped\r\n1.000,25;3;007;31.01.2024\r\n',
      ),
    },
  );
  expect((await staging.extract()).t).toMatchObject({ errors: [], read: 3, inserted: 3 });
  expect(await staging.table()).toEqual([
    { order_id: 1, amount: '10', code: '1.50', _file: 'data/1.csv' },
    { order_id: 2, amount: '20', code: '2', _file: 'data/1.csv' },
    { order_id: 3, amount: '1000.25', code: '007', shipped: '2024-01-31', _file: 'data/more [new]/2.csv.gz' },
  ]);
  expect(await staging.types()).toMatchObject({ order_id: 'BIGINT', amount: 'DECIMAL(38,9)', shipped: 'DATE' });

  expect((await staging.extract()).t).toMatchObject({ status: 'ok', read: 0, deleted: 0 });
  staging.write({ 'data/1.csv': 'Order ID,Amount,Code,Shipped\n1,11,1.50,\n' });
  expect((await staging.extract()).t).toMatchObject({ updated: 1, deleted: 1, unchanged: 1 });

  rmSync(join(staging.dir, 'data'), { recursive: true });
  expect((await staging.extract()).t.errors).toMatchObject([{ code: 'no_files' }]);
  expect(await staging.table()).toHaveLength(2);
});

test('declared types and spellings settle what a file leaves open', async () => {
  const file = { 'export (1).csv': Buffer.from('ZIP Code,Day,Town\n1234,01/02/2024,Köln\n', 'latin1') };
  const stream = { path: 'export (1).csv', columns: { zip_code: 'text' } };
  const staging = stagingFor(stream, file);
  expect((await staging.extract()).t.errors).toMatchObject([{ code: 'bad_encoding' }]);
  staging.write(projectFor({ ...stream, encoding: 'windows-1252' }));
  expect((await staging.extract()).t.errors).toMatchObject([
    { code: 'csv_ambiguous', place: { file: 'export (1).csv', line: 2 } },
  ]);
  staging.write(projectFor({ ...stream, encoding: 'windows-1252', date_format: '%d/%m/%Y' }));
  await staging.extract();
  expect(await staging.table('s.t', ', _file')).toEqual([{ zip_code: '1234', day: '2024-02-01', town: 'Köln' }]);
  staging.write({ 'export (1).csv': 'Zip,Town\n1,x\n' });
  expect((await staging.extract()).t.errors).toMatchObject([{ code: 'column_not_in_files' }]);
});

test('a column of numbers that a stray value makes text is reported', async () => {
  const staging = stagingFor({ path: 'a.csv' }, { 'a.csv': 'zip,amount\n01,1.5\n02,#DIV/0!\n03,2\n' });
  expect((await staging.extract()).t.warnings).toMatchObject([
    { message: '"amount" is staged as text, because only 2 of its 3 values are numbers.' },
  ]);
});

test('JSON Lines are typed from every line', async () => {
  const lines = [
    '\uFEFF{"id": 1, "big": 12345678901234567890, "n": 1, "at": "2024-01-01T01:00:00+01:00", "day": "01-02-03", "mixed": 1, "o": {"a": [1]}}',
    '',
    '{"id": 2, "n": 1.5, "at": null, "mixed": "x", "lateField": true}',
  ];
  const staging = stagingFor({ path: '*.jsonl' }, { 'a.jsonl': lines.join('\r\n'), 'empty.jsonl': '' });
  expect((await staging.extract()).t.errors).toEqual([]);
  expect(
    await staging.rows(
      `select id, big::hugeint::text big, n, "at", day, mixed, o ->> '$.a[0]' o, late_field from s.t order by id`,
    ),
  ).toEqual([
    {
      id: 1,
      big: '12345678901234567890',
      n: 1,
      at: '2024-01-01T00:00:00.000Z',
      day: '01-02-03',
      mixed: '1',
      o: '1',
      late_field: null,
    },
    { id: 2, big: null, n: 1.5, at: null, day: null, mixed: 'x', o: null, late_field: true },
  ]);
});

test.each([
  ['a.jsonl', '{"a": 1}\n{"a": "private\n{"a": 3}\n', 2],
  ['a.jsonl', '{"a": 1}\n\n[]\n', 3],
  ['a.jsonl', '\n', undefined],
  ['a.parquet', 'private', undefined],
])('a broken %s is named, and not quoted', async (file, content, line) => {
  const { errors } = (await stagingFor({ path: file }, { [file]: content }).extract()).t;
  expect(errors).toMatchObject([{ code: 'file_malformed', place: { file } }]);
  expect([errors[0].place.line, errors[0].message]).toEqual([line, expect.not.stringContaining('private')]);
});

test('Parquet keeps its types and every digit', async () => {
  const staging = stagingFor({ path: '*.parquet' });
  const duckdb = await DuckDBInstance.create();
  await (
    await duckdb.connect()
  ).run(`copy (select 1::int id, 0.1::double f, 1.25::decimal(9,2) d, 0.12345678901234567891::decimal(38,20) fine,
    timestamp '2024-01-01 10:00:00.123456' t, [1, 2] list, 'ab'::blob bytes) to '${staging.dir}/a [1].parquet'`);
  duckdb.closeSync();
  await staging.extract();
  expect(await staging.types()).toMatchObject({ id: 'BIGINT', f: 'DOUBLE', d: 'DECIMAL(38,9)', list: 'JSON' });
  expect(await staging.rows('select f, d, fine, t::text t, list::text list, bytes from s.t')).toEqual([
    {
      f: 0.1,
      d: '1.25',
      fine: '0.12345678901234567891',
      t: '2024-01-01 10:00:00.123456+00',
      list: '[1,2]',
      bytes: 'YWI=',
    },
  ]);
});

test('a JSON file loses no digit of a declared decimal, or of a long integer among fractions', async () => {
  const lines = [
    '{"id":1,"amount":99999999999999.99,"n":-9007199254740993,"ratio":0.30000000000000004,"note":"\\" 1234567890123456.78"}',
    '{"id":2,"amount":1.5,"n":0.5,"ratio":2}',
  ];
  const staging = stagingFor({ path: 't.jsonl', columns: { amount: 'decimal' } }, { 't.jsonl': lines.join('\n') });
  await staging.extract();
  expect(await staging.table('s.t', ', _file')).toEqual([
    { id: 2, amount: '1.5', n: '0.5', ratio: 2 },
    { id: 1, amount: '99999999999999.99', n: '-9007199254740993', ratio: 0.1 + 0.2, note: '" 1234567890123456.78' },
  ]);
});

test('a folder in place of a pattern is told so', async () => {
  const { t } = await stagingFor({ path: 'data/' }, { 'data/a.csv': 'a\n1\n' }).extract();
  expect(t.errors).toMatchObject([{ code: 'no_files', hint: expect.stringContaining('data/*.csv') }]);
});
