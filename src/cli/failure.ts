import { inspect } from 'node:util';
import { errorsOf, toProblems, UsageError } from '../sdk/errors.ts';
import { redact } from '../sdk/secret.ts';
import type { GlobalArguments } from './command.ts';
import { openLog } from './log.ts';

/** Reports what a command threw, and sets the exit code: 2 for a wrong command line or project.yml, otherwise 1. */
export function reportFailure(thrown: unknown, { json, debug, logFormat }: Partial<GlobalArguments>): void {
  const errors = toProblems(thrown);
  const log = openLog(logFormat);
  for (const problem of errors) log.show({ kind: 'problem', level: 'error', problem });
  if (debug) log.line(redact(inspect(thrown)));
  if (json) process.stdout.write(`${JSON.stringify({ status: 'failed', errors }, null, 2)}\n`);
  process.exitCode = errorsOf(thrown).some((error) => error instanceof UsageError) ? 2 : 1;
}
