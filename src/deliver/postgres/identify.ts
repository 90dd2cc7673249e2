import pLimit from 'p-limit';
import type pg from 'pg';
import type { Secret } from '../../sdk/secret.ts';
import { parseTableName } from '../table-name.ts';
import { addressOf, connect } from './connect.ts';

const AT_ONCE = 32;
/** Every account waits for the slowest answer. */
const TIMEOUT_MS = 5000;
const THIS_MACHINE = /^(\/|localhost$|127\.|\[?::1]?$)/;

/** The microsecond of its start tells a server from any other, its clones too, and any role may read it. */
const WHEREABOUTS = `select extract(epoch from pg_postmaster_start_time()) || ' ' || current_database() as database,
  coalesce((select nspname from pg_class c join pg_namespace n on n.oid = relnamespace
            where relname::text in ($1::text, lower($1)) and pg_table_is_visible(c.oid) limit 1), current_schema(), '') as schema`;

interface Whereabouts {
  readonly database: string;
  /** Where a table that is named without one is found. */
  readonly schema: string;
}

/** The database and schema of tables of one name, with one connection for each different URL. */
export function identifyInPostgres(tables: readonly { url: Secret; table: string }[]): Promise<string[]> {
  const limit = pLimit(AT_ONCE);
  const answers = new Map<string, Promise<Whereabouts>>();
  return Promise.all(
    tables.map(async ({ url, table }) => {
      const { schema, name } = parseTableName(table);
      const answer = answers.get(url.reveal()) ?? limit(() => ask(url, name).catch(() => asWritten(url)));
      answers.set(url.reveal(), answer);
      const found = await answer;
      return `${found.database} ${(schema ?? found.schema).toLowerCase()}`;
    }),
  );
}

async function ask(url: Secret, name: string): Promise<Whereabouts> {
  const patience: pg.ClientConfig = { connectionTimeoutMillis: TIMEOUT_MS, query_timeout: TIMEOUT_MS };
  const client = await connect('PostgreSQL', url, patience);
  try {
    return (await client.query<Whereabouts>(WHEREABOUTS, [name])).rows[0] as Whereabouts;
  } finally {
    await client.end();
  }
}

/** A server that does not answer must not stop the other accounts. Its own account's run will say what is wrong. */
function asWritten(url: Secret): Whereabouts {
  try {
    const { host, port, database } = addressOf('PostgreSQL', url);
    const machine = THIS_MACHINE.test(host.toLowerCase()) ? 'localhost' : host.toLowerCase();
    return { database: `${machine}:${port}/${database}`, schema: 'public' };
  } catch {
    // A URL that cannot be read leads to no table.
    return { database: crypto.randomUUID(), schema: '' };
  }
}
