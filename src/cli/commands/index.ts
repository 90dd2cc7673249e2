import type { CommandModule } from 'yargs';
import { runs } from './runs.ts';
import { sandbox } from './sandbox.ts';
import { sql } from './sql.ts';

/** In the order of `mflow --help`. */
export const commands: CommandModule[] = [sql, runs, sandbox];
