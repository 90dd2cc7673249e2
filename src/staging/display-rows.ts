import {
  type DuckDBResultReader,
  DuckDBTypeId,
  type DuckDBValueConverter,
  JsonDuckDBValueConverter,
} from '@duckdb/node-api';
import type { Json, JsonObject } from '../sdk/json.ts';

/**
 * A result's rows as people and programs expect them in JSON: times in ISO 8601 and integers as numbers.
 * Decimals, JSON values and integers that a double cannot hold stay text, so that no digit is lost.
 */
export function displayRows(result: DuckDBResultReader): JsonObject[] {
  const convert: DuckDBValueConverter<Json> = (value, type) => {
    if (value === null) return null;
    if (typeof value === 'bigint' && Number.isSafeInteger(Number(value))) return Number(value);
    if (type.typeId === DuckDBTypeId.DECIMAL) return String(value).replace(/(\.\d*[1-9])0+$|\.0+$/, '$1');
    if (type.typeId === DuckDBTypeId.TIMESTAMP_TZ) {
      return isoTime((value as { micros: bigint }).micros) ?? String(value);
    }
    return JsonDuckDBValueConverter(value, type, convert as never);
  };
  return result.convertRowObjects(convert);
}

function isoTime(micros: bigint): string | undefined {
  const rest = ((micros % 1000n) + 1000n) % 1000n;
  const iso = new Date(Number((micros - rest) / 1000n)).toJSON() as string | null;
  return rest === 0n ? (iso ?? undefined) : iso?.replace('Z', `${String(rest).padStart(3, '0')}Z`);
}
