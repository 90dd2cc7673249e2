import type { CommandModule } from 'yargs';
import { runs } from './runs.ts';
import { extract } from './extract.ts';
import { sandbox } from './sandbox.ts';
import { sql } from './sql.ts';

/** In the order of `mflow --help`. */
export const commands: CommandModule[] = [extract, sql, runs, sandbox];
