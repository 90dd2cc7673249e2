import type { Columns, ColumnType, Row } from '../sdk/columns.ts';
import { MflowError } from '../sdk/errors.ts';
import type { RecordQuery } from '../sdk/inspect.ts';
import { columnNamed, comparable, type Comparable, compareValues, rowFilter, valueIn } from '../sdk/match.ts';
import type { Resource } from '../sdk/resource.ts';

/** Rows straight from a source, in the form in which it yields them to staging. */
export interface SourceRows {
  /** As the source describes them today. */
  readonly columns: Columns;
  readonly pages: AsyncIterable<readonly Row[]>;
}

type Pages = AsyncGenerator<readonly Row[]>;

/** Asks a resource for records, leaving staging alone. What the resource cannot filter or sort itself is done here. */
export async function sourceRows(resource: Resource, query: RecordQuery, signal: AbortSignal): Promise<SourceRows> {
  let columns = (await resource.describe?.()) ?? resource.columns;
  let pages: AsyncIterable<readonly Row[]> =
    resource.query?.(query) ?? resource.scan?.(query) ?? everything(resource, signal);
  if (resource.contract) ({ columns, pages } = await withFields(columns, pages));
  for (const name of query.columns ?? []) columnNamed(resource.name, columns, name);
  if (!resource.query) pages = filtered(pages, resource, columns, query);
  if (query.order && (query.ids || !resource.query)) pages = sorted(pages, resource, columns, query.order);
  return { columns, pages };
}

/** A first load that goes nowhere. */
async function* everything(resource: Resource, signal: AbortSignal): Pages {
  const ignore = (): void => undefined;
  const staged = { query: (): Promise<never[]> => Promise.resolve([]), canConsult: false };
  const context = { state: undefined, full: true, staged, signal, expect: ignore, warn: ignore, countUnfit: ignore };
  if (resource.after !== undefined) throw onlyStaged(resource, `depends on the staged rows of ${resource.after}`);
  for await (const batch of resource.read(context)) {
    if ('files' in batch) throw onlyStaged(resource, 'is read from files by DuckDB');
    if ('rows' in batch && !batch.only) yield batch.rows;
  }
}

function onlyStaged({ name }: Resource, reason: string): MflowError {
  return new MflowError('only_staged', `The stream ${name} ${reason}, so it cannot be looked at without staging it.`, {
    hint: `Run "mflow extract ${name}", then query it with "mflow sql".`,
  });
}

/** Where columns are inferred, the fields of the first page stand in for them. */
async function withFields(declared: Columns, pages: AsyncIterable<readonly Row[]>): Promise<SourceRows> {
  const iterator = pages[Symbol.asyncIterator]();
  let first = await iterator.next();
  while (!first.done && first.value.length === 0) first = await iterator.next();
  const rows = first.done ? [] : first.value;
  const types: Readonly<Record<string, ColumnType>> = { number: 'double', boolean: 'boolean', object: 'json' };
  const fields: Record<string, ColumnType> = {};
  for (const [name, value] of rows.flatMap((row) => Object.entries(row))) {
    fields[name] = value === null ? (fields[name] ?? 'text') : (types[typeof value] ?? 'text');
  }
  async function* again(): Pages {
    yield rows;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { columns: { ...fields, ...declared }, pages: again() };
}

async function* filtered(
  pages: AsyncIterable<readonly Row[]>,
  { name, key }: Resource,
  columns: Columns,
  { ids, where = [] }: RecordQuery,
): Pages {
  const meets = rowFilter(name, columns, where);
  const wanted = new Set(ids);
  for await (const rows of pages) yield rows.filter((row) => meets(row) && (!ids || wanted.has(idOf(row, key))));
}

/** What `--id` goes by: the first column of the key. */
export function idOf(row: Row, [column = 'id']: readonly string[] = []): string {
  const value = row[column];
  return typeof value === 'string' ? value : JSON.stringify(value);
}

async function* sorted(
  pages: AsyncIterable<readonly Row[]>,
  { name }: Resource,
  columns: Columns,
  { by, descending }: NonNullable<RecordQuery['order']>,
): Pages {
  const column = columnNamed(name, columns, by);
  const keyed: { row: Row; key: Comparable | undefined }[] = [];
  for await (const rows of pages) {
    for (const row of rows) {
      const value = valueIn(row, by, column);
      keyed.push({ row, key: value === null ? undefined : comparable(column.type, value) });
    }
  }
  yield keyed.sort((a, b) => compareValues(a.key, b.key, descending)).map(({ row }) => row);
}
