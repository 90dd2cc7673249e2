import { BATCH_SIZE, exactTotal, type Page } from '../endpoints.ts';
import { overlap, type Period } from '../filters.ts';
import { Comparison } from './compare.ts';
import { confirm } from './confirm.ts';
import { CLOCK_STEP_MS, marksAfterRun, periodsBelow } from './marks.ts';
import type { Run, Steps } from './run.ts';
import { cursorAt, runSweep } from './sweep.ts';

/** Multiples of it spread evenly between 0 and 1, and never repeat. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;
/** The requests that go to periods before the lookback, in case the index lags by more. */
const OLDER_CHECKS = { idle: 1, busy: 3 };

/**
 * Brings a loaded stream up to date. One search gives the latest 200 stamps and the total. What is newer than the last
 * run is read; the rest is compared by counts, and looked at only where they differ.
 */
export async function* increment(run: Run): Steps {
  const { selection, ledger } = run;
  const { cursor = 0, marks, scope, turn } = run.state;
  const unread = marks.at(-1) ?? cursor;
  let latest = await latestPage(run);
  let listedFrom = reachOf(run, latest);
  let changes = 0;
  if (listedFrom > unread) {
    yield* runSweep(run, { kind: 'changes', since: unread, scope });
    latest = await latestPage(run);
    listedFrom = Math.min(reachOf(run, latest), unread);
    changes++;
  }

  const comparison = new Comparison(run);
  const isWhole = latest.after === undefined;
  const listedIds = await ledger.ids(overlap(run.period, { from: reachOf(run, latest) }));
  const isWithinSecond = unread > cursor && unread <= cursor + CLOCK_STEP_MS;
  // Two edits can share a stamp, and the last run may have come between them if that is the very last stamp it saw.
  const tied = latest.records.filter((record) => isWithinSecond && selection.stampOf(record) === unread - 1);
  changes += yield* confirm(run, [
    ...(await comparison.differences(latest.records, listedIds)),
    ...(tied.length < BATCH_SIZE ? tied.map(({ id }) => id) : []),
    ...(isWhole ? [] : (run.state.deleted?.ids ?? [])),
    ...run.state.pastEnd,
  ]);
  if (changes > 0) yield* confirm(run, await ledger.mergedAway());

  if (!isWhole) {
    const periods = yield* planPeriods(run, listedFrom);
    const checkPeriods = (): Steps => comparePeriods(run, comparison, periods, cursor, changes > 0);
    const share = ((turn + 1) * GOLDEN_RATIO) % 1;
    yield* checkPeriods();
    // A deletion can have hidden a late arrival in the same period.
    if ((yield* confirm(run, await comparison.whole(exactTotal(latest), share))) > 0) yield* checkPeriods();
  }
  const at = selection.startedAt;
  yield run.save({ cursor: cursorAt(run, at), marks: await marksAfterRun(run, at), turn: turn + 1 });
}

function latestPage(run: Run): Promise<Page> {
  const { endpoints, cursor } = run.selection;
  return endpoints.search([cursor.name], { filters: run.filters(), sortBy: cursor.name, descending: true });
}

/** The stamp from which a page of the latest records has them all. */
function reachOf({ selection }: Run, { records, after }: Page): number {
  if (after === undefined) return -Infinity;
  return Math.min(...records.map((record) => (selection.stampOf(record) ?? Infinity) + 1), Number.MAX_SAFE_INTEGER);
}

/** Also drops the marks that have no row just below them, and so separate nothing. */
async function* planPeriods(run: Run, to: number): Steps<Required<Period>[]> {
  const all = run.state.marks;
  const marks = all.filter((mark) => mark < to);
  const counts = await run.ledger.histogram(all, run.period);
  yield run.save({ marks: all.filter((_, index) => index === 0 || index === all.length - 1 || counts[index] !== 0) });
  if (marks.length === 0) return [];
  return periodsBelow(to, marks, await run.ledger.histogram(marks, overlap(run.period, { to })));
}

/** Every period in the lookback, and a few before it. Once one of those shows a late edit, all are compared. */
async function* comparePeriods(
  run: Run,
  comparison: Comparison,
  periods: readonly Required<Period>[],
  cursor: number,
  isBusy: boolean,
): Steps {
  const lookbackStart = cursor - run.selection.settings.lookback;
  let allowance = isBusy ? OLDER_CHECKS.busy : OLDER_CHECKS.idle;
  for (const [index, period] of periods.entries()) {
    const isOlder = period.to <= lookbackStart;
    if (isOlder && --allowance === 0 && index < periods.length - 1) {
      const rest = { from: periods.at(-1)?.from, to: period.to };
      if ((yield* confirm(run, await comparison.period(rest))) === 0) return;
    }
    if ((yield* confirm(run, await comparison.period(period))) > 0) allowance = Infinity;
  }
}
