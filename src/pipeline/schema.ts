import { builtModels, reconcileSchema, type SchemaStep } from '../deliver/index.ts';
import { type Problem, toProblems, UsageError } from '../sdk/errors.ts';
import { findDestinations } from './deliver.ts';
import { readStaging, type Workspace } from './workspace.ts';

export interface SchemaRequest {
  /** By name. Without any, all. */
  readonly destinations?: readonly string[];
  readonly apply?: boolean;
}

export interface DestinationSchema {
  readonly destination: string;
  readonly steps: readonly SchemaStep[];
  /** Whether the steps that are not manual were taken. */
  readonly applied: boolean;
  readonly errors: readonly Problem[];
}

/** Works out what makes each destination's tables fit their models, and with `apply` adds what is missing. */
export function reconcileSchemas(
  workspace: Workspace,
  { destinations, apply = false }: SchemaRequest = {},
): Promise<DestinationSchema[]> {
  const configs = findDestinations(workspace.project, destinations).filter(({ enabled }) => enabled);
  return readStaging(workspace, 'schema', async (staging) => {
    const context = { ...workspace, staging };
    const models = await builtModels(
      context,
      configs.flatMap(({ tables }) => tables.map(({ model }) => model)),
    );
    const schemas: DestinationSchema[] = [];
    for (const config of configs) {
      try {
        const steps = await reconcileSchema(context, config, models, apply);
        schemas.push({ destination: config.name, steps, applied: apply, errors: [] });
      } catch (error) {
        if (error instanceof UsageError) throw error;
        schemas.push({ destination: config.name, steps: [], applied: false, errors: toProblems(error) });
      }
    }
    return schemas;
  });
}
