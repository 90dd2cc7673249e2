import { expect } from 'vitest';

function expectSame(staged: string[], truth: string[]) {
  const [held, wanted] = [new Set(staged), new Set(truth)];
  expect({
    extra: staged.filter((it) => !wanted.has(it)).slice(0, 3),
    missing: truth.filter((it) => !held.has(it)).slice(0, 3),
    rows: staged.length,
  }).toEqual({ extra: [], missing: [], rows: truth.length });
}

/** Staging has exactly the account's links between two objects. */
export async function expectLinks({ account, sql }, from: string, to: string) {
  const rows = await sql(`from hubspot.${from}__${to}`);
  expectSame(
    rows.map((it) => [it.from_id, it.to_id, it.category, it.type_id, it.label].join(' ')),
    account.links(from, to).map((it) => [it.fromId, it.toId, it.category, it.typeId, it.label].join(' ')),
  );
}

/** Staging has every revision that these records have ever had, and no other. Of those in one millisecond, the last. */
export async function expectHistory({ account, sql }, object: string, properties: string[], ids = account.ids(object)) {
  const rows = await sql(
    `select concat_ws(' ', id, property, epoch_ms(changed_at), coalesce(value, ''), source_type) as line from hubspot.${object}__history`,
  );
  const revisions = (id, property) =>
    account
      .history(object, id, property)
      .filter((it, n, all) => all.findIndex(({ timestamp }) => timestamp === it.timestamp) === n)
      .map((it) => [id, property, Date.parse(it.timestamp), it.value, it.sourceType].join(' '));
  expectSame(
    rows.map(({ line }) => line),
    ids.flatMap((id) => properties.flatMap((property) => revisions(id, property))),
  );
}

export const resultOf = (record, name: string) => record.streams.find(({ stream }) => stream === name);
