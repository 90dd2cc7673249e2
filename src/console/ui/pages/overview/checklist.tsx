import { Check } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { FlowNode, ProjectView } from '../../../contract/project.ts';
import { Card } from '../../kit/layout.tsx';
import { useConnectionNames } from '../connections/connection-dialog.tsx';

/** The way from an empty project to delivered rows. */
export function Checklist({ project, nodes }: { project: ProjectView; nodes: readonly FlowNode[] }): ReactNode {
  const has = (kind: FlowNode['kind']): boolean => nodes.some((node) => node.kind === kind);
  const isConnected = useConnectionNames('hubspot').length > 0 || project.sources.length > 0;
  const steps = [
    ['Connect HubSpot', 'Save its access token.', '/connections', isConnected],
    ['Pick streams', 'Contacts, deals and more.', '/source', has('stream')],
    ['Publish a model', 'The columns that you need.', '/transformations', has('model')],
    ['Add a destination', 'And a table for the model.', '/destinations', has('table')],
    ['Run', 'Deliver the first rows.', '/runs', false],
  ] as const;
  const next = steps.findIndex(([, , , isDone]) => !isDone);
  return (
    <Card title="Set up your pipeline" lead={`Step ${next + 1} of ${steps.length}`}>
      <ol className="checklist">
        {steps.map(([title, text, href, isDone], index) => (
          <li key={title}>
            <Link href={href} className={isDone ? 'done' : undefined} aria-current={index === next && 'step'}>
              <span className="number">{isDone ? <Check aria-label="Done" /> : index + 1}</span>
              <strong>{title}</strong>
              <span className="muted small">{text}</span>
            </Link>
          </li>
        ))}
      </ol>
    </Card>
  );
}
