import type { Argv } from 'yargs';
import { UsageError } from '../sdk/errors.ts';
import { nearest } from '../sdk/suggest.ts';
import { insideOf } from './inside-yargs.ts';

/** Says in mflow's words what yargs has against a command line, and points to the help of the command at hand. */
export function usageMistake(parser: Argv, complaint: string): UsageError {
  const inside = insideOf(parser);
  const { commands, fullCommands } = inside.getInternalMethods().getContext();
  const help = `See "${['mflow', ...commands].join(' ')} --help".`;
  const usage = ['mflow', ...fullCommands].join(' ');
  const mistake = (message: string, hint = help): UsageError => new UsageError('bad_arguments', message, { hint });
  const words = parser.parsed ? parser.parsed.argv._.map(String) : [];

  const [, command] = /^Did you mean (.+)\?$/.exec(complaint) ?? [];
  if (command) return mistake(`There is no command "${words[commands.length]}".`, `Did you mean "${command}"?`);
  if (complaint.startsWith('Not enough non-option')) return mistake(`An argument is missing: ${usage}`);

  const [, valueless] = /^Not enough arguments following: (.+)/.exec(complaint) ?? [];
  if (valueless) return mistake(`${flag(valueless)} needs a value.`);

  const [, required] = /^Missing required arguments?: ([^,]+)/.exec(complaint) ?? [];
  if (required) return mistake(`${flag(required)} is required.`);

  const [, one, other] = /^Arguments (\S+) and (\S+) are mutually/.exec(complaint) ?? [];
  if (one && other) return mistake(`${flag(one)} cannot go with ${flag(other)}.`);

  const [, option, given, choices] = /Argument: (\S+), Given: (.*), Choices: (.*)/.exec(complaint) ?? [];
  if (option) return mistake(`${flag(option)} cannot be ${given}.`, `Choose from: ${choices}.`);

  const [, unknown] = /^Unknown arguments?: ([^,]+)/.exec(complaint) ?? [];
  if (!unknown) return mistake(complaint.replace(/\.?$/, '.'));
  if (words.some((word) => word.startsWith(unknown))) {
    if (commands.length === 0) return mistake(`There is no command "${unknown}".`);
    return mistake(
      `"${usage}" does not expect "${unknown}".`,
      usage.includes('<') ? 'Put quotes around a value with spaces.' : help,
    );
  }
  const guess = unknown.length > 1 && nearest(unknown, Object.keys(inside.getOptions().key));
  return mistake(`There is no option ${flag(unknown)} here.`, guess ? `Did you mean ${flag(guess)}?` : help);
}

/** Refuses a second value for an option that takes one, which yargs would turn into a list. */
export function refuseRepeats(parser: Argv, args: readonly string[]): void {
  const { key, array, boolean, alias, default: defaults } = insideOf(parser).getOptions();
  const given = args.map((word) => /^--?([\w-]+)(=|$)/.exec(word)?.[1]);
  const takesOne = (name: string): boolean =>
    !array.includes(name) && !boolean.includes(name) && !Array.isArray(defaults[name]);
  for (const name of Object.keys(key).filter(takesOne)) {
    const spellings: unknown[] = [name, ...(alias[name] ?? [])];
    if (given.filter((it) => spellings.includes(it)).length > 1) {
      throw new UsageError('bad_arguments', `${flag(name)} is given more than once.`, { hint: 'Keep one of them.' });
    }
  }
}

function flag(name: string): string {
  return name.length === 1 ? `-${name}` : `--${name}`;
}
