import yargs, { type Argv } from 'yargs';
import manifest from '../../package.json' with { type: 'json' };
import { globalOptions } from './command.ts';
import { commands } from './commands/index.ts';
import { insideOf } from './inside-yargs.ts';
import { refuseRepeats, usageMistake } from './mistakes.ts';

/** The whole command line. Parsing runs the command, and throws a UsageError for a line that is wrong. */
export function createParser(args: readonly string[]): Argv {
  const parser: Argv = yargs(args)
    .scriptName('mflow')
    .locale('en')
    .usage('$0 <command>\n\nExtract into DuckDB, build SQL models, and deliver them.')
    .middleware(() => refuseRepeats(parser, args), true)
    .options(globalOptions)
    .command(commands)
    .completion('completion', 'Print a completion script for bash or zsh')
    .demandCommand(1, 'Name a command.')
    .recommendCommands()
    .strict()
    .version(manifest.version)
    .alias('help', 'h')
    .group([...Object.keys(globalOptions), 'version', 'help'], 'Global options:')
    .epilogue('To try it with no account: mflow init --demo demo && mflow -C demo run')
    .wrap(Math.min(110, process.stdout.columns || 110))
    .fail((message: string | null, error) => {
      throw message ? usageMistake(parser, message) : error;
    });
  insideOf(parser).usageConfiguration({ 'hide-types': true });
  // yargs would spend 20 ms laying out each command's help in case the command fails, and no failure shows it.
  insideOf(parser).getInternalMethods().getUsageInstance().cacheHelpMessage = (): void => undefined;
  return parser;
}
