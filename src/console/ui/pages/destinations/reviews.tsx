import type { ReactNode } from 'react';
import type { OutputOf } from '../../../contract/index.ts';
import { countOf, formatDuration } from '../../data/format.ts';
import { refresh, useAction, useRead } from '../../data/queries.ts';
import { Dialog } from '../../kit/dialog.tsx';
import { Loaded, Notice, Problems } from '../../kit/states.tsx';
import { Rows, Table } from '../../kit/table.tsx';
import { CHANGES, SKIPPED } from '../runs/results.tsx';

const NO_VALUE = { column: '', from: '', to: '' };

interface ReviewProps {
  readonly destination: string;
  readonly onClose: () => void;
}

export function SchemaDialog({ destination, onClose }: ReviewProps): ReactNode {
  const query = useRead('getSchema', { destination }, { gcTime: 0 });
  const apply = useAction('applySchema');
  const steps = query.data?.steps ?? [];
  const automatic = steps.filter(({ manual }) => !manual);
  const manual = steps.filter(({ manual }) => manual);
  const run = (): void =>
    apply.mutate({ destination }, { onSuccess: () => void refresh('getSchema', 'listTables', 'inspectTable') });
  return (
    <Dialog
      title={`Tables of ${destination}`}
      isWide
      onClose={onClose}
      submit={automatic.length > 0 ? { label: 'Apply', action: apply, run } : undefined}
    >
      <Loaded query={query} label="Comparing the tables with the models…">
        {({ problems, warnings }) => (
          <>
            <Problems of={apply.data?.problems ?? problems} />
            <Problems of={warnings} level="warning" />
            {steps.length + problems.length === 0 && <Notice tone="good">The tables fit the models.</Notice>}
            {automatic.length > 0 && (
              <>
                <p className="muted">Apply runs this. It only adds, and never drops or narrows anything.</p>
                <pre tabIndex={0}>{automatic.map(({ text }) => text).join('\n\n')}</pre>
              </>
            )}
            {manual.length > 0 && (
              <>
                <p className="muted">These steps have to be taken by hand.</p>
                <pre tabIndex={0}>{manual.map(({ text }) => text).join('\n\n')}</pre>
              </>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function changesOf({ inserted, updated, deleted, skipped }: OutputOf<'planDelivery'>['tables'][number]): number {
  return inserted + updated + deleted + skipped;
}

export function PlanDialog({ destination, onClose }: ReviewProps): ReactNode {
  const query = useRead('planDelivery', { destination }, { gcTime: 0 });
  return (
    <Dialog title={`Plan for ${destination}`} isWide onClose={onClose}>
      <p className="muted">What delivering the models, as they were last built, would change. Nothing is written.</p>
      <Loaded query={query} label="Comparing rows…">
        {({ tables, estimate }) => (
          <>
            <Problems of={tables.flatMap(({ errors }) => errors)} />
            <Problems of={tables.flatMap(({ warnings }) => warnings)} level="warning" />
            <Table
              label="Plan"
              rows={tables.toSorted((a, b) => changesOf(b) - changesOf(a))}
              keyOf={({ table }) => table}
              columns={[{ title: 'Table', cell: ({ table }) => table }, ...CHANGES, SKIPPED]}
            />
            {estimate && estimate.calls > 0 && (
              <Notice tone="info">
                It would take {countOf(estimate.calls, 'API call')}, and about {formatDuration(estimate.seconds * 1000)}
                .
              </Notice>
            )}
            {tables
              .filter(({ samples }) => samples.length > 0)
              .map(({ table, samples }) => (
                <div key={table} className="stack tight">
                  <h3>Some of the changes to {table}</h3>
                  <Rows
                    columns={['change', 'key', 'column', 'from', 'to']}
                    rows={samples.flatMap(({ action: change, key, values }) =>
                      (values.length > 0 ? values : [NO_VALUE]).map((value) => ({ change, key, ...value })),
                    )}
                  />
                </div>
              ))}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
