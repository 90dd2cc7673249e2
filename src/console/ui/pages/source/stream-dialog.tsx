import { type ReactNode, useState } from 'react';
import type { Stream } from '../../../contract/sources.ts';
import { formatNumber, matches, toggled } from '../../data/format.ts';
import { useAction, useRead } from '../../data/queries.ts';
import { Dialog } from '../../kit/dialog.tsx';
import { Checkbox, Field, SearchBox } from '../../kit/form.tsx';
import { Loaded } from '../../kit/states.tsx';
import { Table } from '../../kit/table.tsx';

/** `null` stands for all. */
type Picked = readonly string[] | null;

export function StreamDialog({
  onClose,
  ...input
}: {
  source: string;
  stream: string;
  onClose: () => void;
}): ReactNode {
  const query = useRead('getStream', input);
  const save = useAction('changeStream');
  const [properties, setProperties] = useState<Picked>();
  const [filter, setFilter] = useState<string>();
  const run = (): void => {
    const where = filter?.split('\n').filter((line) => line.trim());
    save.mutate({ ...input, properties, where: where?.length === 0 ? null : where }, { onSuccess: onClose });
  };
  const disabled = properties === undefined && filter === undefined;
  return (
    <Dialog
      title={`Properties of ${input.stream}`}
      isWide
      onClose={onClose}
      submit={{ label: 'Save stream', action: save, run, disabled }}
    >
      <Loaded query={query}>
        {(stream) => (
          <>
            <Properties
              columns={stream.columns}
              picked={properties === undefined ? (stream.properties ?? null) : properties}
              onChange={setProperties}
            />
            <Field label="Only records where" hint="One condition a line, such as: amount >= 1000">
              <textarea
                rows={2}
                spellCheck={false}
                value={filter ?? stream.where.join('\n')}
                onChange={(event) => setFilter(event.target.value)}
              />
            </Field>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

interface PropertiesProps extends Pick<Stream, 'columns'> {
  readonly picked: Picked;
  readonly onChange: (picked: Picked) => void;
}

function Properties({ columns, picked, onChange }: PropertiesProps): ReactNode {
  const [search, setSearch] = useState('');
  const total = columns.filter(({ property }) => property).length;
  const choice = ({ name, property }: Stream['columns'][number]): ReactNode => (
    <Checkbox
      disabled={!property || !picked}
      value={!property || !picked || picked.includes(property)}
      onChange={(isOn) => picked && property && onChange(toggled(picked, property, isOn))}
    >
      {name}
    </Checkbox>
  );
  return (
    <>
      <div className="row">
        <SearchBox label="Find a property" value={search} onChange={setSearch} />
        <span className="muted grow">
          {total > 0 && `${formatNumber(picked?.length ?? total)} of ${formatNumber(total)} chosen`}
        </span>
        {total > 0 && (
          <Checkbox value={!picked} onChange={(isAll) => onChange(isAll ? null : [])}>
            All properties, and new ones as they appear
          </Checkbox>
        )}
      </div>
      <Table
        label="Properties"
        rows={columns.filter(({ name }) => matches(name, search))}
        keyOf={({ name }) => name}
        maxRows={8}
        columns={[
          { title: 'Column', cell: choice },
          { title: 'Type', cell: ({ type }) => <code className="muted">{type}</code>, width: 180 },
        ]}
      />
    </>
  );
}
