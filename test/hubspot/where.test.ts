import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { plainDecimal } from '../../src/sdk/decimal.ts';
import { rowFilter } from '../../src/sdk/match.ts';
import { parseWhere } from '../../src/sdk/where.ts';
import { Database } from '../../src/staging/database.ts';
import { tempDir } from '../support/cli.ts';

describe('parsing', () => {
  it.each([
    ['amount>=1000', [['amount', '>=', '1000']]],
    ['email contains @example.com', [['email', 'contains', '@example.com']]],
    ['  company = Acme Corp ', [['company', '=', 'Acme Corp']]],
    ["name <> 'O''Neil and Sons'", [['name', '!=', "O'Neil and Sons"]]],
    ["name = O'Neil", [['name', '=', "O'Neil"]]],
    ['stage IN (won, "lost, badly")', [['stage', 'in', 'won', 'lost, badly']]],
    ['state = OR', [['state', '=', 'OR']]],
    ['state in (OR, WA)', [['state', 'in', 'OR', 'WA']]],
    [
      'id in 1,2 and phone IS NOT NULL',
      [
        ['id', 'in', '1', '2'],
        ['phone', 'is not null'],
      ],
    ],
    [
      'at between 2026-01-01 09:00 and 2026-02-01 AND x is null',
      [
        ['at', 'between', '2026-01-01 09:00', '2026-02-01'],
        ['x', 'is null'],
      ],
    ],
  ])('reads %s', (text, expected) => {
    expect(parseWhere(text).map(({ field, operator, values }) => [field, operator, ...values])).toEqual(expected);
  });

  it.each([
    ['', 'a field is missing'],
    ['amount', 'no operator'],
    ['amount =', 'needs a value'],
    ['amount = null', 'needs a value'],
    ['amount => 3', 'operator is unknown'],
    ["name = 'open", 'needs a value'],
    ['a = 1 or b = 2', '"or" is not supported'],
    ['name = Smith and Sons', 'no operator follows "Sons"'],
    ['a between 1', 'two values'],
    ['a in (1, 2', 'not closed'],
    ['a is null x', 'more after'],
  ])('refuses "%s"', (text, reason) => {
    expect(() => parseWhere(text)).toThrow(reason);
  });
});

describe('matching rows', () => {
  const columns = { name: 'text', amount: 'decimal', at: 'timestamp', won: 'boolean' };
  const rows = [
    { name: 'Acme', amount: '9007199254740993', at: '2026-01-01T00:00:00Z', won: true },
    { name: 'Big Acme Ltd', amount: '10.5', at: '2026-03-01T12:00:00Z', won: false },
    {},
  ];
  it.each([
    ['name = acme', [0]],
    ['name != acme', [1, 2]],
    ['name like acme%', [0]],
    ['name like %ac%ltd', [1]],
    ['name contains ACM', [0, 1]],
    ['amount > 9007199254740992', [0]],
    ['amount <= 10.50', [1]],
    ['amount in (10.5, 3)', [1]],
    ['at between 2026-01-01 and 20260201', [0]],
    ['at < 2026-03-01T13:00:00+01:00', [0]],
    ['won = false', [1]],
    ['won is null', [2]],
  ])('%s', (text, expected) => {
    expect(rows.filter(rowFilter('deals', columns, parseWhere(text)))).toEqual(expected.map((n) => rows[n]));
  });
});

it('rounds numerals as DuckDB does', async () => {
  const digits = (maxLength) => fc.string({ unit: fc.constantFrom(...'0459'), minLength: 1, maxLength, size: 'max' });
  const numerals = fc.sample(fc.tuple(fc.constantFrom('', '-'), digits(31), digits(14)), { seed: 1, numRuns: 500 });
  const texts = numerals.map(([sign, whole, fraction]) => `${sign}${whole}.${fraction}`);
  const database = await Database.open(':memory:', {
    readOnly: false,
    fileAccess: false,
    memoryMb: 100,
    spillDir: tempDir(),
  });
  const rows = await (
    await database.connect()
  ).all("select rtrim(rtrim(try_cast(unnest(string_split(?, ' ')) as decimal(38,9))::text, '0'), '.') as value", [
    texts.join(' '),
  ]);
  database.close();
  expect(texts.map((text) => plainDecimal(text) ?? null)).toEqual(rows.map(({ value }) => value));
});
