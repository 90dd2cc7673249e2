import type { Row } from '../../../src/sdk/index.ts';
import { BATCH_SIZE, type CrmRecord } from '../endpoints.ts';
import { Fetcher } from '../fetcher.ts';
import { overlap } from '../filters.ts';
import { rowMaker } from '../rows.ts';
import { confirm } from './confirm.ts';
import { idsIn, unmet } from './ledger.ts';
import { marksAfterRun } from './marks.ts';
import type { Run, Steps } from './run.ts';
import { scan, type ScanPlan } from './scan.ts';
import type { Sweep } from './state.ts';

/** Reads what a sweep names, from where it stands, and settles the staged rows that it does not meet. */
export async function* runSweep(run: Run, sweep: Sweep): Steps {
  const { selection, context, ledger } = run;
  const at = sweep.at ?? selection.startedAt;
  const save = (changes: Partial<Sweep>): ReturnType<Run['save']> =>
    run.save({ sweep: { ...sweep, ...run.state.sweep, ...changes } });
  yield run.save({ sweep: { ...sweep, at } });

  const period = overlap(run.period, { from: sweep.since });
  const staged = await ledger.ids({ from: sweep.since });
  const backfill = sweep.kind === 'backfill' ? new Backfill(run, sweep) : undefined;
  const { from = -Infinity, to = Infinity } = period;
  const isInPeriod = (record: CrmRecord): boolean => {
    const stamp = selection.stampOf(record) ?? -Infinity;
    return stamp >= from && stamp < to;
  };
  const plan: ScanPlan = {
    fetcher: backfill?.fetcher ?? run.fetcher,
    filters: run.filters(period),
    accepts: from === -Infinity && to === Infinity ? (): boolean => true : isInPeriod,
    mayList: sweep.kind !== 'changes' && selection.where.length === 0,
    concurrency: selection.settings.concurrency,
    expect: context.expect,
    warn: context.warn,
  };

  let doubts = sweep.doubts ?? [];
  for await (const { records, covered, position } of scan(plan, sweep.position)) {
    if (backfill?.fetcher.isReduced) {
      yield* run.reportFallback();
      return yield run.save({ sweep: undefined });
    }
    yield* backfill ? backfill.stage(records) : run.stage(records);
    doubts = doubts.concat(...covered.map((range) => unmet(idsIn(staged, range), records)));
    if (doubts.length >= BATCH_SIZE) {
      yield* confirm(run, doubts);
      doubts = [];
    }
    yield save({ position, doubts });
  }
  yield* confirm(run, doubts);

  const filled = { ...run.state.filled, ...run.state.sweep?.fills };
  if (backfill) return yield run.save({ sweep: undefined, filled });
  yield* confirm(run, await ledger.mergedAway());
  const marks = await marksAfterRun(run, at);
  const whole = sweep.kind === 'all' && { scope: sweep.scope, reconciledAt: at, cursor: cursorAt(run, at) };
  yield run.save({ sweep: undefined, filled, marks, ...whole });
}

export function cursorAt({ selection }: Run, at: number): number {
  return Math.min(at, selection.settings.end ?? Infinity);
}

/** Adds some properties to the rows that are staged, and leaves the rest of them alone. */
class Backfill {
  readonly fetcher: Fetcher;
  readonly #names: ReadonlySet<string>;
  readonly #columns: readonly string[];
  readonly #toRow: (record: CrmRecord) => Row;

  constructor({ selection, context }: Run, { fills = {} }: Sweep) {
    const properties = selection.properties.filter(({ name }) => Object.hasOwn(fills, name));
    this.#names = new Set(properties.map(({ name }) => name));
    this.#columns = properties.map(({ column }) => column);
    this.#toRow = rowMaker(properties, context.countUnfit);
    this.fetcher = new Fetcher(selection.endpoints, selection.namesOf(properties), {
      essential: selection.namesOf([]),
      pageSize: selection.settings.pageSize,
    });
  }

  *stage(records: readonly CrmRecord[]): Generator<{ rows: Row[]; only: readonly string[] }> {
    const rows = records.map((record) => {
      const properties = Object.fromEntries(
        Object.entries(record.properties).filter(([name]) => this.#names.has(name)),
      );
      return this.#toRow({ ...record, properties });
    });
    if (rows.length > 0) yield { rows, only: this.#columns };
  }
}
