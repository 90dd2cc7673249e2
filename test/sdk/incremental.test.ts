import { expect, test, vi } from 'vitest';
import { incremental } from '../../src/sdk/index.ts';

const context = (state?, full = false) => ({ state, full, warn: vi.fn() });
function stateAfter(options, values, state?) {
  const cursor = incremental(context(state), options);
  cursor.track(values.map((at) => ({ meta: { at } })));
  return cursor.checkpoint().checkpoint;
}

test.each([
  ['iso', ['2024-03-01T12:00:00.900+02:00', '2024-03-01T09:00:00Z'], 3_600_000, '2024-03-01T09:00:00Z'],
  ['date', ['2024-03-01'], 1, '2024-02-29'],
  ['epoch_seconds', [1_700_000_000, '1700000060'], 1000, 1_700_000_059],
  ['epoch_ms', [1_700_000_000_000], 0, 1_700_000_000_000],
  ['number', [9, 10], 2, 8],
])('resumes in the format %s from the greatest value, less the lookback', (format, values, lookback, since) => {
  const options = { field: 'meta.at', format, lookback };
  const state = stateAfter(options, values);
  expect(incremental(context(state), options).since).toBe(since);
  expect(stateAfter(options, [], state)).toEqual(state);
});

test('never passes the start of the read', () => {
  const { cursor } = stateAfter({ field: 'meta.at' }, ['2999-01-01T00:00:00Z']);
  expect(Date.parse(cursor)).toBeLessThanOrEqual(Date.now());
});

test('starts over for a full read, another start or another basis', () => {
  const options = { field: 'meta.at', format: 'number', start: 5, basis: 'open' };
  const state = stateAfter(options, [50]);
  expect(incremental(context(state, true), options).since).toBe(5);
  expect(incremental(context(state), { ...options, start: 1 }).since).toBe(1);
  expect(incremental(context(state), { ...options, basis: 'all' }).since).toBe(5);
});

test('refuses a value in another format, and warns of a missing one', () => {
  expect(() => stateAfter({ field: 'meta.at' }, [1_700_000_000])).toThrow(/not in the cursor's format, iso/);
  expect(() => stateAfter({ field: 'meta.at', format: 'epoch_seconds' }, [1.7e12])).toThrow(/format/);
  const read = context();
  incremental(read, { field: 'at' }).track([{}]);
  expect(read.warn).toHaveBeenCalledWith('cursor_missing', expect.stringContaining('"at"'));
});

test('takes a lookback and a start as project.yml spells them', () => {
  const options = { field: 'meta.at', lookback: '1h', start: '2024-01-01' };
  expect(incremental(context(), options).since).toBe('2024-01-01T00:00:00Z');
  const state = stateAfter(options, ['2024-03-01T12:00:00Z']);
  expect(incremental(context(state), options).since).toBe('2024-03-01T11:00:00Z');
  expect(() => incremental(context(), { ...options, lookback: 'an hour' })).toThrow(/lookback/);
});
