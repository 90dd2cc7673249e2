import type { Problem } from '../sdk/errors.ts';
import type { ModelResult, StreamResult, TableResult } from '../staging/results.ts';

/** The account of one command that did work. */
export interface RunRecord {
  /** The version of this shape, as stored. */
  readonly format: 1;
  /** Sorts in the order of the runs. */
  readonly id: string;
  readonly command: string;
  readonly env: string;
  /** `cancelled` stopped at a checkpoint when asked; `interrupted` was killed. */
  readonly status: 'running' | 'ok' | 'failed' | 'cancelled' | 'interrupted';
  readonly startedAt: string;
  readonly durationMs: number;
  /** The project's git commit, if it has one. */
  readonly commit?: string;
  readonly streams: readonly StreamResult[];
  readonly models: readonly ModelResult[];
  readonly tables: readonly TableResult[];
  /** What stopped the run as a whole. The errors of a stream, model or table are in its result. */
  readonly errors: readonly Problem[];
}

/** A run in one line's worth of figures. */
export interface RunOverview extends Pick<
  RunRecord,
  'id' | 'command' | 'env' | 'status' | 'startedAt' | 'durationMs' | 'commit'
> {
  readonly rowsRead: number;
  /** Inserted, updated or deleted in destinations. */
  readonly rowsWritten: number;
  readonly calls: number;
  /** The first thing that went wrong. */
  readonly error?: Problem;
}

export function overviewOf(run: RunRecord): RunOverview {
  const { id, command, env, status, startedAt, durationMs, commit, streams, models, tables } = run;
  const total = (amounts: readonly number[]): number => amounts.reduce((sum, amount) => sum + amount, 0);
  const failedTests = models.flatMap(({ tests }) => tests.filter((test) => test.status === 'failed'));
  const errors = [
    ...run.errors,
    ...[...streams, ...models].flatMap((result) => result.errors),
    ...failedTests.map((test) => test.problem),
    ...tables.flatMap((result) => result.errors),
  ];
  return {
    id,
    command,
    env,
    status,
    startedAt,
    durationMs,
    commit,
    rowsRead: total(streams.map((stream) => stream.read)),
    rowsWritten: total(tables.map((table) => table.inserted + table.updated + table.deleted)),
    calls: total([...streams, ...tables].map((result) => result.calls)),
    error: errors[0],
  };
}
