import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { readCsv } from '../../src/staging/csv.ts';
import { Database } from '../../src/staging/database.ts';
import { displayRows } from '../../src/staging/display-rows.ts';
import { tempDir } from '../support/cli.ts';

const dir = tempDir();
const database = await Database.open(':memory:', { readOnly: false, fileAccess: false, memoryMb: 200, spillDir: dir });
const connection = await database.connect();
afterAll(() => database.close());

async function read(text, options = {}) {
  const content = Array.isArray(text) ? text : [text];
  const { query, columns } = await readCsv(connection, {
    content,
    copyPath: join(dir, 'copy.csv'),
    shownAs: 'a.csv',
    ...options,
  });
  return { columns, rows: displayRows(await connection.raw.runAndReadAll(query)) };
}

describe('the same table', () => {
  const rows = [
    { zip: '01067', name: 'Quill, Ada', amount: 1234.5, day: '2025-01-31' },
    { zip: '10115', name: 'Bo', amount: null, day: '2025-02-03' },
  ];
  const clean = 'zip,name,amount,day\n01067,"Quill, Ada",1234.50,2025-01-31\n10115,Bo,,2025-02-03\n';

  test.each([
    ['clean', clean],
    ['a byte-order mark and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['mixed line ends, cut into pieces', clean.replace('\n', '\r|\n').split('|')],
    ['no last line end', clean.trimEnd()],
    ['empty rows', `\n${clean.replaceAll('\n', '\n,,,\n \n')}`],
    ['a title', `Sales report\nExported:,2025-03-01\n\n${clean}`],
    ['a title that a spreadsheet padded', `"Sales, by day",,,\n,,,\n${clean}`],
    ['empty columns around it', clean.replace(/^.+$/gm, ',$&,,')],
    [
      'spaces after commas',
      'zip, name, amount, day\n01067, "Quill, Ada", 1234.50, 2025-01-31\n10115, Bo, , 2025-02-03',
    ],
    ['tabs', 'zip\tname\tamount\tday\n01067\tQuill, Ada\t1,234.50\t1/31/2025\n10115\tBo\t\t2/3/2025'],
    ['German', 'sep=;\nzip;name;amount;day\n01067;Quill, Ada;1.234,50;31.01.2025\n10115;Bo;;03.02.2025'],
    ['French', 'zip;name;amount;day\n01067;Quill, Ada;1\u202f234,5;31/01/25\n10115;Bo;null;03/02/25'],
    ['dollars', clean.replace('1234.50', '"$1,234.50"')],
    ['euros', 'zip;name;amount;day\n01067;Quill, Ada;1.234,50\u00a0€;31.01.2025\n10115;Bo;;03.02.2025'],
    ['named months', 'zip|name|amount|day\n01067|Quill, Ada|1234.5|31-Jan-2025\n10115|Bo||February 3, 2025'],
  ])('with %s', async (_, text) => expect((await read(text)).rows).toEqual(rows));
});

test.each([
  ['1|-2', 'INTEGER'],
  ['1|3000000000', 'BIGINT'],
  ['12345678901234567890', 'VARCHAR'],
  ['1.234|2', 'DOUBLE'],
  ['1234567890123456.78', 'DECIMAL(38,2)'],
  ['1.5E+11', 'DOUBLE'],
  ['(1.50)|2.50-|−3', 'DOUBLE'],
  ['$1.50|-$2|($3.25)|$-4|0', 'DOUBLE'],
  ['$1.50|€2.50', 'VARCHAR'],
  ['$|$$', 'VARCHAR'],
  ['45658|50000', 'INTEGER'],
  ['n/a|1|2', 'VARCHAR'],
  ['12E3', 'VARCHAR'],
  ['+4930123456', 'VARCHAR'],
  ['555 123 456', 'VARCHAR'],
  ['1.2.3', 'VARCHAR'],
  ['TRUE|false', 'BOOLEAN'],
  ['2025-01-01|2025-01-01 10:00', 'TIMESTAMP'],
  ['2025-01-01T10:00:00+02:00', 'TIMESTAMP WITH TIME ZONE'],
  ['1/31/2025 3:04 PM', 'TIMESTAMP'],
  ['12 boxes 20', 'VARCHAR'],
  ['', 'VARCHAR'],
])('the values %s are %s', async (values, type) => {
  expect((await read(`a\n${values.replaceAll('|', '\n')}`)).columns).toEqual([{ name: 'a', type }]);
});

test.each([
  ['id,day\n1,\n2,01/02/2025', 'csv_ambiguous', 3, { dateFormat: '%d/%m/%Y' }, '2025-02-01'],
  ['id;n\n1;\n2;1.234', 'csv_ambiguous', 3, { decimalSeparator: ',' }, 1234],
  ['id,n\n1,\n2,"1,234"', 'csv_ambiguous', 3, { types: { N: 'varchar' } }, '1,234'],
  ['id,CloseDate\n1,\n2,45658', 'csv_ambiguous', 1, { types: { closedate: 'date' } }, '2025-01-01'],
  ['id,won_at\n1,\n2,45658.75', 'csv_ambiguous', 1, { types: { won_at: 'timestamp' } }, '2025-01-01 18:00:00'],
  ['id,x\n1,2025-01-01\n2,45658', 'csv_ambiguous', 1, { types: { x: 'text' } }, '45658'],
  ['id,day\n1,2025-01-01\n2,2025-02-30', 'csv_bad_value', 3, { types: { day: 'text' } }, '2025-02-30'],
])('%j is refused until the user says what it means', async (text, code, line, options, value) => {
  await expect(read(text)).rejects.toMatchObject({ code, place: { file: 'a.csv', line } });
  expect(Object.values((await read(text, options)).rows[1])[1]).toBe(value);
});

test.each([
  ['a,b\n1,"open\n2,x\n', /quoted value/],
  ['a,b\n1,2\n3,Quill, Ada\n4,5', /no column name/],
  ['a,b,c\nx,y,1\nTotal,,1', /total or a note/],
  ['a,b,c\nx,y,1\nExported: Monday', /total or a note/],
  ['name,amount,weight\n,EUR,(kg)\nx,1,2.5\ny,2,3', /like units/],
  ['name,share\ntext,%\nx,1', /like units/],
  ['a,A\n1,2', /appears twice/],
  ['amount\n1,5\n2,5', /numbers where column names/],
  ['\n', /empty/],
])('%j is malformed', (text, message) => expect(read(text)).rejects.toThrow(message));

test('a stated type is applied to local spellings, and never rounds to a whole number', async () => {
  expect((await read('a;b\n007;1,10', { types: { a: 'integer', b: 'decimal(9,2)' } })).rows).toEqual([
    { a: 7, b: '1.1' },
  ]);
  await expect(read('a\n1.5', { types: { a: 'integer' } })).rejects.toMatchObject({ code: 'csv_bad_value' });
});

test('the last row of a long file counts as much as the first', async () => {
  const start = `count,price,code,late,day,gap,name\n${`1,2,3,,01/02/2025,4,${'x'.repeat(100)}\n`.repeat(1000)}`;
  const { columns, rows } = await read(`${start}"1,234.5",(2.5),007,2025-01-31,31/01/2025,null,5\n`);
  expect(columns.map(({ type }) => type).join()).toBe('DOUBLE,DOUBLE,VARCHAR,DATE,DATE,INTEGER,VARCHAR');
  expect(Object.values(rows.at(-1))).toEqual([1234.5, -2.5, '007', '2025-01-31', '2025-01-31', null, '5']);
  expect(rows[0].day).toBe('2025-02-01');
  await expect(read(`${start}1,2,3,,01/02/2025,4,x\n`)).rejects.toMatchObject({ code: 'csv_ambiguous' });
});

test('amounts keep their signs, and a second currency is noticed late in a long file', async () => {
  expect((await read('a\n-$2\n($3.25)\n$-4\n5.5$')).rows.map(({ a }) => a)).toEqual([-2, -3.25, -4, 5.5]);
  const long = `a\n${'$1.50\n'.repeat(20_000)}€2.50`;
  expect((await read(long)).rows.at(-1)).toEqual({ a: '€2.50' });
  await expect(read(long, { types: { a: 'double' } })).rejects.toThrow('is not a valid double');
});
