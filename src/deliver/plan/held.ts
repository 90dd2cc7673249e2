// The rows that a destination holds, and how the model's are compared with them. Wide rows are slow to keep and to
// join, so most values are compared by one hash.
import type { Connection } from '../../staging/database.ts';
import { rowHash } from '../../staging/row-hash.ts';
import type { Wanted } from '../destination.ts';
import type { Route, RoutedColumn } from '../route.ts';
import { differ } from '../values/encoding.ts';
import { aliases, anyOf, passes } from './rows.ts';

/**
 * Reads the destination's rows into the temporary table `into`, with what {@link differsFromHeld} needs, and with
 * `allValues` the rest too. Those without a key are someone else's, and are left out.
 */
export function readHeld(
  connection: Connection,
  route: Route,
  into: string,
  { allValues, ...wanted }: Wanted & { readonly allValues: boolean },
): Promise<void> {
  const { columns, key, mark } = route;
  const kept = columns.filter(
    (column) => allValues || key.includes(column) || column === mark || isComparedByValue(column),
  );
  const hash = plainHash(route, ({ alias, encoding }) => [alias, encoding.decode?.(alias) ?? alias]);
  const conditions = [...key.map(({ alias }) => `${alias} is not null`), passes(route, wanted.filters)];
  return route.table.readBack(route, wanted, (rows) =>
    connection.run(
      `create or replace temp table ${into} as
       select ref, ${hash} as plain_hash, ${aliases(kept)} from (${rows}) where ${conditions.join(' and ')}`,
    ),
  );
}

/** What `plain_hash` would be if the destination held the encoded row `e`. */
export function sentHash(route: Route): string {
  return plainHash(route, ({ alias }) => [`e.${alias}`, `e.${alias}`]);
}

/** Whether the encoded row `e` differs from the held row `h`. */
export function differsFromHeld(route: Route): string {
  const byValue = route.columns.filter(isComparedByValue).map(valueDiffers);
  return anyOf([`${sentHash(route)} is distinct from h.plain_hash`, ...byValue]);
}

/** Whether one value of the encoded row `e` differs from that of the held row `h`. */
export function valueDiffers({ alias, encoding }: RoutedColumn): string {
  return differ(encoding, `e.${alias}`, `h.${alias}`);
}

/** Whether a held row carries the stamp of `mark_deleted`. */
export function isMarked({ mark }: Route, held: string): string {
  if (!mark) return 'false';
  const value = `${held}.${mark.alias}`;
  return mark.source.type === 'BOOLEAN' ? `coalesce(try_cast(${value} as BOOLEAN), false)` : `${value} is not null`;
}

function isComparedByValue({ compared, encoding }: RoutedColumn): boolean {
  return compared && encoding.differs !== undefined;
}

/** `valueOf` gives a value as it is and as it is encoded. The first tells NULL from what could not be decoded. */
function plainHash(route: Route, valueOf: (column: RoutedColumn) => readonly [string, string]): string {
  const plain = route.columns.filter((column) => column.compared && !isComparedByValue(column));
  return rowHash(
    plain.flatMap((column) => {
      const [raw, encoded] = valueOf(column);
      const value = { sql: encoded, type: column.encoding.type };
      return column.encoding.decode ? [value, { sql: `${raw} is null`, type: 'BOOLEAN' }] : value;
    }),
  );
}
