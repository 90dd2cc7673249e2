import type { Row } from '../../src/sdk/index.ts';
import type { CrmRecord } from './endpoints.ts';
import type { Property } from './properties.ts';
import { type Spelling, SPELLINGS } from './values.ts';

/**
 * Turns records into rows. It runs for every record of a load, so it copies no value: staging takes the typed columns
 * from `properties`, and a row names a column only to correct an odd spelling.
 */
export function rowMaker(
  properties: readonly Property[],
  onUnfit?: (column: string, values: number) => void,
): (record: CrmRecord) => Row {
  const typed = new Map<string, Spelling & { readonly column: string }>();
  for (const { name, column, type } of properties) {
    const spelling = SPELLINGS[type];
    if (spelling) typed.set(name, { ...spelling, column });
  }
  return (record) => {
    const values = record.properties;
    const row: Record<string, Row[string]> = {
      id: record.id,
      created_at: record.createdAt,
      updated_at: record.updatedAt,
      archived: record.archived ?? false,
      archived_at: record.archivedAt,
      properties: values,
    };
    for (const name in values) {
      const value = values[name];
      if (value === null) values[name] = undefined;
      const field = value ? typed.get(name) : undefined;
      if (!value || !field || field.plain.test(value)) continue;
      const text = String(value).trim();
      const mended = text && field.mend(text);
      if (mended === undefined) onUnfit?.(field.column, 1);
      row[field.column] = mended ?? '';
    }
    return row;
  };
}
