import type { Column } from '../sdk/columns.ts';
import { quoteName } from './sql.ts';
import { type DeclaredStream, LOAD_COLUMNS, SQL_TYPES } from './streams.ts';

type TableColumns = Readonly<Record<string, Column>>;

const text: Column = { type: 'text', privacy: 'public' };
const bigint: Column = { type: 'bigint' };
const timestamp: Column = { type: 'timestamp' };

/** The tables that dlt keeps beside the data, which every source's schema has too. */
export const DLT_TABLES: Readonly<Record<string, TableColumns>> = {
  _dlt_loads: { load_id: text, schema_name: text, status: bigint, inserted_at: timestamp, schema_version_hash: text },
  _dlt_version: {
    version: bigint,
    engine_version: bigint,
    inserted_at: timestamp,
    schema_name: text,
    version_hash: text,
    schema: text,
  },
  _dlt_pipeline_state: {
    version: bigint,
    engine_version: bigint,
    pipeline_name: text,
    state: { type: 'text' },
    created_at: timestamp,
    version_hash: text,
    _dlt_load_id: text,
    _dlt_id: text,
  },
};

export function streamTable(stream: Pick<DeclaredStream, 'source' | 'name'>): string {
  return quoteName(stream.source, stream.name);
}

/** Creates a source's schema and its {@link DLT_TABLES}, where they are missing. */
export function createSourceSql(source: string): string {
  const tables = Object.entries(DLT_TABLES).map(
    ([name, columns]) => `create table if not exists ${quoteName(source, name)} (${definitions(columns)})`,
  );
  return [`create schema if not exists ${quoteName(source)}`, ...tables].join(';\n');
}

/** Creates a stream's table, empty, in place of any other of its name. */
export function createStreamSql(stream: Pick<DeclaredStream, 'source' | 'name' | 'columns'>): string {
  return `create or replace table ${streamTable(stream)} (${definitions({ ...stream.columns, ...LOAD_COLUMNS })})`;
}

function definitions(columns: TableColumns): string {
  return Object.entries(columns)
    .map(([name, { type }]) => `${quoteName(name)} ${SQL_TYPES[type]}`)
    .join(', ');
}
