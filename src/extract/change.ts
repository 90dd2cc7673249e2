import type { Column } from '../sdk/columns.ts';
import { quoteName, quoteText } from '../staging/sql.ts';
import { POSITION, type Table, UNFIT } from './table.ts';
import { convertSql, isUnfitSql } from './values.ts';

/** Rows and deletions that go into a stream's tables in one step, as queries that read them from files. */
export interface Change {
  /** The columns that its rows change, if they are not whole. */
  readonly only?: readonly string[];
  /** Selects POSITION, `_dlt_id`, the table's columns and UNFIT. Undefined if there is no row for this table. */
  rows(table: Table): string | undefined;
  /** Selects the same for the key columns. Undefined if nothing is deleted. */
  deletes(table: Table): string | undefined;
  /** Frees its files. */
  discard(): void;
}

/** Makes a {@link Change} query from one with `position`, `id`, and an expression of text for each column. */
export function typedSelect(
  query: string,
  columns: readonly (readonly [string, Column])[],
  texts: readonly string[],
): string {
  const converted = columns.map(([, { type }], n) =>
    type === 'json' ? `, ${texts[n]}::json as v${n}` : `, ${convertSql(texts[n] ?? '', type)} as v${n}`,
  );
  const unfit = columns.flatMap(([name, { type }], n) =>
    type === 'text' || type === 'json'
      ? []
      : [`case when ${isUnfitSql(texts[n] ?? '', `v${n}`)} then ${quoteText(`${JSON.stringify(name)},`)} end`],
  );
  return `select position as ${POSITION}, id as _dlt_id${columns.map(([name], n) => `, v${n} as ${quoteName(name)}`).join('')},
      concat('', ${unfit.join(', ') || "''"}) as ${UNFIT}
    from (select *${converted.join('')} from (${query}))`;
}
