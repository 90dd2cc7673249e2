import type { ArgumentsCamelCase, Argv, CommandModule, InferredOptionTypes } from 'yargs';
import type { Session } from './session.ts';

export const globalOptions = {
  'project-dir': { alias: 'C', type: 'string', requiresArg: true, global: true, describe: 'The project folder' },
  env: { type: 'string', requiresArg: true, global: true, describe: 'An environment of project.yml' },
  vars: { type: 'string', requiresArg: true, global: true, describe: 'Template variables, as YAML or JSON' },
  'state-dir': {
    type: 'string',
    requiresArg: true,
    global: true,
    describe: 'State that machines share, in place of .mflow',
  },
  json: { type: 'boolean', global: true, describe: 'Print one JSON document on stdout' },
  'log-format': {
    choices: ['text', 'json'],
    global: true,
    describe: 'How stderr is written: text (the default) or json',
  },
  debug: { type: 'boolean', global: true, describe: 'Show stack traces' },
} as const;

export type GlobalArguments = ArgumentsCamelCase<InferredOptionTypes<typeof globalOptions>>;

/**
 * `mflow --help` loads every command's file, so such a file imports only types at its top, and the engine inside `run`.
 */
export interface Command<Arguments> {
  /** As yargs spells it: `extract [streams..]`. */
  readonly usage: string;
  readonly summary: string;
  readonly options?: (parser: Argv) => Argv<Arguments>;
  /** Whether it writes to staging. Under `--state-dir` it then takes the lease and publishes; others read a copy. */
  readonly changesState?: boolean | ((args: ArgumentsCamelCase<Arguments>) => boolean | undefined);
  readonly run: (args: ArgumentsCamelCase<Arguments>, session: Session) => Promise<void>;
}

export function defineCommand<Arguments>(command: Command<Arguments>): CommandModule {
  return {
    command: command.usage,
    describe: command.summary,
    // A group that is named first is listed first, above the global options.
    builder: (parser) => command.options?.(parser.group([], 'Options:')) ?? parser,
    handler: async (args): Promise<void> => {
      const { Session } = await import('./session.ts');
      const session = new Session(args as GlobalArguments);
      try {
        const given = args as ArgumentsCamelCase<Arguments>;
        const { changesState } = command;
        const run = (): Promise<void> => command.run(given, session);
        await ((typeof changesState === 'function' ? changesState(given) : changesState)
          ? session.changingState(run)
          : run());
      } finally {
        session.close();
      }
    },
  };
}

/** A command that only holds others, such as `mflow state show`. */
export function defineGroup(name: string, summary: string, members: CommandModule[]): CommandModule {
  return {
    command: name,
    describe: summary,
    builder: (parser) => parser.command(members).demandCommand(1, `Name what "mflow ${name}" should do.`),
    handler: () => undefined,
  };
}

/** An option that takes one word, and may be given again. An `array` option would take the words after it too, and no `-`. */
export const repeatable = {
  type: 'string',
  requiresArg: true,
  default: [],
  coerce: (given: string | string[]): string[] | undefined =>
    given === '' || given.length > 0 ? [given].flat() : undefined,
} as const;

/** An option that takes a whole number within bounds. */
export function wholeNumber(
  name: string,
  least: number,
  most = Infinity,
): { type: 'number'; requiresArg: true; coerce: (value: number) => number } {
  const coerce = (value: number): number => {
    if (Number.isSafeInteger(value) && value >= least && value <= most) return value;
    throw new Error(`--${name} must be a whole number from ${least}${most < Infinity ? ` to ${most}` : ' up'}.`);
  };
  return { type: 'number', requiresArg: true, coerce };
}
