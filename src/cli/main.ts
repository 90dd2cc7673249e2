#!/usr/bin/env node
import yargs from 'yargs';
import { hideBin } from 'yargs/helpers';
import manifest from '../../package.json' with { type: 'json' };
import { UsageError } from '../sdk/errors.ts';
import { type GlobalArguments, globalOptions } from './command.ts';
import { commands } from './commands/index.ts';

const parser = yargs(hideBin(process.argv))
  .scriptName('mflow')
  .usage('$0 <command>\n\nExtract into DuckDB, build SQL models, and deliver them.')
  .options(globalOptions)
  .command(commands)
  .demandCommand(1, 'Name a command.')
  .recommendCommands()
  .strict()
  .version(manifest.version)
  .alias('help', 'h')
  .wrap(Math.min(110, process.stdout.columns ?? 110))
  .fail((message: string | null, error) => {
    throw message ? new UsageError('bad_arguments', message, { hint: 'See "mflow --help".' }) : error;
  });

try {
  await parser.parseAsync();
} catch (error) {
  const { reportFailure } = await import('./failure.ts');
  reportFailure(error, (parser.parsed ? parser.parsed.argv : {}) as Partial<GlobalArguments>);
}
