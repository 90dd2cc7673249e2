import type { CommandModule } from 'yargs';
import { connections } from './connections.ts';
import { runs } from './runs.ts';
import { compile } from './compile.ts';
import { deliver } from './deliver.ts';
import { extract } from './extract.ts';
import { sandbox } from './sandbox.ts';
import { schema } from './schema.ts';
import { discover } from './discover.ts';
import { preview } from './preview.ts';
import { read } from './read.ts';
import { state } from './state.ts';
import { sql } from './sql.ts';
import { test } from './test.ts';
import { transform } from './transform.ts';

/** In the order of `mflow --help`. */
export const commands: CommandModule[] = [
  extract,
  transform,
  deliver,
  test,
  compile,
  discover,
  read,
  preview,
  sql,
  state,
  schema,
  runs,
  connections,
  sandbox,
];
