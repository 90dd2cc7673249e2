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
  const { deleted, live } = deletions;
  const reason = objectionTo(deletions);
  if (reason === undefined) return undefined;
  const message = `${mapping.table} would lose ${deleted.toLocaleString('en-US')} of its ${plural(live, 'row')}, and ${reason}.`;
  return new MflowError('deletes_refused', message, {
    hint: 'See which with "mflow deliver --dry-run". If they should go, run again with --allow-deletes.',
    place: mapping.place,
  });
}

function objectionTo({ inserted, updated, deleted, live, unknown }: Deletions): string | undefined {
  if (deleted === 0) return undefined;
  if (unknown === deleted) return `this environment has no memory of delivering ${deleted === 1 ? 'it' : 'them'}`;
  if (unknown > 0) return `this environment has no memory of delivering ${unknown} of them`;
  if (deleted === live && inserted + updated === 0) return 'that would empty it';
  return deleted > ALWAYS_ALLOWED && deleted > live * LARGEST_SHARE ? 'that is over a fifth' : undefined;
}
