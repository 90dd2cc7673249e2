import { type Columns, toColumn } from '../sdk/columns.ts';
import { MflowError } from '../sdk/errors.ts';
import type { Resource } from '../sdk/resource.ts';
import { didYouMean } from '../sdk/suggest.ts';
import { type DeclaredStream, LOAD_COLUMNS, SQL_TYPES } from '../staging/streams.ts';
import { snakeCase } from './naming.ts';
import { columnOf, POSITION, UNFIT } from './table.ts';

/** Names that a stream's own columns cannot have. */
export const RESERVED_COLUMNS: readonly string[] = [...Object.keys(LOAD_COLUMNS), POSITION, UNFIT];

/** The stream that a resource fills when it has these columns. Throws if no table could be made of them. */
export function declareStream(source: string, resource: Resource, declared: Columns): DeclaredStream {
  const { name, contract } = resource;
  const inferred = contract === 'evolve' || (contract === 'freeze' && Object.keys(declared).length === 0);
  const stream: DeclaredStream = {
    source,
    name,
    enabled: resource.enabled ?? true,
    key: (resource.key ?? []).map((field) => columnNameOf(resource, declared, field)),
    columns: Object.fromEntries(Object.entries(declared).map(([column, type]) => [column, toColumn(type)])),
    bounded: resource.bounded ?? false,
    keepsDeleted: resource.keepsDeleted ?? false,
    inferred,
  };
  const refuse = (fault: string, hint?: string): never => {
    throw new MflowError('bad_stream', `The stream ${source}.${name} ${fault}.`, { hint });
  };

  const taken = new Map(RESERVED_COLUMNS.map((column) => [column, `mflow's own "${column}"`]));
  for (const [column, { type, within }] of Object.entries(stream.columns)) {
    const rival = taken.get(column.toLowerCase());
    if (rival)
      refuse(`has a column "${column}" that clashes with ${rival}`, 'Rename it. SQL names ignore letter case.');
    taken.set(column.toLowerCase(), `"${column}"`);
    if (!Object.hasOwn(SQL_TYPES, type)) {
      refuse(`gives "${column}" the unknown type "${type}"`, didYouMean(String(type), Object.keys(SQL_TYPES)));
    }
    if (within !== undefined && columnOf(stream, within)?.type !== 'json') {
      refuse(`has "${column}" within "${within}", which is not a json column`);
    }
  }
  if (resource.disposition === 'merge' && stream.key.length === 0) {
    refuse('merges its rows, but has no key', 'Name the columns that identify a row, or replace or append.');
  }
  const newest = resource.newest === undefined ? [] : [columnNameOf(resource, declared, resource.newest)];
  for (const column of inferred ? [] : [...stream.key, ...newest]) {
    if (!columnOf(stream, column)) refuse(`has no column "${column}"`, didYouMean(column, Object.keys(declared)));
  }
  return stream;
}

/** Where columns are named after fields, `key` and `newest` may name either. */
export function columnNameOf(resource: Resource, declared: Columns, field: string): string {
  return resource.contract === undefined || Object.hasOwn(declared, field)
    ? field
    : field.split('.').map(snakeCase).join('__');
}
