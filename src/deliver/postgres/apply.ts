import type pg from 'pg';
import { MflowError } from '../../sdk/errors.ts';
import type { TableChanges } from '../changes.ts';
import { MOST_ROWS_LISTED } from '../plan/findings.ts';
import { FOREIGN_KEY_VIOLATION, isRowError, UNIQUE_VIOLATION, withoutValues } from './errors.ts';
import type { Session } from './session.ts';
import type { PostgresTable } from './table.ts';
import { NOTHING_WRITTEN, sizeOf, STAGE_NAME, type Step, write, type Written } from './write.ts';

/** How many refused rows are kept for another try. */
const MOST_WAITING = 100;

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
    outcome = await attempt(session, () => each(session, steps, (step) => writeAll(session, step)));
    if (outcome instanceof Map || outcome.code !== UNIQUE_VIOLATION) break;
  }
  if (!(outcome instanceof Map) && outcome.code === UNIQUE_VIOLATION && mayRace) throw new Clash();
  const results = outcome instanceof Map ? outcome : await each(session, usual, (step) => writeSingly(session, step));

  for (const changes of all) {
    const { route, counts, receipt } = changes;
    const { ignored, ...written } = sum(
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

async function each(session: Session, steps: readonly Step[], run: (step: Step) => Promise<Written>): Promise<Results> {
  const results: Results = new Map();
  for (const step of steps) {
    try {
      results.set(step, await run(step));
    } catch (error) {
      if (isRowError(error)) throw error;
      throw session.explain(error, step.changes.route.mapping);
    }
  }
  return results;
}

/** Runs `work` so that a refused row undoes it alone, and resolves to that refusal. */
async function attempt<Result>(session: Session, work: () => Promise<Result>): Promise<Result | pg.DatabaseError> {
  await session.run('savepoint mflow');
  try {
    const result = await work();
    await session.run('release mflow');
    return result;
  } catch (error) {
    if (!isRowError(error)) throw error;
    await session.run('rollback to mflow; release mflow');
    return error;
  }
}

function writeAll(session: Session, step: Step): Promise<Written> {
  const { changes, kind } = step;
  return write(session, step, changes[kind], (share) => changes.receipt.sent(Math.round(share * sizeOf(step))));
}

/** Halves the rows until those that the server refuses stand alone, and writes the rest. */
async function writeSingly(session: Session, step: Step): Promise<Written> {
  const { connection } = session.context;
  const { route, receipt } = step.changes;
  await connection.run(
    `create or replace temp table _mflow_suspects as select row_number() over (order by n) as place, * from (${step.changes[step.kind]})`,
  );
  const written: Written[] = [];
  let refusals = 0;
  const refuse = async (place: number, error: pg.DatabaseError): Promise<void> => {
    const n = await connection.count(`select n from _mflow_suspects where place = ${place}`);
    const named = error.column ?? /, column (.+?)(?::|$)/.exec(error.where ?? '')?.[1];
    const isStaged = error.where?.includes(`COPY ${STAGE_NAME},`);
    const column = route.columns.find(({ alias, target }) => (isStaged ? alias : target.name) === named);
    await receipt.refused(n, `was refused: ${withoutValues(error)}`, column?.target.name);
  };
  /** Rows that clash with another row, which a later change may yet put right. */
  let waiting = new Map<number, pg.DatabaseError>();
  const narrow = async (first: number, last: number): Promise<void> => {
    const outcome = await attempt(session, () =>
      write(session, step, `from _mflow_suspects where place between ${first} and ${last}`),
    );
    if (!(outcome instanceof Error)) return void written.push(outcome);
    if (first < last) {
      const middle = Math.floor((first + last) / 2);
      await narrow(first, middle);
      return narrow(middle + 1, last);
    }
    const mayPass = outcome.code === UNIQUE_VIOLATION || outcome.code === FOREIGN_KEY_VIOLATION;
    if (mayPass && waiting.size < MOST_WAITING) return void waiting.set(first, outcome);
    await refuse(first, outcome);
    if (++refusals < MOST_ROWS_LISTED) return;
    const message = `${route.mapping.table} refused ${MOST_ROWS_LISTED} rows, too many to skip one by one. The last: ${withoutValues(outcome)}`;
    throw new MflowError('bad_rows', message, {
      hint: 'Leave such rows out in the model.',
      place: route.mapping.place,
    });
  };

  await narrow(1, sizeOf(step));
  for (let before = Infinity; waiting.size > 0 && waiting.size < before;) {
    const places = [...waiting.keys()].reverse();
    [before, waiting] = [places.length, new Map<number, pg.DatabaseError>()];
    for (const place of places) await narrow(place, place);
  }
  for (const [place, error] of waiting) await refuse(place, error);
  return sum(written);
}

function sum(parts: readonly Written[]): Written {
  return parts.reduce(
    (total, part) => ({
      inserted: total.inserted + part.inserted,
      updated: total.updated + part.updated,
      deleted: total.deleted + part.deleted,
      ignored: [...total.ignored, ...part.ignored],
    }),
    NOTHING_WRITTEN,
  );
}
