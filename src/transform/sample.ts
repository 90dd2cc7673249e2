import type { Column } from '../sdk/columns.ts';
import type { JsonObject } from '../sdk/json.ts';
import type { Connection, Database } from '../staging/database.ts';
import { quoteName } from '../staging/sql.ts';
import { SQL_TYPES } from '../staging/streams.ts';
import type { Stream } from './graph/nodes.ts';
import { quoteRelation } from './sql/relation.ts';

/** Puts a resource's rows into a stream's table. As in `extract`, a value that is empty or does not fit is NULL. */
export async function fillStream(
  database: Database,
  connection: Connection,
  { relation, declared }: Stream,
  rows: readonly JsonObject[],
): Promise<void> {
  if (rows.length === 0) return;
  const columns = Object.entries(declared.columns);
  const values = columns.map(
    ([name, { type }], at) => `try_cast(nullif(texts[${at + 1}], '') as ${SQL_TYPES[type]}) as ${quoteName(name)}`,
  );
  await database.allowWidth(connection, columns.length);
  await connection.run(
    `insert into ${quoteRelation(relation)} by name
     select ${[...values, 'now() as extracted_at'].join(', ')} from unnest(from_json(?, '[["text"]]')) as _(texts)`,
    [JSON.stringify(rows.map((row) => columns.map(([name, column]) => textOf(row, name, column))))],
  );
}

/** Text, or a Date, which becomes text in JSON. */
function textOf(row: JsonObject, name: string, { type, within, origin = name }: Column): unknown {
  const holder = within === undefined ? undefined : (row[within] as JsonObject | undefined);
  const value = row[name] ?? holder?.[origin] ?? '';
  const isSpelt = value === '' || (typeof value === 'string' && type !== 'json') || value instanceof Date;
  return isSpelt ? value : JSON.stringify(value);
}
