import './quick-pace.ts';
import { describe, expect, test } from 'vitest';
import { DEALS, numbered, scenario } from './scenario.ts';

const keysUpTo = (last: number) => Array.from({ length: last }, (_, at) => `k${String(at + 1).padStart(3, '0')}`);

describe('a limit', () => {
  test.for(['array', 'object'] as const)('of rate is waited out without extending it (%s)', async (rateErrorShape) => {
    const { base, sync, keys } = scenario({ settings: { rateErrorShape, penaltyMs: 300 } });
    base.onCall = ({ kind }) => {
      if (kind !== 'upsert') return;
      base.penalize();
      base.onCall = undefined;
    };
    const { sent, inserted } = await sync({ deals: numbered(1, 5) });
    expect(sent.map(({ status }) => status)).toEqual([200, 429, 200]);
    expect([inserted, await keys()]).toEqual([5, keysUpTo(5)]);
  });

  test('of calls a month stops the run, and the next sends only the rest', async () => {
    const { base, attempt, sync, keys } = scenario({ settings: { monthlyCalls: 5 } });
    const stopped = await attempt({ deals: numbered(1, 300) });
    expect(stopped).toMatchObject({ codes: ['airtable_quota_spent'], inserted: 30 });
    const refused = stopped.sent.filter(({ status }) => status === 429).map(({ body }) => JSON.stringify(body));
    expect(new Set(refused).size).toBe(refused.length);
    expect(refused.length).toBeLessThanOrEqual(10);

    base.settings.monthlyCalls = Infinity;
    expect(await sync()).toMatchObject({ inserted: 270, updated: 0, kinds: Array(27).fill('upsert') });
    expect(await keys()).toEqual(keysUpTo(300));
  });

  test('of records stops the run, and deletes make room first', async () => {
    const { attempt, sync, keys } = scenario({ settings: { maxRecords: 10 } });
    await sync({ deals: numbered(1, 10) });
    expect(await attempt({ deals: numbered(1, 15) })).toMatchObject({
      codes: ['airtable_base_full'],
      kinds: ['upsert'],
    });
    await sync({ deals: numbered(6, 15) });
    expect(await keys()).toEqual(keysUpTo(15).slice(5));
  });

  test('of size is met by smaller batches', async () => {
    const { sync, keys } = scenario({ settings: { maxBodyBytes: 4000 } });
    await sync({ deals: numbered(1, 10, "repeat('a', 1000) as notes") });
    expect(await keys()).toEqual(keysUpTo(10));
  });
});

describe('a write whose answer is lost', () => {
  test.for([
    { answer: 503 },
    { answer: 502, applied: true },
    { answer: 'reset', applied: true },
    { answer: 'html', applied: true },
  ] as const)('creates each record once after %j', async (fault) => {
    const { base, sync, keys } = scenario();
    base.fault({ on: 'upsert', skip: 1, ...fault });
    expect(await sync({ deals: numbered(1, 25) })).toMatchObject({ inserted: 25, updated: 0 });
    expect(await keys()).toEqual(keysUpTo(25));
    expect((await sync()).kinds).toEqual([]);
  });

  test('and which takes effect after its repeat leaves no copies', async () => {
    const { base, sync, keys } = scenario();
    base.fault({ on: 'upsert', answer: 503, applied: 'after_next_write' });
    expect((await sync({ deals: numbered(1, 5) })).kinds).toEqual(['list', 'upsert', 'upsert', 'list', 'delete']);
    expect(await keys()).toEqual(keysUpTo(5));
    expect((await sync({ deals: numbered(1, 4) })).kinds).toEqual(['get', 'delete']);
    expect(await keys()).toEqual(keysUpTo(4));
  });

  test('for good makes the next run read the table back', async () => {
    const { base, attempt, sync, keys } = scenario();
    await sync({ deals: numbered(1, 3) });
    base.fault({ on: 'upsert', answer: 500, applied: true, times: 4 });
    expect((await attempt({ deals: numbered(1, 4) })).codes).toEqual(['http_server_error']);
    await sync({ deals: numbered(1, 3) });
    expect(await keys()).toEqual(keysUpTo(3));
  });

  test('in a proxy that answers for Airtable is not taken for done', async () => {
    const { base, attempt, sync } = scenario();
    base.fault({ on: 'upsert', answer: 200, body: {} });
    expect((await attempt({ deals: numbered(1, 3) })).codes).toEqual(['airtable_unconfirmed']);
    expect(await sync()).toMatchObject({ inserted: 3, kinds: ['list', 'upsert'] });
  });

  test('is not repeated if it creates without matching', async () => {
    const { base, attempt, sync, keys } = scenario();
    base.fault({ on: 'create', answer: 'reset', applied: true });
    expect((await attempt({ deals: "select unnest(['a', 'A']) as id" })).kinds).toEqual(['list', 'create']);
    await sync();
    expect(await keys()).toEqual(['A', 'a']);
  });

  test('and which deleted is not an error the second time', async () => {
    const { base, sync, keys } = scenario();
    await sync({ deals: numbered(1, 3) });
    base.fault({ on: 'delete', answer: 'reset', applied: true });
    expect((await sync({ deals: numbered(1, 1) })).deleted).toBe(2);
    expect(await keys()).toEqual(['k001']);
  });
});

describe('a refused batch', () => {
  const base = { Deals: { ...DEALS.Deals, owner: 'singleCollaborator' } };
  const deals = numbered(1, 10, "if(n = 7, 'stranger@example.com', null) as owner");

  test('names its row and field, and no value', async () => {
    const { attempt } = scenario({ base });
    const { messages } = await attempt({ deals });
    expect(messages).toMatch(/k007.*"owner" was refused/);
    expect(messages).not.toContain('stranger');
  });

  test('is delivered without that row under on_bad_row: skip, which is tried again', async () => {
    const { base: live, sync, keys } = scenario({ base, deals: { on_bad_row: 'skip' } });
    expect(await sync({ deals })).toMatchObject({ inserted: 9, skipped: 1, skippedRows: [{ column: 'owner' }] });
    live.addCollaborator('stranger@example.com');
    expect(await sync()).toMatchObject({ inserted: 1, skipped: 0, kinds: ['upsert'] });
    expect(await keys()).toEqual(keysUpTo(10));
  });

  test('is not searched when no row is to blame', async () => {
    const { base: live, attempt } = scenario({ deals: { on_bad_row: 'skip' } });
    live.table('Deals').field('amount').locked = true;
    const { messages, kinds } = await attempt({ deals: numbered(1, 10) });
    expect([messages, kinds]).toEqual([expect.stringContaining('field amount'), ['list', 'upsert']]);
  });
});

describe('access', () => {
  test.for(['schema.bases:read', 'data.records:read', 'data.records:write'])(
    'without %s names that scope',
    async (scope) => {
      const { base, attempt } = scenario();
      base.settings.scopes = base.settings.scopes.filter((held) => held !== scope);
      const { errors } = await attempt({ deals: numbered(1, 1) });
      expect(errors).toMatchObject([{ code: 'airtable_forbidden', hint: expect.stringContaining(scope) }]);
    },
  );

  test('that is lost is not taken for records that are gone', async () => {
    const { base, attempt, sync, keys } = scenario();
    await sync({ deals: numbered(1, 2) });
    const { scopes } = base.settings;
    for (const left of [scopes.slice(0, 2), scopes.slice(0, 1)]) {
      base.settings.scopes = left;
      expect((await attempt({ deals: numbered(1, 1) })).codes).toEqual(['airtable_forbidden']);
    }
    base.settings.scopes = scopes;
    await sync();
    expect(await keys()).toEqual(['k001']);
  });
});

test('a read-back starts again when its offset expires, and gives up if it always does', async () => {
  const { base, attempt, sync } = scenario();
  for (const [at, id] of keysUpTo(150).entries()) base.table('Deals').insert({ id, amount: at + 1 });
  base.onCall = ({ body }) => {
    if (!body.offset) return;
    base.offsets.clear();
    base.onCall = undefined;
  };
  expect(await sync({ deals: numbered(1, 150) })).toMatchObject({ unchanged: 150, kinds: Array(4).fill('list') });
  base.settings.offsetLifeMs = 0;
  expect((await attempt(undefined, { full: true })).messages).toContain('LIST_RECORDS_ITERATOR_NOT_AVAILABLE');
});

test('a run that is asked to stop hears its calls out, and the next goes on from memory', async () => {
  const { base, env, attempt, sync, keys } = scenario({ settings: { latencyMs: 40 } });
  const stopper = env.controller.current;
  base.onCall = ({ kind }) => kind === 'upsert' && stopper.abort();
  const stopped = await attempt({ deals: numbered(1, 200) });
  env.controller.current = new AbortController();
  const written = (await keys()).length;
  expect(stopped).toMatchObject({ codes: ['cancelled'], inserted: written });
  expect(await sync()).toMatchObject({
    inserted: 200 - written,
    updated: 0,
    kinds: expect.not.arrayContaining(['list']),
  });
  expect(await keys()).toEqual(keysUpTo(200));
});
