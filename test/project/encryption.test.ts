import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type KeyKind, seal, sealStream, unseal, unsealStream } from '../../src/project/encryption.ts';
import { Secret } from '../../src/sdk/secret.ts';
import { problemsOf } from './support.ts';

const envelope = (key = 'first key', purpose = 'test', preferred: KeyKind = 'key_file') => ({
  keys: { preferred, get: () => new Secret(key) },
  purpose,
  subject: 'The file',
});
const plain = Buffer.from('pat-hunter2');
const codeOf = (work: () => unknown) => problemsOf(work)[0]!.code;

test('any bytes come back, however a stream cuts them', async () => {
  const cut = (bytes: Buffer, size: number) =>
    Readable.from(
      Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) => bytes.subarray(n * size, (n + 1) * size)),
    );
  const property = fc.asyncProperty(
    fc.uint8Array({ maxLength: 200 }),
    fc.integer({ min: 1, max: 80 }),
    async (data, size) => {
      const bytes = Buffer.from(data);
      const sealed = await buffer(sealStream(cut(bytes, size), envelope()));
      expect(unseal(sealed, envelope())).toEqual(bytes);
      expect(await buffer(unsealStream(cut(sealed, size), envelope()))).toEqual(bytes);
    },
  );
  await fc.assert(property, { seed: 1, examples: [[new Uint8Array(), 1]] });
});

test.each(['key_file', 'passphrase'] as const)('only the same %s and purpose open it', (kind) => {
  const sealed = seal(plain, envelope('first key', 'test', kind));
  expect(sealed.includes('hunter2')).toBe(false);
  expect(codeOf(() => unseal(sealed, envelope('other key')))).toBe('wrong_key');
  expect(codeOf(() => unseal(sealed, envelope('first key', 'other')))).toBe('wrong_key');
  expect(unseal(sealed, envelope())).toEqual(plain);
});

test('a change to any byte, or a cut at any length, is refused', () => {
  const sealed = seal(plain, envelope());
  const codes = new Set<string>();
  for (const [index, byte] of sealed.entries()) {
    codes.add(codeOf(() => unseal(Buffer.from(sealed).fill(byte ^ 2, index, index + 1), envelope())));
    codes.add(codeOf(() => unseal(sealed.subarray(0, index), envelope())));
  }
  expect([...codes].sort()).toEqual(['format_too_new', 'not_encrypted', 'wrong_key']);
});
