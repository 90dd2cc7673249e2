import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseReply, propertyOf, unparsedJson } from '../../sources/hubspot/parse.ts';
import { rowMaker, stagedRowMaker } from '../../sources/hubspot/rows.ts';

const TYPES = { n: 'decimal', n2: 'decimal', b: 'boolean', d: 'date', t: 'timestamp', s: 'text', 'é-x': 'decimal' };
const properties = Object.entries(TYPES).map(([name, type]) => ({ name, column: name, type }));
const tricky = ['', '1.5', '1,200', ' 7', '1e3', 'true', 'TRUE', 'truer', '2026-01-31', '1767225600000', '\ud83d'];
const fragments = [',"n":null', ',"properties":{"n":"1"}', '\\', '"', '\n', '\uFEFF', 'é', '日本', '😀', '}'];
const value = fc.oneof(
  fc.constant(null),
  fc.constantFrom(...tricky),
  fc.array(fc.constantFrom(...fragments)).map((parts) => parts.join('')),
);
const record = fc.record({
  id: fc.nat().map(String),
  properties: fc.dictionary(fc.constantFrom(...Object.keys(TYPES)), value),
});
const parse = (body, indent?) => parseReply(Buffer.from(JSON.stringify(body, null, indent)));

test('a row made from unparsed text is the row made from parsed values', () => {
  const asStaged = (make, records) => {
    const unfit = [];
    const rows = records.map(make(properties, (column) => unfit.push(column)));
    return { rows: JSON.parse(JSON.stringify(rows)), unfit };
  };
  const property = fc.property(fc.array(record), fc.constantFrom(0, 0, 0, 2), (results, indent) => {
    const quick = asStaged(stagedRowMaker, parse({ results }, indent).results);
    expect(quick).toEqual(asStaged(rowMaker, structuredClone(results)));
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test('a record is left unparsed, and still shows its values', () => {
  const [first] = parse({ results: [{ id: '1', properties: { b: null, s: 'Zoë "Z"', d: null, n: '2' } }] }).results;
  expect(['s', 'n', 'd', 'Z'].map((name) => propertyOf(first, name))).toEqual(['Zoë "Z"', '2', undefined, undefined]);
  expect(unparsedJson(first)).toBe('{"s":"Zoë \\"Z\\"","n":"2"}');
  expect(first.properties).toEqual({ s: 'Zoë "Z"', n: '2' });
});

test('a value that was taken out of a record is not staged', () => {
  const [first] = parse({ results: [{ id: '1', properties: { s: 'private', n: '2' } }] }).results;
  first.properties.s = undefined;
  expect(JSON.stringify(stagedRowMaker(properties)(first).properties)).toBe('{"n":"2"}');
});

test('a long page loses nothing where it is cut', () => {
  const results = Array.from({ length: 300 }, (_, n) => ({ id: `${n}`, properties: { s: '日本'.repeat(n) } }));
  expect(parse({ results }).results.map(({ id, properties }) => ({ id, properties }))).toEqual(results);
});

test('properties anywhere but in a result are parsed', () => {
  const inner = { id: '1', properties: { s: 'é' } };
  for (const body of [inner, { results: [inner, { id: '2', to: inner }] }]) expect(parse(body)).toEqual(body);
});

test('a reply that is cut short is refused', () => {
  expect(() => parseReply(Buffer.from('{"results":[{"id":"1","properties":{"s":"x"}'))).toThrow(SyntaxError);
});
