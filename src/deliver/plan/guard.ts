import type { TableMapping } from '../../project/project.ts';
import { MflowError } from '../../sdk/errors.ts';
import type { ChangeCounts } from '../changes.ts';
import { plural } from './findings.ts';

const LARGEST_SHARE = 1 / 5;
const ALWAYS_ALLOWED = 10;

export interface Deletions extends ChangeCounts {
  /** The rows that the table has now, those marked as deleted aside. */
  readonly live: number;
  /** The rows to delete that may never have been this environment's. */
  readonly unknown: number;
}

/** Why deletes need `--allow-deletes`, if they do. */
export function guardDeletes(mapping: TableMapping, deletions: Deletions): MflowError | undefined {
  const { inserted, updated, deleted, live, unknown } = deletions;
  const reason =
    unknown > 0
      ? `this environment has no memory of delivering ${unknown === deleted ? (deleted === 1 ? 'it' : 'them') : `${unknown} of them`}`
      : deleted > 0 && deleted === live && inserted + updated === 0
        ? 'that would empty it'
        : deleted > ALWAYS_ALLOWED && deleted > live * LARGEST_SHARE
          ? 'that is over a fifth'
          : undefined;
  if (reason === undefined) return undefined;
  const message = `${mapping.table} would lose ${deleted.toLocaleString('en-US')} of its ${plural(live, 'row')}, and ${reason}.`;
  return new MflowError('deletes_refused', message, {
    hint: 'See which with "mflow deliver --dry-run". If they should go, run again with --allow-deletes.',
    place: mapping.place,
  });
}
