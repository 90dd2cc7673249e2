import { readdirSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import type { Envelope } from '../../project/encryption.ts';
import type { Project } from '../../project/project.ts';
import { userKeys } from '../../project/user-config.ts';
import { type ProcessVariables, projectVariables } from '../../project/variables.ts';
import { UsageError } from '../../sdk/errors.ts';

/** What a state folder holds for the sake of one process or machine. */
const SCRATCH = /^(spool|compiled|\.gitignore|(.*\.)?lock|.*\.new)$/;

export interface StateFileRequest {
  /** Relative to the working directory. */
  readonly file: string;
  /** Whether what is in the way may go: the file for an export, the environment's state for an import. */
  readonly replace?: boolean;
  /** Where MFLOW_SECRET_KEY is looked for before `.env`, in place of `process.env`. */
  readonly variables?: ProcessVariables;
}

export function isState(entry: string): boolean {
  return !SCRATCH.test(entry);
}

/** The files and folders directly in a state folder that are worth moving. */
export function stateEntries(stateDir: string): string[] {
  return readdirSync(stateDir).filter(isState);
}

/** The file's absolute path. */
export function locate({ stateDir }: Project, { file }: StateFileRequest): string {
  const path = resolve(file);
  if (!path.startsWith(stateDir + sep)) return path;
  throw new UsageError('bad_arguments', `${file} is inside the state that it holds.`, { hint: 'Keep it elsewhere.' });
}

export function envelopeOf({ dir }: Project, request: StateFileRequest, use: 'seal' | 'open'): Envelope {
  const variables = projectVariables({ dir, drafts: new Map() }, request.variables ?? process.env);
  return { keys: userKeys(variables, use), purpose: 'state', subject: request.file };
}
