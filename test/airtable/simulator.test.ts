import { setTimeout as sleep } from 'node:timers/promises';
import Airtable from 'airtable';
import { afterAll, describe, test } from 'vitest';
import { type Base, startAirtable } from './simulator/index.ts';

const airtable = await startAirtable({ callsPerSecond: Infinity });
afterAll(() => airtable.close());

const DEALS = {
  Deals: {
    Key: 'singleLineText',
    Amount: 'number',
    Won: 'checkbox',
    Day: 'date',
    At: { type: 'dateTime', timeZone: 'Asia/Tokyo' },
    Stage: { type: 'singleSelect', choices: ['Open'] },
    Total: 'formula',
    Parent: { type: 'multipleRecordLinks', linkTo: 'Deals', inverse: 'Children' },
  },
};

async function send(base: Base, method: string, path: string, body?: object) {
  const headers = { authorization: `Bearer ${base.token}`, 'content-type': 'application/json' };
  const response = await fetch(`${airtable.url}/v0/${path}`, { method, headers, body: JSON.stringify(body) });
  const answer = await response.json();
  return { ...answer, status: response.status, type: answer.error?.type ?? answer.error ?? answer.errors?.[0].error };
}

const list = (base: Base, query = '') => send(base, 'GET', `${base.id}/Deals?${query}`);
const upsert = (base: Base, ...rows: object[]) =>
  send(base, 'PATCH', `${base.id}/Deals`, {
    performUpsert: { fieldsToMergeOn: ['Key'] },
    records: rows.map((fields) => ({ fields })),
  });

describe.concurrent('the Airtable simulator', () => {
  test('serves the official client', async ({ expect }) => {
    const base = airtable.createBase(DEALS);
    const deals = new Airtable({ apiKey: base.token, endpointUrl: airtable.url }).base(base.id)('Deals');
    const [a, b, c] = await deals.create(['a', 'b', 'c'].map((Key) => ({ fields: { Key, Won: false } })));
    await deals.update(b.id, { Parent: [a.id, c.id], At: '2026-01-31T09:00:00' });
    await deals.destroy([c.id]);
    const records = await deals.select({ pageSize: 1, sort: [{ field: 'Key', direction: 'desc' }] }).all();
    expect(records.map(({ fields }) => fields)).toEqual([
      { Key: 'b', Parent: [a.id], At: '2026-01-31T00:00:00.000Z' },
      { Key: 'a', Children: [b.id] },
    ]);
  });

  test('an upsert creates for no match, updates for one and fails for two', async ({ expect }) => {
    const base = airtable.createBase(DEALS);
    const id = base.table('Deals').insert({ Key: 'a', Won: true });
    const answer = await upsert(base, { Key: 'b' }, { Key: 'a', Amount: 1 }, { Key: null });
    expect(answer.updatedRecords).toEqual([id]);
    expect(answer.records.map(({ fields }) => fields)).toEqual([{ Key: 'b' }, { Key: 'a', Amount: 1, Won: true }, {}]);
    base.table('Deals').insert({ Key: 'a' });
    expect((await upsert(base, { Key: 'a' })).error.message).toMatch(/more than one record/);
  });

  test.for([
    [{ Amount: '5' }, 'INVALID_VALUE_FOR_COLUMN'],
    [{ Day: '2026-01-31T09:00:00.000Z' }, 'INVALID_VALUE_FOR_COLUMN'],
    [{ Total: 1 }, 'INVALID_VALUE_FOR_COLUMN'],
    [{ Stage: 'Won' }, 'INVALID_MULTIPLE_CHOICE_OPTIONS'],
    [{ Parent: ['Acme'] }, 'INVALID_RECORD_ID'],
    [{ Parent: ['rec00000000000000'] }, 'ROW_DOES_NOT_EXIST'],
    [{ Missing: 1 }, 'UNKNOWN_FIELD_NAME'],
  ] as const)('refuses a whole batch for %j', async ([fields, type], { expect }) => {
    const base = airtable.createBase(DEALS);
    expect(await upsert(base, { Key: 'a' }, { Key: 'b', ...fields })).toMatchObject({ status: 422, type });
    expect(base.table('Deals').rows()).toEqual([]);
  });

  test('refuses eleven records, and records that the base has no room for', async ({ expect }) => {
    const base = airtable.createBase(DEALS, { maxRecords: 9 });
    const rows = Array.from({ length: 11 }, (_, at) => ({ Key: `k${at}` }));
    expect((await upsert(base, ...rows)).type).toBe('INVALID_RECORDS');
    expect((await upsert(base, ...rows.slice(1))).type).toBe('LIMIT_CHECK_TOO_MANY_RECORDS_IN_TABLE');
  });

  test('the sixth call in a second starts a penalty that outlasts that second', async ({ expect }) => {
    const base = airtable.createBase(DEALS, { callsPerSecond: 5 });
    const answers = await Promise.all(Array.from({ length: 6 }, () => list(base)));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, 200, 200, 429]);
    await sleep(1100);
    expect((await list(base)).errors[0].error).toBe('RATE_LIMIT_REACHED');
  });

  test('a spent quota blocks records but not the schema', async ({ expect }) => {
    const base = airtable.createBase(DEALS, { monthlyCalls: 0 });
    expect(await list(base)).toMatchObject({ status: 429, type: 'PUBLIC_API_BILLING_LIMIT_EXCEEDED' });
    expect((await send(base, 'GET', `meta/bases/${base.id}/tables`)).tables[0].name).toBe('Deals');
  });

  test('an offset expires', async ({ expect }) => {
    const base = airtable.createBase(DEALS, { offsetLifeMs: 0 });
    await upsert(base, { Key: 'a' }, { Key: 'b' });
    const { offset } = await list(base, 'pageSize=1');
    expect((await list(base, `offset=${offset}`)).type).toBe('LIST_RECORDS_ITERATOR_NOT_AVAILABLE');
  });

  test('a fault strikes before or after the write', async ({ expect }) => {
    const base = airtable.createBase(DEALS);
    base.fault({ on: 'upsert', answer: 503 });
    base.fault({ on: 'upsert', answer: 'reset', applied: true });
    expect((await upsert(base, { Key: 'lost' })).type).toBe('RETRIABLE_ERROR');
    await expect(upsert(base, { Key: 'kept' })).rejects.toThrow('fetch failed');
    expect(base.table('Deals').rows()).toMatchObject([{ Key: 'kept' }]);
  });
});
