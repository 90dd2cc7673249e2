import { toError } from '../issues.ts';
import type { Entry } from '../overlay.ts';
import type { Surroundings } from '../variables.ts';

/** The options that a saved connection gives the source or destination that names it. */
export function connectionOptions(
  name: string,
  type: string,
  entry: Entry,
  { dir }: Surroundings,
): Record<string, unknown> {
  throw toError(
    { code: 'unknown_connection', path: ['connection'], rule: `names no ${type} connection "${name}" for ${dir}` },
    entry,
  );
}
