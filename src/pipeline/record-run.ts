import { randomBytes } from 'node:crypto';
import { errorsOf, toProblems, UsageError } from '../sdk/errors.ts';
import type { ModelResult, StreamResult, TableResult } from '../staging/results.ts';
import type { StageContext, StageEvent } from '../staging/stage.ts';
import { withStaging } from '../staging/staging.ts';
import type { RunRecord } from './run-record.ts';
import type { Workspace } from './workspace.ts';

/**
 * Holds staging for `work` and gathers its stages' results into a record. Failed work resolves, to a failed record;
 * only a UsageError, or staging that is in use, rejects.
 */
export function recordRun(
  workspace: Workspace,
  command: string,
  work: (context: StageContext) => Promise<void>,
): Promise<RunRecord> {
  const { project, signal } = workspace;
  return withStaging(project, { access: 'write', holder: `mflow ${command}`, signal }, async (staging) => {
    const began = performance.now();
    const startedAt = new Date().toISOString();
    const streams: StreamResult[] = [];
    const models: ModelResult[] = [];
    const tables: TableResult[] = [];
    const id = `${startedAt.replace(/[-:.Z]/g, '')}-${randomBytes(2).toString('hex')}`;
    const running: RunRecord = {
      id,
      command,
      env: project.env,
      status: 'running',
      startedAt,
      durationMs: 0,
      streams,
      models,
      tables,
      errors: [],
    };
    const emit = (event: StageEvent): void => {
      if (event.kind === 'finished') {
        if (event.stage === 'extract') streams.push(event.result);
        else if (event.stage === 'transform') models.push(event.result);
        else tables.push(event.result);
      }
      workspace.emit(event);
    };

    workspace.emit({ kind: 'run_started', run: running });
    let thrown: unknown;
    try {
      await work({ project, staging, runId: id, signal, emit });
    } catch (error) {
      thrown = error;
    }
    const errors = thrown === undefined || signal.aborted ? [] : toProblems(thrown);
    const isSound = [...streams, ...models, ...tables].every(({ status }) => status === 'ok' || status === 'disabled');
    const status = isSound && thrown === undefined ? 'ok' : signal.aborted ? 'cancelled' : 'failed';
    const run: RunRecord = { ...running, status, errors, durationMs: Math.round(performance.now() - began) };
    workspace.emit({ kind: 'run_finished', run });
    if (errorsOf(thrown).some((error) => error instanceof UsageError)) throw thrown;
    return run;
  });
}
