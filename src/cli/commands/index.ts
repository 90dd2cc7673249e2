import type { CommandModule } from 'yargs';
import { sandbox } from './sandbox.ts';
import { sql } from './sql.ts';

/** In the order of `mflow --help`. */
export const commands: CommandModule[] = [sql, sandbox];
