import type { Connection } from '../../staging/database.ts';
import type { Filter } from '../destination.ts';
import type { Route } from '../route.ts';
import { aliases, anyOf, differs, encodedColumns, faultsOf, passes, rowHash, sameKey, sourceValue } from './rows.ts';

/** The temporary tables in which one route is worked out. */
export interface Scratch {
  /** The rows of a model that gives others each time it is read. */
  readonly snapshot: string;
  /** The destination's rows as read back. */
  readonly held: string;
  /** Per model row: the key, `hash`, `bad`, `adjusted`, and `differs` from `held`. */
  readonly model: string;
  /** The keys that the model or the destination has more than once: the key, `copies`, `in_model` and `refs`. */
  readonly repeats: string;
  /** What the destination holds, in the shape of the memory's rows. */
  readonly seen: string;
  /** Per change: `n`, the key, `action`, `hash`, `ref`, `adjusted` and `delivered`. */
  readonly changes: string;
}

export function scratchFor(index: number): Scratch {
  const name = (part: string): string => `_mflow_${part}_${index}`;
  return {
    snapshot: name('snapshot'),
    held: name('held'),
    model: name('model'),
    repeats: name('repeats'),
    seen: name('seen'),
    changes: name('changes'),
  };
}

/** Reads the destination's rows into `into`. Those without a key are someone else's, and are left out. */
export async function readHeld(
  connection: Connection,
  route: Route,
  into: string,
  filters: readonly Filter[],
  refs?: readonly string[],
): Promise<void> {
  await connection.run(`drop table if exists ${into}`);
  await route.table.readBack(route, into, filters, refs);
  const hasKey = route.key.map(({ alias }) => `${alias} is not null`).join(' and ') || 'true';
  await connection.run(`delete from ${into} where not coalesce(${hasKey} and ${passes(route, filters)}, false)`);
}

/** Whether a row that was read back carries the stamp of `mark_deleted`. */
export function isMarked({ mark }: Route, held: string): string {
  if (!mark) return 'false';
  const value = `${held}.${mark.alias}`;
  return mark.source.type === 'BOOLEAN' ? `coalesce(try_cast(${value} as BOOLEAN), false)` : `${value} is not null`;
}

export interface Survey {
  readonly rows: number;
  readonly badRows: number;
  /** The destination has some key more than once. */
  readonly heldRepeats: boolean;
}

/** Fills `scratch.model` and `scratch.repeats` in one pass over the model. With `againstHeld`, `scratch.held` is filled. */
export async function surveyModel(
  connection: Connection,
  route: Route,
  relation: string,
  scratch: Scratch,
  againstHeld: boolean,
): Promise<Survey> {
  const key = aliases(route.key);
  const compared = route.columns.filter((column) => column.compared);
  const repeatsIn = (table: string, inModel: boolean): string =>
    `select ${key}, count(*) as copies, ${inModel} as in_model, ${inModel ? 'NULL' : "string_agg(ref::VARCHAR, ', ')"} as refs from ${table} group by ${key} having count(*) > 1`;

  let heldRepeats = 0;
  if (againstHeld) {
    await connection.run(`create or replace temp table ${scratch.repeats} as ${repeatsIn(scratch.held, false)}`);
    heldRepeats = await connection.count(`select count(*) from ${scratch.repeats}`);
  }
  const isCompared = againstHeld && (await connection.count(`select count(*) from ${scratch.held}`)) > 0;
  const held = heldRepeats > 0 ? `(select distinct on (${key}) * from ${scratch.held})` : scratch.held;

  const adjusted = route.columns.flatMap(
    (column) => column.encoding.adjustment?.when(sourceValue(route, column)) ?? [],
  );
  const hash = rowHash(compared.map(({ alias, encoding }) => ({ sql: `e.${alias}`, type: encoding.type })));
  await connection.run(
    `create or replace temp table ${scratch.model} as
     select ${aliases(route.key, 'e')}, ${hash} as hash, e.bad, e.adjusted,
       ${anyOf(isCompared ? compared.map((column) => differs(column, 'e', 'h')) : [])} as differs
     from (select ${encodedColumns(route)}, ${anyOf(faultsOf(route).map(({ when }) => when))} as bad,
             ${anyOf(adjusted)} as adjusted from ${relation} m) e
     ${isCompared ? `left join ${held} h on ${sameKey(route, 'e', 'h')}` : ''}`,
  );

  const fill = againstHeld ? `insert into ${scratch.repeats}` : `create or replace temp table ${scratch.repeats} as`;
  await connection.run(`${fill} ${repeatsIn(scratch.model, true)}`);
  await connection.run(
    `update ${scratch.model} c set bad = true from ${scratch.repeats} r where ${sameKey(route, 'c', 'r')}`,
  );
  const [totals] = await connection.all<{ rows: string; bad: string }>(
    `select count(*) as rows, count(*) filter (bad) as bad from ${scratch.model}`,
  );
  return { rows: Number(totals?.rows), badRows: Number(totals?.bad), heldRepeats: heldRepeats > 0 };
}

/** Compares a model that has no key with the destination, as two bags of rows. */
export async function surveyWhole(
  connection: Connection,
  route: Route,
  relation: string,
  scratch: Scratch,
): Promise<Record<'rows' | 'live' | 'added' | 'removed', number>> {
  await readHeld(connection, route, scratch.held, []);
  const compared = route.columns.filter((column) => column.compared);
  const hash = rowHash(
    compared.map(({ alias, encoding: { type } }) => ({ sql: `try_cast(${alias} as ${type})`, type })),
  );
  const [totals] = await connection.all<Record<string, string>>(
    `select sum(ours) as rows, sum(theirs) as live, sum(greatest(ours - theirs, 0)) as added, sum(greatest(theirs - ours, 0)) as removed
     from (select count(*) filter (in_model) as ours, count(*) filter (not in_model) as theirs
           from (select ${hash} as hash, true as in_model from (select ${encodedColumns(route)} from ${relation} m)
                 union all select ${hash}, false from ${scratch.held})
           group by hash)`,
  );
  const total = (name: string): number => Number(totals?.[name]);
  return { rows: total('rows'), live: total('live'), added: total('added'), removed: total('removed') };
}
