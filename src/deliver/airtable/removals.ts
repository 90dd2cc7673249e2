import type { Json } from '../../sdk/json.ts';
import type { TableChanges } from '../changes.ts';
import type { Base } from './base.ts';
import { inBatches } from './batches.ts';
import { toCell } from './field-types.ts';
import { PAGE_SIZE } from './limits.ts';
import { mayBeMissing, refusalOf } from './refusals.ts';
import { fieldOf } from './schema.ts';
import type { AirtableTable } from './table.ts';

type Plan = TableChanges<AirtableTable>;

/** With the key and the mark under their aliases. */
type Removal = { readonly n: string; readonly ref: string } & Readonly<Record<string, Json>>;

/** The calls that it takes to see that the records to remove still have their keys: one a record, or one a page. */
export async function confirmationCalls(base: Base, { route, counts, held }: Plan): Promise<number> {
  if (counts.deleted === 0 || base.fresh.has(route.table.schema.id)) return 0;
  const rows = await base.context.connection.count(`select count(*) from (${held})`);
  return Math.min(counts.deleted, Math.ceil(rows / PAGE_SIZE));
}

/** Deletes the records that a mirror no longer has, or marks them. `onDone` is told how many after each batch. */
export async function removeRecords(base: Base, plan: Plan, onDone: (rows: number) => void): Promise<void> {
  const { context, echoes } = base;
  const report = (removals: readonly Removal[]): Promise<void> =>
    base.inTurn(async () => {
      await plan.receipt.written(removals.map(({ n, ref }) => ({ n: Number(n), ref })));
      if (!plan.route.mark) await echoes.forget(removals.map(({ ref }) => ref));
      onDone(removals.length);
    });

  const planned = await context.connection.all<Removal>(`from (${plan.deletes}) order by n`);
  const confirmed = new Set(await stillKeyed(base, plan, planned));
  await report(planned.filter((removal) => !confirmed.has(removal)));
  const withCopies = [...confirmed].flatMap((removal) =>
    [removal.ref, ...(base.copies.get(removal.ref) ?? [])].map((ref) => ({ ...removal, ref })),
  );
  await inBatches(withCopies, context.signal, async (batch, halt) => {
    await send(base, plan, batch, halt);
    await report(batch);
  });
}

/** Airtable deletes by id, and since the last read-back a person may have cleared or changed a record's key to keep it. */
async function stillKeyed(base: Base, plan: Plan, removals: readonly Removal[]): Promise<readonly Removal[]> {
  const calls = await confirmationCalls(base, plan);
  if (calls === 0) return removals;
  const { table, key } = plan.route;
  const [ids, fields] = [removals.map(({ ref }) => ref), key.map((column) => fieldOf(column).id)];
  const found = await (calls === ids.length ? base.api.find(table.schema, ids) : base.api.list(table.schema, fields));
  const records = new Map(found.map((record) => [record.id, record]));
  const valueOf = await base.echoes.reader();
  return removals.filter((removal) => {
    const record = records.get(removal.ref);
    return record && key.every((column) => valueOf(record, fieldOf(column)) === removal[column.alias]);
  });
}

async function send(base: Base, plan: Plan, batch: readonly Removal[], halt: AbortSignal): Promise<void> {
  const { mark, table } = plan.route;
  const ids = batch.map(({ ref }) => ref);
  try {
    if (!mark) return await base.api.delete(table.schema, ids, halt);
    const fields = { [fieldOf(mark).id]: toCell(fieldOf(mark), batch[0]?.[mark.alias] ?? null) };
    await base.api.update(
      table.schema,
      ids.map((id) => ({ id, fields })),
      halt,
    );
  } catch (error) {
    // One record that a person, or an earlier attempt, has just deleted sinks the batch, and Airtable does not say which.
    const refusal = refusalOf(error);
    if (!refusal || !mayBeMissing(refusal)) throw error;
    const existing = new Set((await base.api.find(table.schema, ids)).map(({ id }) => id));
    const rest = batch.filter(({ ref }) => existing.has(ref));
    if (rest.length === batch.length) throw error;
    if (rest.length > 0) await send(base, plan, rest, halt);
  }
}
