import type { ReactNode } from 'react';
import type { FlowNode } from '../../../contract/project.ts';
import { useLive } from '../../data/activity.ts';
import { Status, type StatusName } from '../../kit/status.tsx';

const STAGES = { stream: 'extract', model: 'transform', table: 'deliver' };

/** A node's status in the current run, or else as the last one left it. */
export function LiveStatus({ node, isCompact }: { node: FlowNode; isCompact?: boolean }): ReactNode {
  const subject = node.id.slice(node.kind.length + 1);
  const status: StatusName | undefined = useLive(
    ({ run }) => run?.steps.find((step) => step.subject === subject && step.stage === STAGES[node.kind])?.status,
  );
  return <Status of={status ?? node.status} isCompact={isCompact} />;
}
