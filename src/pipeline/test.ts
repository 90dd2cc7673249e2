import { type Selectors, testModels } from '../transform/index.ts';
import { recordRun } from './record-run.ts';
import type { RunRecord } from './run-record.ts';
import { projectGraph } from './transform.ts';
import type { Workspace } from './workspace.ts';

/** Tests the models as they were last built. */
export async function test(workspace: Workspace, selectors: Selectors = {}): Promise<RunRecord> {
  const graph = await projectGraph(workspace);
  return recordRun(workspace, 'test', (context) => testModels(context, graph, selectors));
}
