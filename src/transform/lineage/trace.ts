/**
 * How a value is used, from the most to the least of it that shows in the result. A `copy` is the value itself. A
 * `tidy` one was cast, trimmed, changed in case or picked from several. A `condition` only chooses, orders or counts.
 */
export type Use = 'copy' | 'tidy' | 'expression' | 'condition';

const USES: readonly Use[] = ['copy', 'tidy', 'expression', 'condition'];

export interface ColumnName {
  /** The name of a model, or the id of a stream. */
  readonly relation: string;
  readonly column: string;
}

/** A column that feeds another. */
export interface Source extends ColumnName {
  /** The one key that is read, when the column holds JSON or a struct. */
  readonly field?: string;
  readonly use: Use;
}

/** Where a value comes from. With neither part, it is made of constants. */
export interface Trace {
  readonly sources: readonly Source[];
  /** Why there may be other sources. */
  readonly unknown: readonly string[];
}

export const CONSTANT: Trace = { sources: [], unknown: [] };

export function copyOf({ relation, column }: ColumnName): Trace {
  return { sources: [{ relation, column, use: 'copy' }], unknown: [] };
}

export function unknown(reason: string): Trace {
  return { sources: [], unknown: [reason] };
}

export function sourceKey({ relation, column, field, use }: Source): string {
  return JSON.stringify([relation, column, field, use]);
}

export function merge(traces: readonly Trace[]): Trace {
  if (traces.length <= 1) return traces[0] ?? CONSTANT;
  const sources = new Map(traces.flatMap((trace) => trace.sources.map((source) => [sourceKey(source), source])));
  return { sources: [...sources.values()], unknown: [...new Set(traces.flatMap((trace) => trace.unknown))] };
}

/** The trace of a value after one more step, which may read one `field` of it. */
export function through(trace: Trace, use: Use, field?: string): Trace {
  const sources = trace.sources.map((source): Source => {
    const narrows = field !== undefined && source.field === undefined && keepsValue(source.use);
    const steps: Use[] = [source.use, use, field === undefined || narrows ? 'copy' : 'expression'];
    return { ...source, ...(narrows && { field }), use: USES.findLast((one) => steps.includes(one)) ?? use };
  });
  return { sources, unknown: trace.unknown };
}

export function keepsValue(use: Use): boolean {
  return use === 'copy' || use === 'tidy';
}
