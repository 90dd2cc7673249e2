import { expect, vi } from 'vitest';
import { createProject } from '../support/cli.ts';
import { crmSettings, openSandbox } from '../support/crm.ts';
import { createDatabase } from '../support/postgres.ts';

export const until = <Value>(condition: () => Value | Promise<Value>) =>
  vi.waitUntil(condition, { timeout: 100_000, interval: 50 });

export const accountFile = (name: string, more: object = {}) => ({
  vars: { account: name },
  sources: { hubspot: { token: `\${TOKEN_${name}}` } },
  destinations: { warehouse: { tables: { people: { scope: { account: name } } } } },
  ...more,
});

/** A project with an environment for each of a sandbox's accounts, all mirrored into one table. */
export async function createAgency(names: string[], settings: object = {}) {
  const [sandbox, database] = await Promise.all([
    openSandbox({ contacts: 30, accounts: names.length }),
    createDatabase(),
  ]);
  await database.query(
    'create table people (account text, id text, email text, firstname text, primary key (account, id))',
  );
  const accounts = Object.fromEntries(names.map((name, index) => [name, sandbox.accounts[index]]));
  const env = {
    HUBSPOT_BASE_URL: sandbox.url,
    DATABASE_URL: database.url,
    ...Object.fromEntries(names.map((name) => [`TOKEN_${name}`, accounts[name].token])),
  };
  const people = { model: 'people', key: ['account', 'id'], mode: 'mirror' };
  const project = createProject(
    {
      'project.yml': {
        name: 'agency',
        environments: 'accounts',
        sources: { hubspot: { ...crmSettings().sources.hubspot, streams: ['contacts'] } },
        destinations: { warehouse: { type: 'postgres', url: '${DATABASE_URL}', tables: { people } } },
        ...settings,
      },
      'models/people.sql':
        "select '{{ var('account') }}' as account, id, email, firstname from {{ source('hubspot', 'contacts') }}",
      ...Object.fromEntries(names.map((name) => [`accounts/${name}.yml`, accountFile(name)])),
    },
    env,
  );

  const delivered = async (name: string) =>
    (await database.query('select id, firstname from people where account = $1', [name]))
      .map(({ id, firstname }) => `${id} ${firstname}`)
      .sort();
  const truth = (name: string) =>
    accounts[name]
      .records('contacts')
      .map(({ id, properties }) => `${id} ${properties.firstname || null}`)
      .sort();
  return {
    ...project,
    sandbox,
    database,
    accounts,
    env,
    delivered,
    isExact: async (name: string) => String(await delivered(name)) === String(truth(name)),
    async expectExact(which = names) {
      for (const name of which) expect(await delivered(name), name).toEqual(truth(name));
    },
    /** Renames one contact and deletes another. */
    change(name: string, firstname: string) {
      const [first, second] = accounts[name].ids('contacts');
      accounts[name].update('contacts', first, { firstname });
      accounts[name].archive('contacts', second);
    },
    /** Holds back the account's requests, from now until they are released. */
    hold(name: string, kinds?: string[]) {
      let release!: () => void;
      const released = new Promise<void>((resolve) => (release = resolve));
      const gate = { arrivals: 0, release };
      sandbox.beforeRequest(async ({ portalId, kind }) => {
        if (portalId !== accounts[name].portalId || kinds?.includes(kind) === false) return;
        gate.arrivals++;
        await released;
      });
      return gate;
    },
  };
}

export const statuses = ({ accounts }) =>
  Object.fromEntries(accounts.map(({ env, status, errors }) => [env, errors[0]?.code ?? status]));
