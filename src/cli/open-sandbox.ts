import { parse } from 'yaml';
import { SandboxError, startSandbox, type Sandbox } from '../../sources/hubspot/sandbox/index.ts';
import { MflowError, UsageError } from '../sdk/errors.ts';
import { didYouMean } from '../sdk/suggest.ts';

const HELP = 'See "mflow sandbox --help".';

/** Reads the NAME=VALUE words of a flag. A value is YAML, so numbers, booleans and [lists] need no quotes. */
export function readPairs(flag: string, words: readonly string[] = []): Record<string, unknown> {
  const read = (word: string): [string, unknown] => {
    const [, name, value] = /^([^=]+)=(.+)$/.exec(word) ?? [];
    const refusal = new UsageError('bad_arguments', `--${flag} takes NAME=VALUE, not "${word}".`, { hint: HELP });
    if (name === undefined || value === undefined) throw refusal;
    try {
      return [name, parse(value)];
    } catch {
      throw refusal;
    }
  };
  return Object.fromEntries(words.map(read));
}

/** Starts the simulator with options that the user typed, and puts its refusals into mflow's terms. */
export async function openSandbox(options: object): Promise<Sandbox> {
  try {
    return await startSandbox(options);
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    if (error.cause) {
      const hint = 'Choose another --port, or leave it out to get a free one.';
      throw new MflowError('port_unavailable', `${error.message}.`, { hint, cause: error });
    }
    const guess = error.unknown && didYouMean(error.unknown.name, error.unknown.known);
    throw new UsageError('bad_arguments', `${error.message}.`, { hint: guess ?? HELP });
  }
}
