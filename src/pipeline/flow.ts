import { type Problem, toProblem } from '../sdk/errors.ts';
import type { StageResult } from '../staging/results.ts';
import { streamTable } from '../staging/stream-tables.ts';
import { streamRecords } from '../staging/streams.ts';
import type { Model, Node } from '../transform/index.ts';
import type { Latest, RunDigest } from './run-digest.ts';
import { projectGraph } from './transform.ts';
import { readStaging, type Workspace } from './workspace.ts';

export interface FlowNode {
  /** Its kind, a colon and its subject in a run's events. */
  readonly id: string;
  readonly kind: 'stream' | 'model' | 'table';
  readonly name: string;
  /** A stream's source, a model's materialization, or a table's destination. */
  readonly group: string;
  readonly file?: string;
  readonly inputs: readonly string[];
  /** `new` has never run; `outdated` is a model that has changed since it was built. */
  readonly status: StageResult['status'] | 'new' | 'outdated';
  readonly rows?: number;
  /** The rows that a table's last delivery left out. */
  readonly skipped?: number;
  /** When the last run in which it went well began. */
  readonly freshAt?: string;
  readonly problem?: Problem;
}

export interface Flow {
  readonly nodes: readonly FlowNode[];
  /** Mistakes that belong to no one node. */
  readonly problems: readonly Problem[];
}

type Standing = Pick<FlowNode, 'status' | 'freshAt' | 'problem'>;

const idOf = ({ kind, name }: Pick<Node, 'kind' | 'name'>): string => `${kind}:${name}`;

/** The project as a graph, with how each part last fared. It leaves staging alone, so it works during a run. */
export async function projectFlow(
  workspace: Workspace,
  digest: RunDigest,
  stagedRows: ReadonlyMap<string, number>,
): Promise<Flow> {
  const graph = await projectGraph(workspace);
  const built = graph.nodes.map((node): FlowNode => {
    const common = { id: idOf(node), kind: node.kind, inputs: node.parents.map(idOf) };
    if (node.kind === 'model') return { ...common, ...describeModel(node, digest) };
    const { name, source: group } = node.declared;
    const standing = standingOf(node.enabled, digest.streams.get(node.name));
    return { ...common, name, group, rows: stagedRows.get(node.name), ...standing };
  });
  const delivered = workspace.project.destinations.flatMap(({ name: group, enabled, tables }) =>
    tables.map(({ table: name, model }): FlowNode => {
      const input = graph.models.get(model);
      const latest = digest.tables.get(`${group}: ${name}`);
      const good = latest?.good?.result;
      return {
        ...{ id: `table:${group}: ${name}`, kind: 'table', name, group, inputs: input ? [idOf(input)] : [] },
        rows: good && good.inserted + good.updated + good.unchanged,
        skipped: enabled ? good?.skipped : undefined,
        ...standingOf(enabled && input?.enabled !== false, latest),
      };
    }),
  );
  return { nodes: [...built, ...delivered], problems: graph.errors.map(toProblem) };
}

/** How many rows each extracted stream has, by its id. */
export function countStagedRows(workspace: Workspace): Promise<Map<string, number>> {
  return readStaging(workspace, 'serve', (staging) =>
    staging.use({ fileAccess: false }, async (connection) => {
      const counts = new Map<string, number>();
      for (const [id, stream] of await streamRecords.all(connection)) {
        counts.set(id, await connection.count(`select count(*) from ${streamTable(stream)}`));
      }
      return counts;
    }),
  );
}

function describeModel(model: Model, digest: RunDigest): Omit<FlowNode, 'id' | 'kind' | 'inputs'> {
  const { name, enabled, errors, materialized, definition } = model;
  const latest = digest.models.get(name);
  const facts = { name, group: materialized, file: definition.place.file, rows: latest?.good?.result.rows };
  const standing = standingOf(enabled, latest);
  if (enabled && errors[0]) return { ...facts, ...standing, status: 'failed', problem: toProblem(errors[0]) };
  const isOutdated = enabled && latest !== undefined && latest.result.checksum !== model.checksum();
  return { ...facts, ...standing, ...(isOutdated && { status: 'outdated', problem: undefined }) };
}

function standingOf(isEnabled: boolean, latest: Latest<StageResult> | undefined): Standing {
  const freshAt = latest?.good?.at;
  if (!isEnabled) return { status: 'disabled', freshAt };
  if (!latest || latest.result.status === 'disabled') return { status: 'new', freshAt };
  const { result } = latest;
  const failedTest = 'tests' in result ? result.tests.find(({ status }) => status === 'failed') : undefined;
  return { status: failedTest ? 'failed' : result.status, freshAt, problem: result.errors[0] ?? failedTest?.problem };
}
