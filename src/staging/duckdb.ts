import { createRequire } from 'node:module';
import type * as DuckDB from '@duckdb/node-api';

/** Loads DuckDB on first use. `import()` would first scan its 170 CommonJS files for exports, and take twice as long. */
export function duckdb(): typeof DuckDB {
  return createRequire(import.meta.url)('@duckdb/node-api') as typeof DuckDB;
}
