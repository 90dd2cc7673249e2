import { join, resolve } from 'node:path';
import type { JsonObject } from '../sdk/json.ts';
import type { Project } from './project.ts';

export interface LoadOptions {
  /** Defaults to the working directory. */
  readonly dir?: string;
  readonly env?: string;
  /** Template variables, as an object or as YAML. */
  readonly vars?: JsonObject | string;
}

export function loadProject(options: LoadOptions): Project {
  const dir = resolve(options.dir ?? '.');
  const env = options.env ?? 'default';
  return { dir, env, stateDir: join(dir, '.mflow', env), memoryMb: 400 } as Project;
}
