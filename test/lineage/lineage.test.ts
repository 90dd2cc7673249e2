import { afterAll, describe, expect, test } from 'vitest';
import { Database } from '../../src/staging/database.ts';
import { displayRows } from '../../src/staging/display-rows.ts';
import { Lineage } from '../../src/transform/lineage/index.ts';
import { tempDir } from '../support/cli.ts';

const database = await Database.open(':memory:', {
  readOnly: false,
  fileAccess: false,
  memoryMb: 300,
  spillDir: tempDir(),
});
const connection = await database.connect();
afterAll(() => database.close());
await connection.run(`
  create schema s;
  create table s.c as select '1' as id, 'ann.lee@acme.com' as email, '555-867-5309' as phone, 'Annabel' as name, 'lead' as stage,
    '{"email": "ann.lee@acme.com", "lifecycle": "lead", "note": "Annabel"}'::json as properties;
  create table s.d as select '1' as id, 40 as amount, 'won' as stage;
  create table regions as select 'Annabel' as manager, 7 as quota;`);

const origins = new Map<string, object>([
  [
    's.c',
    {
      kind: 'stream',
      name: 'c',
      columns: {
        id: { type: 'text', privacy: 'public' },
        email: { type: 'text', privacy: 'email', within: 'properties' },
        phone: { type: 'text', privacy: 'phone' },
        name: { type: 'text' },
        stage: { type: 'text', privacy: 'public', within: 'properties', origin: 'lifecycle' },
        properties: { type: 'json' },
      },
    },
  ],
  [
    's.d',
    {
      kind: 'stream',
      name: 'd',
      columns: {
        id: { type: 'text', privacy: 'public' },
        amount: { type: 'decimal' },
        stage: { type: 'text', privacy: 'public' },
      },
    },
  ],
  ['main.regions', { kind: 'model', name: 'regions' }],
]);

async function model(name, sql, built = sql) {
  await connection.run(`create table ${name} as ${built}`);
  origins.set(`main.${name}`, { kind: 'model', name, sql });
}
await model('people', 'select id, email as login, properties as raw from s.c');
await model('logins', `select lower(login) as handle, raw->>'lifecycle' as step from people`);
await model(
  'growing',
  'select email as latest, (select max(latest) from growing) as previous from s.c',
  `select email as latest, email as previous from s.c`,
);
await model(
  'history',
  'select id, name from s.c',
  'select name, id, email as dropped, now() as dbt_valid_from from s.c',
);

const lineage = new Lineage(connection, ({ schema, name }) => origins.get(`${schema}.${name}`));

async function run(sql) {
  const result = await connection.raw.runAndReadAll(`select * from (${sql})`);
  return { names: result.columnNames(), rows: displayRows(result) };
}

/** Each column as `name<sources`, with `?` for a condition and `!` for an unknown part. */
async function origin(sql) {
  const { names } = await run(sql);
  const traces = (await lineage.trace(sql, names)).map((trace) => lineage.roots(trace));
  return traces
    .map(({ sources, unknown }, i) => {
      const texts = sources.map(
        ({ relation, column, field, use }) =>
          `${relation}.${column}${field ? `:${field}` : ''}${use === 'condition' ? '?' : ''}`,
      );
      return `${/^\w+$/.test(names[i]) ? names[i] : '_'}<${[...new Set(texts)].sort().join('+')}${unknown.length ? '!' : ''}`;
    })
    .join(' ');
}

const CASES = [
  [
    `select C.EMAIL as a, s.c.id, 1 as one, current_date as today, upper(name) from s.c`,
    'a<c.email id<c.id one< today< _<c.name',
  ],
  [`with x(k, v) as (select id, name from s.c), y as (select v from x) select w from (from y) z(w)`, 'w<c.name'],
  [
    `with people as (select name as login from s.c) select p.login, q.login as b from people p, main.people q`,
    'login<c.name b<c.email',
  ],
  [`select * from s.d join people using (id)`, 'id<d.id amount<d.amount stage<d.stage login<c.email raw<c.properties'],
  [`select id, d.id as own from s.d right join people using (id)`, 'id<c.id own<d.id'],
  [`select id, stage from s.d natural full join s.c`, 'id<c.id+d.id stage<c.stage+d.stage'],
  [`select * from s.d semi join s.c using (id)`, 'id<d.id amount<d.amount stage<d.stage'],
  [`select id_1 from (select * from s.d, (select name as id from s.c))`, 'id_1<c.name'],
  [
    `select d.* exclude (id) replace (name as amount) rename (stage as step) from s.d, s.c`,
    'amount<c.name step<d.stage',
  ],
  [`select * exclude (d.id, raw, stage) from s.d, people`, 'amount<d.amount id<c.id login<c.email'],
  [`select columns('^(em|ph)') as "x_\\1" from s.c`, 'x_em<c.email x_ph<c.phone'],
  [`select max(columns(['name', 'id'])) from s.c`, 'id<c.id name<c.name'],
  [`select columns(lambda n: n like '%am%') from s.c`, 'name<c.name'],
  [`select * like 'em%', 1 as one from s.c`, 'email<c.email one<'],
  [`select coalesce(*columns('email|name')) as x from s.c`, 'x<c.email+c.name'],
  [`select id, stage from s.d union all select email, name from s.c`, 'id<c.email+d.id stage<c.name+d.stage'],
  [
    `select id, amount from s.d union all by name select email, name as id from s.c`,
    'id<c.name+d.id amount<d.amount email<c.email',
  ],
  [`select id from s.d except select email from s.c`, 'id<d.id'],
  [
    `select first_value(name) over w as x, rank() over w as r from s.c window w as (partition by stage order by id)`,
    'x<c.id?+c.name+c.stage? r<c.id?+c.stage?',
  ],
  [
    `select sum(amount) filter (stage = 'won') as x, arg_max(id, amount) as y from s.d`,
    'x<d.amount+d.stage? y<d.amount?+d.id',
  ],
  [`select name as a, a || '!' as b, email as id, id as c from s.c`, 'a<c.name b<c.name id<c.email c<c.id'],
  [`select case when email like '%acme%' then stage else 'x' end as x from s.c`, 'x<c.email?+c.stage'],
  [
    `select (select name || amount from s.c) as x, id in (select phone from s.c) as y from s.d`,
    'x<c.name+d.amount y<c.phone?+d.id?',
  ],
  [`select x from s.c, lateral (select email as x)`, 'x<c.email'],
  [`select array(select name from s.c) as x`, 'x<c.name+c.name?'],
  [
    `select properties->>'email' as a, json_extract_string(properties, '$.lifecycle') as b, properties->'note' as c, properties.email as d, properties['note'] as e from s.c`,
    'a<c.email b<c.stage c<c.properties:note d<c.email e<c.properties:note',
  ],
  [
    `select properties->'note'->>'x' as a, properties->>stage as b, properties->>'$.*' as c from s.c`,
    'a<c.properties:note b<c.properties+c.stage c<c.properties',
  ],
  [
    `select email.upper() as a, c.name.replace('x', stage) as b, #3 as p from s.c`,
    'a<c.email b<c.name+c.stage p<c.phone',
  ],
  [
    `select list_transform([name], lambda x: x || id) as a, [id for id in [email]] as b from s.c`,
    'a<c.id+c.name b<c.email',
  ],
  [`select to_json(t) as x from (select id, name from s.c) t`, 'x<c.id+c.name'],
  [`select x.* from (select {'who': name} as x from s.c)`, 'who<c.name'],
  [`select id, unnest({'a': name, 'b': email}) from s.c`, 'id<c.id a<c.email+c.name b<c.email+c.name'],
  [
    `select part, stage, n from s.c, unnest(string_split(email, '@')) u(part), range(2) r(n)`,
    'part<c.email stage<c.stage n<',
  ],
  [`select value from s.c, json_each(properties)`, 'value<c.properties'],
  [`select v from s.c, (values ('x'), (name)) t(v)`, 'v<c.name'],
  [
    `with recursive r(a, b, c, n) as (select email, '', '', 0 from s.c union all select '', a, b, n + 1 from r where n < 3) select c, n from r`,
    'c<c.email n<',
  ],
  [`from s.d pivot (sum(amount) for stage in ('won'))`, 'id<d.id won<d.amount+d.stage?'],
  [`pivot s.c on stage using first(email) group by id`, 'id<c.id lead<c.email+c.stage?'],
  [`with p as (pivot s.d on stage, id using sum(amount)) select won_1 as x from p`, 'x<d.amount+d.id?+d.stage?'],
  [`unpivot (select id, name, email from s.c) on name, email into name k value v`, 'id<c.id k< v<c.email+c.name'],
  [`from (select id, name, email from s.c) unpivot (v for k in (name, email))`, 'id<c.id k< v<c.email+c.name'],
  [`from logins`, 'handle<c.email step<c.stage'],
  [`from growing`, 'latest<c.email previous<c.email'],
  [`from history`, 'name<c.name id<c.id dropped<! dbt_valid_from<'],
  [`from regions`, 'manager<regions.manager quota<regions.quota'],
  [`select name, amount from query_table('s.c'), s.d`, 'name<! amount<d.amount'],
  [`select min from (summarize s.c)`, 'min<!'],
  [`select 1e999 as x, name from s.c`, 'x< name<c.name'],
];

describe('the columns that feed each column', () => {
  test.each(CASES)('%s', async (sql, expected) => {
    expect(await origin(sql)).toBe(expected);
  });

  test('SQL that does not parse is of unknown origin', async () => {
    expect(await lineage.trace('select from where', ['x'])).toEqual([
      { sources: [], unknown: [expect.stringContaining('parser')] },
    ]);
  });
});

describe('masks', () => {
  test('none of those queries shows a personal value', async () => {
    for (const [sql] of CASES) {
      const { names, rows } = await run(sql);
      expect(JSON.stringify(await lineage.maskRows(sql, rows, names)), sql).not.toMatch(/ann|867/i);
    }
  });

  test.each([
    ['email', '•••@acme.com'],
    [`coalesce(nullif(trim(lower(email)), ''), 'none')`, '•••@acme.com'],
    [`properties->>'email'`, '•••@acme.com'],
    ['reverse(email)', '•••'],
    ['coalesce(email, name)', '•••'],
    ['phone', '•••09'],
    ['phone[:10]', '•••'],
    [`replace(phone, '-', '')::bigint`, '•••'],
    [`properties->>'lifecycle'`, 'lead'],
    [`properties->>'note'`, '•••'],
    [`stage || '-' || id`, 'lead-1'],
    [`case when email is null then 'anonymous' else 'known' end`, 'known'],
    ['count(distinct email)', 1],
    ['(select manager from regions)', '•••'],
    ['(select quota from regions)', 7],
  ])('%s shows as %s', async (expression, shown) => {
    const sql = `select ${expression} as renamed from s.c`;
    expect(await lineage.maskRows(sql, (await run(sql)).rows)).toEqual([{ renamed: shown }]);
  });
});
