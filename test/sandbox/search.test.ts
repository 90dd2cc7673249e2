import { describe, expect, it } from 'vitest';
import { connect, idsOf, where } from './client.ts';

describe('search', () => {
  it('matches by every operator', async () => {
    const { account, search } = await connect({ contacts: 0 });
    const [low, high, none] = [
      { dealname: 'Blue Harbor', amount: 9, closedate: '2026-01-01T00:00:00Z' },
      { dealname: 'Red Harbor', amount: 10, closedate: '1772323200000' },
      { dealname: 'Redwood', amount: '' },
    ].map((values) => account.create('deals', values));
    const cases = [
      [where('dealname', 'EQ', 'BLUE harbor'), [low]],
      [where('amount', 'NEQ', '9.0'), [high, none]],
      [where('amount', 'LT', 10), [low]],
      [where('amount', 'LTE', 10), [low, high]],
      [where('amount', 'GT', '9'), [high]],
      [where('closedate', 'GTE', '2026-03-01T00:00:00Z'), [high]],
      [where('closedate', 'BETWEEN', '1767225600000', { highValue: '1772323200000' }), [low, high]],
      [where('dealname', 'IN', undefined, { values: ['redwood', 'Red Harbor'] }), [none]],
      [where('amount', 'NOT_IN', undefined, { values: [10] }), [low, none]],
      [where('hs_object_id', 'IN', undefined, { values: [none, low, '1'] }), [low, none]],
      [where('hs_object_id', 'BETWEEN', low, { highValue: high }), [low, high]],
      [where('hs_object_id', 'LT', high), [low]],
      [where('amount', 'HAS_PROPERTY'), [low, high]],
      [where('amount', 'NOT_HAS_PROPERTY'), [none]],
      [where('dealname', 'CONTAINS_TOKEN', 'red'), [high]],
      [where('dealname', 'CONTAINS_TOKEN', 'r*d*'), [high, none]],
      [where('dealname', 'NOT_CONTAINS_TOKEN', '*harb*'), [none]],
    ];
    for (const [filter, expected] of cases) {
      expect(idsOf((await search('deals', { filters: [filter] })).body.results), JSON.stringify(filter)).toEqual(
        expected,
      );
    }
    const filterGroups = [{ filters: [cases[2][0], cases[3][0]] }, { filters: [cases[13][0]] }];
    expect(idsOf((await search('deals', { filterGroups })).body.results)).toEqual([low, none]);
    expect(idsOf((await search('deals', { query: 'red' })).body.results)).toEqual([high, none]);
    const sorted = async (sort) => idsOf((await search('deals', { sorts: [sort] })).body.results);
    expect(await sorted({ propertyName: 'amount', direction: 'DESCENDING' })).toEqual([high, low, none]);
    expect(await sorted('-hs_object_id')).toEqual([none, high, low]);
  });

  it('stops offsets at 10,000, while paging by id gets through one crowded millisecond', async () => {
    const { sandbox, account, search } = await connect({ contacts: 11_000 });
    const changed = account.ids('contacts').slice(0, 10_300);
    account.updateMany('contacts', changed, {}, { at: '2026-12-01T00:00:00Z' });
    const since = where('lastmodifieddate', 'GTE', Date.UTC(2026, 11, 1));
    const page = (after) => search('contacts', { filters: [since], limit: 200, after });
    expect((await page('9800')).body).toMatchObject({ total: 10_300, paging: { next: { after: '10000' } } });
    expect((await page('9801')).status).toBe(400);
    sandbox.set({ searchEdge: 'truncate', searchTotalCap: 10_000 });
    const { total, results } = (await page('9801')).body;
    expect([total, results.length, (await page('10000')).status]).toEqual([10_000, 199, 400]);

    const seen = [];
    for (let more = true; more;) {
      const filters = [since, where('hs_object_id', 'GT', seen.at(-1) ?? '0')];
      const { body } = await search('contacts', { filters, sorts: ['hs_object_id'], limit: 200 });
      seen.push(...idsOf(body.results));
      more = Boolean(body.paging);
    }
    expect(seen).toEqual(changed);
  });

  it('refuses what is past its limits, and accepts what is at them', async () => {
    const { sandbox, search } = await connect();
    const groups = (...sizes) => ({
      filterGroups: sizes.map((size) => ({ filters: Array(size).fill(where('email', 'HAS_PROPERTY')) })),
    });
    const wide = { properties: Array(400).fill('firstname') };
    const statuses = (...bodies) => Promise.all(bodies.map(async (body) => (await search('contacts', body)).status));
    expect(await statuses(groups(6, 6, 2, 2, 2), { limit: 200 }, wide)).toEqual([200, 200, 200]);
    const refused = [
      groups(1, 1, 1, 1, 1, 1),
      groups(7),
      groups(6, 6, 6, 1),
      { limit: 201 },
      { sorts: ['email', 'createdate'] },
      { sorts: ['nonsense'] },
      { filters: [where('nonsense', 'EQ', 'x')] },
      { filters: [where('email', 'LIKE', 'x')] },
      { filters: [where('email', 'EQ')] },
      { filters: [where('createdate', 'GT', 'yesterday')] },
      { filters: [where('bank_account', 'HAS_PROPERTY')] },
    ];
    expect(await statuses(...refused)).toEqual(refused.map(() => 400));
    expect(await statuses({ filters: [where('lastmodifieddate', 'GTE', 0)] })).toEqual([500]);
    sandbox.set({ searchBodyLimit: 3000 });
    expect(await statuses(wide, {})).toEqual([400, 200]);
  });

  it('finds no contact by hs_lastmodifieddate', async () => {
    const { search } = await connect();
    const total = async (name) => (await search('contacts', { filters: [where(name, 'GTE', 1000)] })).body.total;
    expect([await total('hs_lastmodifieddate'), await total('lastmodifieddate')]).toEqual([0, 300]);
  });

  it('can give short pages that are not the last', async () => {
    const { body } = await (await connect({ searchShortPages: true })).search('contacts', { limit: 100 });
    expect([body.results.length, body.paging.next.after]).toEqual([60, '60']);
  });
});

describe('a lagging index', () => {
  it('matches on old values and returns new ones until it catches up', async () => {
    const { sandbox, account, search } = await connect({ contacts: 0, searchLagMs: 60_000 });
    const id = account.create('deals', { amount: 1 });
    const amounts = async (amount) =>
      (await search('deals', { filters: [where('amount', 'EQ', amount)] })).body.results.map(
        (deal) => deal.properties.amount,
      );
    expect(await amounts(1)).toEqual([]);
    sandbox.advance(40_000);
    account.update('deals', id, { amount: 2 });
    sandbox.advance(20_000);
    expect([await amounts(1), await amounts(2)]).toEqual([['2'], []]);
    sandbox.advance(40_000);
    expect([await amounts(1), await amounts(2)]).toEqual([[], ['2']]);
  });

  it.each([
    ['gone', 4, 4],
    ['counted', 5, 4],
    ['returned', 5, 5],
  ])('shows an archived record as %s', async (removedInSearch, total, returned) => {
    const { sandbox, account, search } = await connect({ contacts: 5, searchLagMs: 60_000, removedInSearch });
    const [id] = account.ids('contacts');
    account.update('contacts', id);
    account.archive('contacts', id);
    const sizes = async () => {
      const { body } = await search('contacts', {});
      return [body.total, body.results.length];
    };
    expect(await sizes()).toEqual([total, returned]);
    sandbox.advance(60_000);
    expect(await sizes()).toEqual([4, 4]);
  });
});
