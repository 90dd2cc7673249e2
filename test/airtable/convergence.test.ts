import './quick-pace.ts';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { values } from '../deliver/harness.ts';
import { scenario } from './scenario.ts';

const KEYS = [...'abcdefghijklmnABC'];
const QUOTA = { answer: 429, body: { errors: [{ error: 'PUBLIC_API_BILLING_LIMIT_EXCEEDED' }] } };

const rows = fc.uniqueArray(fc.tuple(fc.constantFrom(...KEYS), fc.nat(2), fc.nat()), {
  selector: ([key]) => key,
  minLength: 1,
  maxLength: KEYS.length,
  size: 'max',
});
const fault = fc.tuple(
  fc.constantFrom('upsert', 'update', 'create', 'delete', 'list'),
  fc.constantFrom({ answer: 503 }, { answer: 'reset', applied: true }, { answer: 500, applied: true, times: 4 }, QUOTA),
);

test('whatever failed before, one run that succeeds leaves the table equal to the model', async () => {
  const step = fc.record({ rows, fault });
  const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 4 }), async (steps) => {
    const { base, attempt, sync, read } = scenario({
      base: {
        Deals: { id: 'singleLineText', amount: 'number', parent: { type: 'multipleRecordLinks', linkTo: 'Deals' } },
      },
      settings: { foldsKeys: true },
    });
    let model = [];
    for (const {
      rows,
      fault: [on, how],
    } of steps) {
      model = rows.map(([id, amount, parent]) => [id, amount, rows[parent % rows.length][0]]);
      base.clearFaults();
      base.fault({ on, ...how });
      await attempt({ deals: values('id, amount, parent', ...model) }, { allowDeletes: true });
    }
    base.clearFaults();
    await sync({}, { allowDeletes: true });
    const keys = new Map(
      base
        .table('Deals')
        .rows()
        .map(({ $id, id }) => [$id, id]),
    );
    const held = (await read()).map(({ id, amount, parent }) => [id, amount, keys.get(parent?.[0])]);
    expect(held.sort()).toEqual(model.sort());
  });
  await fc.assert(property, { seed: 5, numRuns: 3, endOnFailure: true });
});
