import type pg from 'pg';
import { quoteName } from '../../staging/sql.ts';
import type { TableChanges } from '../changes.ts';
import { isRowError, UNIQUE_VIOLATION } from './errors.ts';
import { attempt, writeSingly } from './refusals.ts';
import type { Session } from './session.ts';
import type { PostgresTable } from './table.ts';
import { sizeOf, type Step, sumOf, write, type Written } from './write.ts';

type Changes = TableChanges<PostgresTable>;
type Results = Map<Step, Written>;

/** Someone may have inserted one of the new keys since the plan was made. */
export class Clash extends Error {}

/**
 * Applies a destination's changes in the open transaction. It tries them all at once; if the server refuses a row, it
 * undoes that and narrows the row down. With `mayRace`, a repeated key is thrown as a {@link Clash} instead.
 */
export async function applyChanges(session: Session, all: readonly Changes[], mayRace: boolean): Promise<void> {
  const orders = stepOrders(all);
  const [usual = []] = orders;
  let outcome: Results | pg.DatabaseError = new Map();
  for (const steps of usual.length > 0 ? orders : []) {
    outcome = await attempt(session, () => each(session, steps, writeAll));
    if (outcome instanceof Map || outcome.code !== UNIQUE_VIOLATION) break;
  }
  if (!(outcome instanceof Map) && outcome.code === UNIQUE_VIOLATION && mayRace) throw new Clash();
  const results = outcome instanceof Map ? outcome : await writeAllButRefused(session, usual);

  for (const changes of all) {
    const { route, counts, receipt } = changes;
    const { ignored, ...written } = sumOf(
      [...results].filter(([step]) => step.changes === changes).map(([, result]) => result),
    );
    for (const n of ignored) await receipt.refused(n, 'was passed over by a trigger or a row-level security policy');
    const isCascaded = all.some((parent) => parent.counts.deleted > 0 && cascades(parent, changes));
    if (isCascaded || written.inserted !== counts.inserted || written.deleted !== counts.deleted)
      route.table.isAccountedFor = false;
    receipt.finished(written);
  }
}

function cascades(parent: Changes, child: Changes): boolean {
  return child.route.table.facts.foreignKeys.some((key) => key.cascades && key.parent === parent.route.table.facts.oid);
}

/**
 * Deletes go first, since a new row may take over a unique value, as after a merge. But a table that others refer to
 * loses its rows last, once they have been pointed elsewhere; the other way round is a second try, if nothing cascades.
 */
function stepOrders(all: readonly Changes[]): Step[][] {
  const steps = (kind: Step['kind'], tables: readonly Changes[]): Step[] =>
    tables.map((changes) => ({ kind, changes })).filter((step) => sizeOf(step) > 0);
  const isParent = ({ changes }: Step): boolean =>
    all.some(({ route }) => route.table.parents.includes(changes.route.table.id));
  const upserts = steps('upserts', all);
  const deletes = steps('deletes', all.toReversed());
  const late = deletes.filter(isParent);
  const usual = [...deletes.filter((step) => !isParent(step)), ...upserts, ...late];
  const mayGoFirst = late.length > 0 && !late.some(({ changes }) => all.some((child) => cascades(changes, child)));
  return mayGoFirst ? [usual, [...deletes, ...upserts]] : [usual];
}

/** Takes the steps, and then checks the constraints that would otherwise wait for the commit. */
async function each(
  session: Session,
  steps: readonly Step[],
  run: (session: Session, step: Step) => Promise<Written>,
): Promise<Results> {
  const results: Results = new Map();
  for (const step of steps) {
    try {
      results.set(step, await run(session, step));
    } catch (error) {
      if (isRowError(error)) throw error;
      throw session.explain(error, step.changes.route.mapping);
    }
  }
  await session.run('set constraints all immediate');
  return results;
}

/** A deferred constraint stays so until it is seen to fail. Then it is checked at once, which shows the row. */
async function writeAllButRefused(session: Session, steps: readonly Step[]): Promise<Results> {
  const hastened = new Set<string>();
  for (;;) {
    const outcome = await attempt(session, () => each(session, steps, writeSingly));
    if (outcome instanceof Map) return outcome;
    const { schema, constraint } = outcome;
    const name = schema && constraint ? quoteName(schema, constraint) : 'all';
    if (hastened.has(name)) throw outcome;
    hastened.add(name);
    await session.run(`set constraints ${name} immediate`);
  }
}

function writeAll(session: Session, step: Step): Promise<Written> {
  const { changes, kind } = step;
  return write(session, step, changes[kind], (share) => changes.receipt.sent(Math.round(share * sizeOf(step))));
}
