// A mark is the time at which a run began. A staged record was read after the first mark above its stamp, so any edit
// that staging has missed carries the record across that mark. Counting the records between two marks therefore shows
// such an edit as surely as reading them all again would, however many there are.
import { SEARCH_PAGE } from '../endpoints.ts';
import type { Period } from '../filters.ts';
import { MAX_LOOKBACK_SECONDS } from '../options.ts';
import type { Run } from './run.ts';

const MOST_MARKS = 200;
/** The `Date` header has no fraction. */
export const CLOCK_STEP_MS = 1000;

/** The marks once everything stamped before `at` has been read. */
export async function marksAfterRun({ state, selection, ledger }: Run, at: number): Promise<number[]> {
  // Edits in the very second of the start would otherwise all be read again by the next run.
  const latest = await ledger.latestStamp({ from: at, to: at + CLOCK_STEP_MS });
  const earlier = state.marks.length > 0 ? state.marks : [at - selection.settings.lookback];
  const marks = [...new Set([...earlier, at, latest === undefined ? at : latest + 1])]
    .filter((mark) => mark <= at + CLOCK_STEP_MS)
    .sort((a, b) => a - b);
  const firstRecent = marks.findIndex((mark) => mark >= at - MAX_LOOKBACK_SECONDS * 1000);
  const recent = marks.slice(Math.max(firstRecent - 1, 0));
  return recent.length > MOST_MARKS ? recent.filter((_, n) => n % 2 === 0 || n > MOST_MARKS / 2) : recent;
}

/**
 * Cuts the time below `to` into the fewest periods that one request each can verify, latest first: a period either
 * has few enough rows to list, or has them all between its last two marks. `counts` are the rows before each mark, and
 * then those from the last.
 */
export function periodsBelow(to: number, marks: readonly number[], counts: readonly number[]): Required<Period>[] {
  const periods: { from: number; to: number; rows: number }[] = [];
  for (const [index, from] of [...marks.entries()].reverse()) {
    const rows = counts[index + 1] ?? 0;
    const last = periods.at(-1);
    if (last && (rows === 0 || last.rows + rows <= SEARCH_PAGE)) Object.assign(last, { from, rows: last.rows + rows });
    else periods.push({ from, to: last?.from ?? to, rows });
  }
  return periods.map(({ from, to }) => ({ from, to }));
}
