import type { CommandModule } from 'yargs';
import { runs } from './runs.ts';
import { deliver } from './deliver.ts';
import { extract } from './extract.ts';
import { sandbox } from './sandbox.ts';
import { schema } from './schema.ts';
import { sql } from './sql.ts';

/** In the order of `mflow --help`. */
export const commands: CommandModule[] = [extract, deliver, sql, schema, runs, sandbox];
