import type { ZodArray, ZodType } from 'zod';
import type { Project } from '../project/project.ts';
import { keysOf, samplesOf, shapesOf } from '../project/shapes.ts';
import { type Column, toColumn } from '../sdk/columns.ts';
import { BUILT_IN } from './source-types.ts';
import { offlineSources } from './sources.ts';
import type { Workspace } from './workspace.ts';

/** The names that a built-in source takes under `streams`. A source cannot be opened, or asked, before it has one. */
export async function offeredStreams(type: string): Promise<string[]> {
  const definition = (await BUILT_IN.get(type)?.())?.default;
  const lists = (definition ? shapesOf(definition.options) : []).flatMap(
    (shape) => keysOf(shape)?.schemaOf('streams') ?? [],
  );
  return lists.flatMap(shapesOf).flatMap((list) => samplesOf((list as ZodArray<ZodType>).element) as string[]);
}

/** Every column that a stream is known to have, whichever of them project.yml selects. It makes no request. */
export async function offeredColumns(
  workspace: Workspace,
  source: string,
  stream: string,
): Promise<Record<string, Column>> {
  const opened = (await offlineSources(workspace)).find(({ config }) => config.name === source)?.source;
  const resource = (opened?.offered ?? opened?.resources)?.find(({ name }) => name === stream);
  return Object.fromEntries(Object.entries(resource?.columns ?? {}).map(([name, column]) => [name, toColumn(column)]));
}

/** A check for `editProject`: it throws what is wrong with the options of a project's built-in sources. */
export async function sourceOptionsCheck(): Promise<(project: Project) => void> {
  const schemas = new Map<string, ZodType>();
  for (const [type, load] of BUILT_IN) schemas.set(type, (await load()).default.options);
  return ({ sources }) => {
    for (const source of sources) {
      const schema = schemas.get(source.type);
      if (schema) source.options(schema, { offline: true });
    }
  };
}
