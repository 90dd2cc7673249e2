import yargs, { type Argv } from 'yargs';
import manifest from '../../package.json' with { type: 'json' };
import { UsageError } from '../sdk/errors.ts';
import { globalOptions } from './command.ts';
import { commands } from './commands/index.ts';

/** The whole command line. Parsing runs the command, and throws a UsageError for a line that is wrong. */
export function createParser(args: readonly string[]): Argv {
  return yargs(args)
    .scriptName('mflow')
    .usage('$0 <command>\n\nExtract into DuckDB, build SQL models, and deliver them.')
    .options(globalOptions)
    .command(commands)
    .completion('completion', 'Print a completion script for bash or zsh')
    .demandCommand(1, 'Name a command.')
    .recommendCommands()
    .strict()
    .version(manifest.version)
    .alias('help', 'h')
    .wrap(Math.min(110, process.stdout.columns ?? 110))
    .fail((message: string | null, error) => {
      throw message ? new UsageError('bad_arguments', message, { hint: 'See "mflow --help".' }) : error;
    });
}
