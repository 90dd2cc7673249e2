import { createHash } from 'node:crypto';

/** A short digest of plain data. */
export function hashOf(...data: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(data)).digest('hex').slice(0, 24);
}
