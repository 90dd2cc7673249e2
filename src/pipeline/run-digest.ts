import type { ModelResult, StreamResult, TableResult } from '../staging/results.ts';
import { RunHistory } from './run-history.ts';
import { overviewOf, type RunOverview, type RunRecord } from './run-record.ts';

interface Dated<Result> {
  readonly result: Result;
  /** When its run began. */
  readonly at: string;
}

export interface Latest<Result> extends Dated<Result> {
  /** The last that went well. */
  readonly good?: Dated<Result>;
}

/** The history of finished runs, folded. Each record is read once, so a long-lived process can ask often. */
export class RunDigest {
  /** By their subjects in a run's events. */
  readonly streams = new Map<string, Latest<StreamResult>>();
  readonly models = new Map<string, Latest<ModelResult>>();
  readonly tables = new Map<string, Latest<TableResult>>();
  readonly totals = { runs: new Map<RunRecord['status'], number>(), rowsRead: 0, rowsWritten: 0, calls: 0 };
  last?: RunOverview;
  lastGood?: RunOverview;
  readonly #history: RunHistory;

  constructor(stateDir: string) {
    this.#history = new RunHistory(stateDir);
  }

  /** Takes in the runs that have finished since the last call. */
  update(): this {
    const known = this.last?.id ?? '';
    for (const run of this.#history.records()) {
      if (run.id <= known) break;
      if (run.status !== 'running') this.#add(run);
    }
    return this;
  }

  /** Runs come in any order, so that none has to be kept in memory. */
  #add(run: RunRecord): void {
    const overview = overviewOf(run);
    const { totals } = this;
    totals.runs.set(run.status, (totals.runs.get(run.status) ?? 0) + 1);
    for (const key of ['rowsRead', 'rowsWritten', 'calls'] as const) totals[key] += overview[key];
    if (run.id > (this.last?.id ?? '')) this.last = overview;
    if (run.status === 'ok' && run.id > (this.lastGood?.id ?? '')) this.lastGood = overview;
    for (const result of run.streams) note(this.streams, `${result.source}.${result.stream}`, result, run.startedAt);
    for (const result of run.models) note(this.models, result.model, result, run.startedAt);
    for (const result of run.tables) note(this.tables, `${result.destination}: ${result.table}`, result, run.startedAt);
  }
}

function note<Result extends { readonly status: string }>(
  known: Map<string, Latest<Result>>,
  subject: string,
  result: Result,
  at: string,
): void {
  const before = known.get(subject);
  const isGoodNews = result.status === 'ok' && at > (before?.good?.at ?? '');
  const latest = before && before.at > at ? before : { result, at };
  known.set(subject, { ...latest, good: isGoodNews ? { result, at } : before?.good });
}
