import { History } from 'lucide-react';
import { lazy, type ReactNode, Suspense } from 'react';
import { Link, useLocation } from 'wouter';
import type { ProjectView } from '../../../contract/project.ts';
import type { RunOverview } from '../../../contract/runs.ts';
import { formatDuration, formatMoment } from '../../data/format.ts';
import { links } from '../../data/links.ts';
import { useAction, useRead } from '../../data/queries.ts';
import { Card, Page } from '../../kit/layout.tsx';
import { Empty, Failure, Loaded } from '../../kit/states.tsx';
import { Status } from '../../kit/status.tsx';
import { numeric, Table, type TableColumn } from '../../kit/table.tsx';
import { RunButtons } from './run-buttons.tsx';

const Charts = lazy(() => import('./charts.tsx'));

/** A run from cron or a terminal sends this server no event. */
export const WATCH_HISTORY = { refetchInterval: 5000 };

const COLUMNS: TableColumn<RunOverview>[] = [
  { title: 'Started', cell: (run) => <Link href={links.run(run.id)}>{formatMoment(run.startedAt)}</Link>, width: 210 },
  { title: 'Status', cell: (run) => <Status of={run.status} />, width: 130 },
  { title: 'Command', cell: (run) => run.command, width: 100 },
  { title: 'Problem', cell: ({ error }) => <span title={error?.message}>{error?.message}</span> },
  numeric('Rows read', (run) => run.rowsRead),
  numeric('Rows written', (run) => run.rowsWritten, 110),
  numeric('API calls', (run) => run.calls),
  { title: 'Duration', cell: (run) => formatDuration(run.durationMs), align: 'right', width: 110 },
];

export function Runs({ project }: { project: ProjectView }): ReactNode {
  const [, navigate] = useLocation();
  const query = useRead('listRuns', { limit: 100 }, WATCH_HISTORY);
  const start = useAction('startRun');
  return (
    <Page
      title="Runs"
      lead="The latest runs of this environment, wherever they were started."
      actions={
        <RunButtons destinations={project.destinations} start={start} onStarted={({ id }) => navigate(links.run(id))} />
      }
    >
      <Failure of={start} />
      <Loaded query={query}>
        {({ runs }) =>
          runs.length > 0 ? (
            <>
              <div className="charts">
                <Suspense>
                  <Charts runs={runs} />
                </Suspense>
              </div>
              <Card title="History">
                <Table label="Runs" rows={runs} keyOf={({ id }) => id} columns={COLUMNS} />
              </Card>
            </>
          ) : (
            <Empty icon={History} title="Nothing has run yet">
              A run reads what changed in the source, builds your models and delivers the rows that differ.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
