import { z, type ZodType } from 'zod';
import { COLUMN_TYPES, type ColumnType } from './columns.ts';

// Schemas for sources whose streams are declared in project.yml.

export function streamName(): z.ZodString {
  return z.string().regex(/^(?!_dlt_)\w+$/, 'must be a name of letters, digits and underscores');
}

/** One column, or a list of them. */
export function keyColumns(): ZodType<string[]> {
  return z.union([z.string(), z.array(z.string()).min(1)]).transform((key) => [key].flat());
}

export function columnTypes(): ZodType<Record<string, ColumnType>> {
  return z.record(z.string(), z.enum(COLUMN_TYPES));
}
