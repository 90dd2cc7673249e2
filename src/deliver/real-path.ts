import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** One spelling for all that lead to a file, which need not exist yet. */
export function realPath(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
}
