import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, test } from 'vitest';
import { isolateHook, isolateQuery } from '../../src/transform/sql/isolation.ts';
import { readsOf } from '../../src/transform/sql/reads.ts';
import { tokenize } from '../../src/transform/sql/tokens.ts';

const sql = (text) => ({
  text,
  placeAt: (offset) => ({ file: 'a.sql', line: text.slice(0, offset).split('\n').length }),
});
const reads = (text) => readsOf(tokenize(text));

describe('what a query reads', () => {
  test.each([
    ['select a, b from s.t, u x join "V" on true where a in (from w)', 's.t main.u main.v main.w'],
    ['with t as (from t), u(a, b) as materialized (from t) from u, t', 'main.t'],
    ['with recursive t as (select 1 union from t) from t', ''],
    ['select extract(year from a), trim(both from b), a is distinct from c from t order by a, b', 'main.t'],
    ['from (a join b using (x, y)), lateral (from c), unnest([d, e]) as f(g, h)', 'main.a main.b main.c'],
    ['from (values (a, b), (c, d)) v, t select x, y', 'main.t'],
    ['with x as (from a) pivot x on b, c using sum(d)', 'main.a'],
    ["select 'from a', $$ from b $$, x.from, 1 as from /* /* from c */ from d */ from t -- from e", 'main.t'],
    ['select [x for x in l], {a: 1, b: 2} from t, u group by a, b', 'main.t main.u'],
    ['select distinct on (a) a, count(*) filter (where b) from t window w as (), v as ()', 'main.t'],
  ])('%s', (text, expected) => {
    expect(
      reads(text)
        .relations.map(({ schema, name }) => `${schema}.${name}`)
        .join(' '),
    ).toBe(expected);
  });

  test('the clock, chance and the catalog make it volatile', () => {
    const volatile = [
      'select current_date',
      'select NOW ()',
      'from t using sample 3',
      'from duckdb_tables()',
      'select d.age()',
    ];
    const stable = ["select 'now()', now, age from range(3) -- random()"];
    expect([...volatile, ...stable].filter((text) => reads(text).volatile)).toEqual(volatile);
  });

  test('every function that DuckDB calls inconsistent is volatile, refused or known to be harmless', async () => {
    const connection = await (await DuckDBInstance.create()).connect();
    const result = await connection.runAndReadAll(
      `select distinct function_name from duckdb_functions()
       where stability <> 'CONSISTENT' or regexp_matches(macro_definition, 'now\\(|current_(date|time)|random|uuid') order by 1`,
    );
    const unnoticed = result
      .getRows()
      .flat()
      .filter((name) => {
        try {
          return !isolateQuery(sql(`select ${name}()`), 'It').reads.volatile;
        } catch {
          return false;
        }
      });
    expect(unnoticed.join(' ')).toBe(
      'current_database current_schema current_schemas error in_search_path setseed sleep_ms vector_type write_log',
    );
  });
});

describe('isolation', () => {
  test.each([
    ["select * from read_csv('a.csv')", /reads a file \(read_csv\)/],
    ["select * from 'a.parquet'", /reads a file \('a.parquet'\)/],
    ["attach 'other.db'", /attaches a database/],
    ['install httpfs', /installs an extension/],
    ["copy t to 'a.csv'", /writes a file \(COPY\)/],
    ['delete from crm.deals', /writes to the database \(DELETE\)/],
    ['with gone as (delete from crm.deals returning *) from gone', /\(DELETE\)/],
    ['with a as (select 1) update crm.deals d set id = 1', /\(UPDATE\)/],
    ['select 1; select 2', /holds a second statement/],
    ['select 1); drop table t; select (1', /second statement, which writes to the database \(DROP\)/],
    ['set threads = 1', /runs a command \(SET\)/],
    ['from checkpoint()', /changes the database/],
    ['select 1) union (select 2', /closes no bracket/],
    ['-- nothing', /holds no SQL/],
  ])('refuses %s', (text, message) => expect(() => isolateQuery(sql(text), 'It')).toThrow(message));

  test.each([
    "select ';', \"a;b\", e'\\';' -- ;",
    'select 1; -- done',
    'select count(update), (copy), max(load) as read_count from t',
    'with read_rows(a) as (select 1) select (truncate) from read_rows',
  ])('accepts %s', (text) => expect(isolateQuery(sql(text), 'It').text).toMatch(/^(select|with)/));

  test('a hook may change its own table and no other', () => {
    const hook = (text) => isolateHook(sql(text), 'It', { schema: 'main', name: 'mine' });
    const allowed = `delete from "main"."mine" where id in (from t); create unique index if not exists i on mine (id);
      comment on column main.mine.id is 'a;b'; analyze mine; select 1;`;
    expect(hook(allowed)).toHaveLength(5);
    expect(() => hook('update crm.deals set id = 1')).toThrow(/writes to crm.deals/);
    expect(() => hook('insert into mine with a as (delete from t returning *) from a')).toThrow(/DELETE/);
    expect(() => hook('alter table mine rename to other')).toThrow(/renames/);
    expect(() => hook('drop table mine')).toThrow(/DROP/);
    expect(() => hook('grant select on mine to bi')).toThrow(/GRANT/);
  });
});
