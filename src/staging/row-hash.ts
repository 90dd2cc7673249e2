import { decimalSize, familyOf } from './duckdb-types.ts';

/**
 * A hash of a row's values. DuckDB's own is made for joins, and takes an empty list for NULL, 30 days for a month and
 * a 128-bit 0 for -1; such types are hashed with more of their content.
 */
export function rowHash(values: readonly { readonly sql: string; readonly type: string }[]): string {
  const parts = values.map(({ sql, type }) => {
    if (type.endsWith('HUGEINT') || (decimalSize(type)?.precision ?? 0) > 18) return `${sql}, sign(${sql})`;
    if (/\b(UNION|VARIANT)\b/.test(type)) return `${sql}::VARCHAR, to_json(${sql})`;
    return ['list', 'record', 'other'].includes(familyOf(type)) ? `${sql}::VARCHAR` : sql;
  });
  return `hash(${parts.join(', ') || 0})`;
}
