import { describe, expect, it } from 'vitest';
import { OBJECTS, connect, idsOf } from './client.ts';

describe('properties', () => {
  it('follow additions, new types and removals, in definitions and in records', async () => {
    const { account, call } = await connect();
    const [first] = account.records('deals');
    const definition = async (query = '') =>
      (await call(`/crm/properties/2026-09/deals${query}`)).body.results.find(({ name }) => name === 'seats');
    const record = async () => (await call(`${OBJECTS}/deals/${first.id}?properties=seats`)).body;
    expect((await record()).properties).not.toHaveProperty('seats');

    account.addProperty('deals', { name: 'seats' }, (id) => `${id}0`);
    expect(await record()).toMatchObject({ updatedAt: first.updatedAt, properties: { seats: `${first.id}0` } });
    expect(account.get('deals', account.create('deals')).properties.seats).toBeNull();
    account.changeProperty('deals', 'seats', { type: 'number' });
    expect(await definition()).toMatchObject({ type: 'number', fieldType: 'number' });
    account.removeProperty('deals', 'seats');
    expect([await definition(), await definition('?archived=true')]).toMatchObject([undefined, { archived: true }]);
    expect((await record()).properties).not.toHaveProperty('seats');
  });

  it('hide sensitive ones, and fail a whole request that names one without its scope', async () => {
    const { account, call, batch, search } = await connect();
    const names = async (query) =>
      (await call(`/crm/properties/2026-09/contacts${query}`)).body.results.map(({ name }) => name);
    expect(await names('')).not.toContain('passport_number');
    expect(await names('?dataSensitivity=sensitive')).toEqual(['passport_number']);
    const properties = ['email', 'passport_number'];
    const statuses = async () =>
      [
        await call(`${OBJECTS}/contacts?properties=${properties}`),
        await search('contacts', { properties }),
        await batch('contacts', [account.ids('contacts')[0]], { properties }),
      ].map(({ status }) => status);
    expect(await statuses()).toEqual([403, 403, 403]);
    account.grantScopes('crm.objects.contacts.sensitive.read');
    expect(await statuses()).toEqual([200, 200, 200]);
  });
});

it('pages owners, and lists deactivated ones apart', async () => {
  const { account, listAll } = await connect({ counts: { owners: 150 } });
  const added = account.addOwner({ email: 'new@example.com' });
  account.updateOwner(account.owners()[0].id, { archived: true });
  const [active, left] = [await listAll('/crm/owners/2026-09'), await listAll('/crm/owners/2026-09?archived=true')];
  expect([active.length, left.length]).toEqual([125, 26]);
  expect(left[0]).toMatchObject({ userId: null, userIdIncludingInactive: expect.any(Number) });
  expect(idsOf(await listAll('/crm/owners/2026-09?email=new@example.com'))).toEqual([added]);
});

it('serves pipelines as they change, in this account alone', async () => {
  const { sandbox, account, call } = await connect({ accounts: 2 });
  account.removeStage('tickets', '0', '2');
  account.setStage('tickets', '0', { id: '1', label: 'Fresh' });
  account.removePipeline('tickets', '81553020');
  account.addPipeline('tickets', '9', 'Returns', [{ id: '91' }]);
  expect((await call('/crm/pipelines/2026-09/tickets')).body.results).toMatchObject([
    {
      id: '0',
      stages: [
        { id: '1', label: 'Fresh', displayOrder: 0 },
        { id: '3' },
        { id: '4', metadata: { ticketState: 'CLOSED' } },
      ],
    },
    { id: '9', stages: [{ id: '91', metadata: { ticketState: 'OPEN' } }] },
  ]);
  expect(idsOf(sandbox.accounts[1].pipelines('tickets'))).toEqual(['0', '81553020']);
});

it('lists custom objects, and keeps one apart from a built-in object of its name', async () => {
  const { account, call } = await connect();
  const typeId = account.addObject('products', [{ name: 'colour' }]);
  const id = account.create(typeId, { colour: 'red' });
  const { results } = (await call('/crm-object-schemas/2026-09/schemas')).body;
  expect(results).toMatchObject([{ name: 'subscriptions' }, { name: 'products', objectTypeId: typeId }]);
  for (const name of [typeId, 'p_products', results[1].fullyQualifiedName]) {
    expect((await call(`${OBJECTS}/${name}?properties=colour`)).body.results).toMatchObject([
      { id, properties: { colour: 'red' } },
    ]);
  }
  expect(account.count('products')).toBe(12);
});

describe('associations', () => {
  const BATCH = '/crm/associations/2026-09/companies/contacts/batch/read';

  it('come inline once for each type, with a space in "line items"', async () => {
    const { account, call } = await connect({ contacts: 0 });
    const [deal, company, item] = ['deals', 'companies', 'line_items'].map((object) => account.create(object));
    account.link('deals', deal, 'companies', company, 'Primary');
    account.link('line_items', item, 'deals', deal);
    expect(
      (await call(`${OBJECTS}/deals?associations=companies,line_items,notes`)).body.results[0].associations,
    ).toEqual({
      companies: {
        results: [
          { id: company, type: 'deal_to_company_unlabeled' },
          { id: company, type: 'deal_to_company' },
        ],
      },
      'line items': { results: [{ id: item, type: 'deal_to_line_item' }] },
    });
  });

  it('are paged for each record, and a record without any makes a 207', async () => {
    const { account, call, listAll, sandbox } = await connect({ contacts: 620, counts: { companies: 0 } });
    const [large, lonely] = [account.create('companies'), account.create('companies')];
    const contacts = account.ids('contacts');
    for (const id of contacts) account.link('companies', large, 'contacts', id);

    const first = await call(BATCH, { inputs: [{ id: large }, { id: lonely }] });
    const second = await call(BATCH, { inputs: [{ id: large, after: first.body.results[0].paging.next.after }] });
    const links = [...first.body.results[0].to, ...second.body.results[0].to];
    expect([first.status, second.status, second.body.results[0].paging]).toEqual([207, 200, undefined]);
    expect(first.body.errors).toMatchObject([
      { subCategory: 'crm.associations.NO_ASSOCIATIONS_FOUND', context: { fromObjectId: [lonely] } },
    ]);
    expect(links.map(({ toObjectId }) => toObjectId)).toEqual(contacts.map(Number));
    expect(links[0].associationTypes).toEqual([{ category: 'HUBSPOT_DEFINED', typeId: 280, label: null }]);

    const inline = (await call(`${OBJECTS}/companies/${large}?associations=contacts`)).body.associations.contacts;
    const rest = await listAll(inline.paging.next.link.slice(sandbox.url.length));
    expect([...idsOf(inline.results), ...rest.map(({ toObjectId }) => String(toObjectId))]).toEqual(contacts);
  });

  it('follow archiving, restoring, merging and unlinking, in both directions', async () => {
    const { account } = await connect({ contacts: 0 });
    const [company, a, b] = ['companies', 'contacts', 'contacts'].map((object) => account.create(object));
    const staff = () => account.links('companies', 'contacts').map(({ toId }) => toId);
    for (const id of [a, b]) account.link('contacts', id, 'companies', company);
    account.archive('contacts', a);
    expect(staff()).toEqual([b]);
    account.restore('contacts', a);
    expect(staff()).toEqual([a, b]);
    const survivor = account.merge('contacts', a, b);
    expect(staff()).toEqual([survivor]);
    expect(account.links('contacts', 'companies')).toMatchObject([{ fromId: survivor, toId: company, typeId: 279 }]);
    account.unlink('contacts', survivor, 'companies', company);
    expect([staff(), account.links('contacts', 'companies')]).toEqual([[], []]);
  });
});
