// Benchmarks use these too, so nothing here imports the test runner.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli.js');

export type Files = Record<string, string | Buffer | object>;

/** Writes files by relative path. An object is written as JSON, which is also YAML. */
export function writeFiles(dir: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(dir, path), isRaw ? content : JSON.stringify(content, null, 2));
  }
}
