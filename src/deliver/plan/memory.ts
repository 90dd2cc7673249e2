import { createHash } from 'node:crypto';
import type { Connection } from '../../staging/database.ts';
import { Documents } from '../../staging/documents.ts';
import { METADATA_SCHEMA } from '../../staging/format.ts';
import { quoteName } from '../../staging/sql.ts';
import type { Route } from '../route.ts';
import { encodedValue, faultsOf } from './rows.ts';

/**
 * What staging remembers of a destination table as a whole. Its rows are in a table of their own: the key columns,
 * `hash` of the values there (NULL if they are not the model's), `ref`, `marked` if stamped as deleted, and
 * `delivered` if the model has ever had the row.
 */
export interface Recollection {
  /** Of the table, its key and the scope. With another, nothing that is remembered applies. */
  readonly place: string;
  /** Of all that decides which values are sent. With another, only `delivered` and `mirrored` still apply. */
  readonly layout: string;
  /** The destination's, after the last delivery. */
  readonly witness?: string;
  /** When the table was last read back, in epoch milliseconds. */
  readonly readAt: number;
  /** The model's, if all of it was delivered. */
  readonly revision?: string;
  /** Of the model's rows, if all were delivered. It shows when a new build has changed none. */
  readonly checksum?: string;
  readonly modelRows: number;
  /** The destination had some key more than once, so its rows are read back before any is written. */
  readonly heldRepeats: boolean;
  /** The table has been made equal to the model, so any other row in it came later and is a stray. */
  readonly mirrored: boolean;
}

export const recollections = new Documents<Recollection>('delivery');

export function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 20);
}

/** Where a route's memory is kept, and what it has to say to apply. */
export interface MemorySlot extends Pick<Recollection, 'place' | 'layout'> {
  readonly name: string;
  readonly rows: string;
}

/** `engine` is DuckDB's version: another may hash differently. */
export function memorySlot(destination: string, route: Route, engine: string): MemorySlot {
  const { mapping, table, key, scope, columns } = route;
  const name = `${destination}: ${mapping.table}`;
  return {
    name,
    rows: rowsTable(name),
    place: digest([
      table.id,
      key.map(({ target, encoding }) => [target.name, encoding.type]),
      scope.map(({ column, value }) => [column.alias, value]),
    ]),
    layout: digest([
      engine,
      mapping.model,
      mapping.mode,
      columns.map((column) => [
        column.target.name,
        column.target.type,
        column.source.type,
        encodedValue(route, column),
      ]),
      faultsOf(route).map(({ when }) => when),
    ]),
  };
}

/** Whether this environment has delivered to a destination of that name. */
export async function hasDelivered(connection: Connection, destination: string): Promise<boolean> {
  return [...(await recollections.all(connection)).keys()].some((name) => name.startsWith(`${destination}: `));
}

/**
 * For staging that was restored from a copy, since when more may have been delivered. A witness shows that, except
 * where a memory is trusted for a time: that time is now over.
 */
export async function distrustMemory(connection: Connection): Promise<void> {
  const all = [...(await recollections.all(connection))];
  const distrusted = all.map(([name, known]) => [name, { ...known, readAt: 0 }] as const);
  await connection.transaction(() => recollections.put(connection, Object.fromEntries(distrusted)));
}

/** For staging that came from another environment, whose deliveries give this one no right to delete. */
export async function forgetDeliveries(connection: Connection): Promise<void> {
  const names = [...(await recollections.all(connection)).keys()];
  await connection.transaction(async () => {
    for (const name of names) await connection.run(`drop table if exists ${rowsTable(name)}`);
    await recollections.remove(connection, names);
  });
}

function rowsTable(name: string): string {
  return quoteName(METADATA_SCHEMA, `delivered_${digest(name)}`);
}
