import type { Column } from '../sdk/columns.ts';
import { quoteName } from '../staging/sql.ts';
import type { DeclaredStream } from '../staging/streams.ts';

/** A stream's own table, or one of its child tables. */
export type Table = Omit<DeclaredStream, 'enabled'>;

/** A stream's own table, then its child tables. */
export type Tables = readonly [root: Table, ...children: Table[]];

/** The columns that tie a child table's row to the record whose list it was in. */
export const CHILD_COLUMNS: Readonly<Record<string, Column>> = {
  _dlt_root_id: { type: 'text', privacy: 'public' },
  _dlt_parent_id: { type: 'text', privacy: 'public' },
  _dlt_list_idx: { type: 'bigint' },
};

/** Columns that a load works with beside the table's: a row's place in the read, and its values that did not fit. */
export const POSITION = '_mflow_position';
export const UNFIT = '_mflow_unfit';

/** The column of this name. Unlike indexing, it is not fooled by a name such as `constructor`. */
export function columnOf(table: Pick<Table, 'columns'>, name: string): Column | undefined {
  return Object.hasOwn(table.columns, name) ? table.columns[name] : undefined;
}

/** Whether `i` and `s` differ in any of a table's own columns. The order of an object's keys makes no difference. */
export function differsSql(table: Pick<Table, 'columns'>): string {
  const tests = Object.entries(table.columns).map(([name, { type }]) => {
    const [incoming, staged] = [`i.${quoteName(name)}`, `s.${quoteName(name)}`];
    const differs = `${incoming} is distinct from ${staged}`;
    return type === 'json'
      ? `case when ${differs} then json_normalize(${incoming}) is distinct from json_normalize(${staged}) else false end`
      : `(${differs})`;
  });
  return `list_contains([${tests.join(', ')}], true)`;
}

export function tableOf({ source, name, key, columns, bounded, keepsDeleted, inferred }: DeclaredStream): Table {
  return { source, name, key, columns, bounded, keepsDeleted, inferred };
}
