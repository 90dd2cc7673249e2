import type { Problem } from '../sdk/errors.ts';
import type { ModelResult, StreamResult, TableResult } from '../staging/results.ts';

/** The account of one command that did work. */
export interface RunRecord {
  /** Sorts by start time. */
  readonly id: string;
  readonly command: string;
  readonly env: string;
  /** `cancelled` stopped at a checkpoint when asked; `interrupted` was killed. */
  readonly status: 'running' | 'ok' | 'failed' | 'cancelled' | 'interrupted';
  readonly startedAt: string;
  readonly durationMs: number;
  readonly streams: readonly StreamResult[];
  readonly models: readonly ModelResult[];
  readonly tables: readonly TableResult[];
  /** What stopped the run as a whole. The errors of a stream, model or table are in its result. */
  readonly errors: readonly Problem[];
}
