import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { baseUrl, duration, secret, time } from '../../src/sdk/index.ts';

describe('time()', () => {
  test.each([
    ['2015-01-09', '2015-01-09T00:00:00.000Z'],
    ['20150109', '2015-01-09T00:00:00.000Z'],
    [20150109, '2015-01-09T00:00:00.000Z'],
    ['2024-02-29 09:30', '2024-02-29T09:30:00.000Z'],
    ['2024-01-31T09:30:00.123456', '2024-01-31T09:30:00.123Z'],
    ['2024-01-31T09:30:00+02:00', '2024-01-31T07:30:00.000Z'],
    ['2024-01-31t09:30:00-0530', '2024-01-31T15:00:00.000Z'],
    ['20240131T093000+01', '2024-01-31T08:30:00.000Z'],
    [1420761600000, '2015-01-09T00:00:00.000Z'],
    [0, '1970-01-01T00:00:00.000Z'],
  ])('reads %s', (written, iso) => expect(new Date(time().parse(written)).toISOString()).toBe(iso));

  test.each([
    '2023-02-29',
    '2024-04-31',
    20241301,
    '2024-01-01T25:00',
    '2024-01-01T10:00+25:00',
    '01/02/2024',
    1420761600,
    2024,
    true,
  ])('refuses %s', (written) => expect(time().safeParse(written).success).toBe(false));

  test('reads any instant back from its ISO text, with or without the Z', () => {
    const instants = fc.integer({ min: 0, max: 4e12 });
    const holds = (ms: number) =>
      [0, 1].every((cut) => time().parse(new Date(ms).toISOString().slice(0, 24 - cut)) === ms);
    fc.assert(fc.property(instants, holds), { seed: 1 });
  });
});

test('duration() needs a unit, except for 0', () => {
  const read = (written: unknown) => duration().safeParse(written).data;
  expect(['500ms', '30s', '1.5m', '24h', '7 days', 0].map(read)).toEqual([500, 30e3, 90e3, 864e5, 6048e5, 0]);
  expect([30, '-1s', 'soon', '1M', ''].map(read)).toEqual(Array(5).fill(undefined));
});

test('baseUrl() takes HTTPS, and HTTP only on loopback', () => {
  const read = (written: string) => baseUrl().safeParse(written).data;
  expect(read('https://API.example/v1/')).toBe('https://api.example/v1');
  for (const url of ['http://localhost:1', 'http://127.0.0.1:1', 'http://[::1]:1']) expect(read(url)).toBe(url);
  const refused = [
    'http://api.example',
    'http://127.0.0.1.example',
    'https://me@api.example',
    'https://a.example?k=1',
    'api.example',
  ];
  expect(refused.map(read)).toEqual(Array(5).fill(undefined));
});

test('secret() prints as hidden', () => {
  const token = secret().parse('pat-123456');
  expect([`${token}`, JSON.stringify(token), token.reveal()]).toEqual(['[hidden]', '"[hidden]"', 'pat-123456']);
});
