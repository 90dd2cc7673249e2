import type { Json } from '../../sdk/json.ts';
import type { TableChanges } from '../changes.ts';
import type { Base } from './base.ts';
import { inBatches } from './batches.ts';
import { toCell } from './field-types.ts';
import { mayBeMissing, refusalOf } from './refusals.ts';
import { fieldOf } from './schema.ts';
import type { AirtableTable } from './table.ts';

interface Removal {
  readonly n: string;
  readonly ref: string;
  readonly mark: Json;
}

/** Deletes the records that a mirror no longer has, or marks them. `onDone` is told how many after each batch. */
export async function removeRecords(
  base: Base,
  { route, deletes, receipt }: TableChanges<AirtableTable>,
  onDone: (rows: number) => void,
): Promise<void> {
  const { api, context, echoes } = base;
  const table = route.table.schema;
  const markField = route.mark && fieldOf(route.mark);
  const send = async (batch: readonly Removal[], halt: AbortSignal): Promise<void> => {
    const ids = batch.map(({ ref }) => ref);
    try {
      if (!markField) return await api.delete(table, ids, halt);
      const marks = batch.map(({ ref, mark }) => ({ id: ref, fields: { [markField.id]: toCell(markField, mark) } }));
      await api.update(table, marks, halt);
    } catch (error) {
      // One record that a person, or an earlier attempt, has deleted sinks the batch, and Airtable does not say which.
      const refusal = refusalOf(error);
      if (!refusal || !mayBeMissing(refusal)) throw error;
      const left = new Set((await api.find(table, ids)).map(({ id }) => id));
      if (left.size === batch.length) throw error;
      if (left.size > 0)
        await send(
          batch.filter(({ ref }) => left.has(ref)),
          halt,
        );
    }
  };

  const planned = await context.connection.all<Removal>(
    `select n, ref, ${route.mark?.alias ?? 'null'} as mark from (${deletes}) order by n`,
  );
  const removals = planned.flatMap((removal) => [
    removal,
    ...(base.copies.get(removal.ref) ?? []).map((ref) => ({ ...removal, ref })),
  ]);
  await inBatches(removals, context.signal, async (batch, halt) => {
    await send(batch, halt);
    await base.inTurn(async () => {
      await receipt.written(batch.map(({ n, ref }) => ({ n: Number(n), ref })));
      if (!markField) await echoes.forget(batch.map(({ ref }) => ref));
    });
    onDone(batch.length);
  });
}
