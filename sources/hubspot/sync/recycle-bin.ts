import type { CrmRecord } from '../endpoints.ts';
import { isWithin } from '../filters.ts';
import { isRefusedForm } from '../refusals.ts';
import type { Run, Steps } from './run.ts';

/**
 * Under `deleted: keep`, stages the deleted records, some of which no run has seen. Search does not hold them, so
 * `where` is tested here. A live row is left alone: counts find its deletion, and a batch read confirms it.
 */
export async function* readRecycleBin(run: Run): Steps {
  if (!run.state.recycleBin) return;
  const { selection, fetcher, staged } = run;
  // Asked once, as a query first commits the rows that wait, and a commit costs more than a page does.
  const isLive = await staged.liveTest();
  const isWanted = (record: CrmRecord): boolean =>
    record.archived === true && isWithin(run.period, selection.stampOf(record)) && selection.where.meetsAll(record);

  while (run.state.recycleBin) {
    const page = await fetcher.list({ ...run.state.recycleBin, archived: true }).catch((error: unknown) => {
      // HubSpot does not list the deleted records of every object.
      if (!isRefusedForm(error)) throw error;
    });
    yield* run.stage(page?.records.filter((it) => isWanted(it) && !isLive(it.id)) ?? []);
    yield run.save({ recycleBin: page?.after === undefined ? undefined : { after: page.after } });
  }
}
