import { type ReactNode, useId, useState } from 'react';
import type { Destination, Table as Mapping } from '../../../contract/destinations.ts';
import type { InputOf } from '../../../contract/index.ts';
import { useAction, useRead } from '../../data/queries.ts';
import { Dialog } from '../../kit/dialog.tsx';
import { Checkbox, Choices, Field, Input, Select } from '../../kit/form.tsx';
import { Failure, Loaded, Notice, Problems } from '../../kit/states.tsx';
import { ColumnMap, suggestColumns } from './column-map.tsx';

type Mode = InputOf<'mapTable'>['mode'];

const MODES = [
  ['mirror', 'Mirror', 'Adds, updates and deletes, to match the model'],
  ['upsert', 'Upsert', 'Adds and updates, and never deletes'],
  ['append', 'Append', 'Only adds rows with a new key'],
] as const;

interface TableDialogProps {
  readonly destination: Destination;
  /** Absent for a new one. */
  readonly mapping?: Mapping;
  readonly onClose: () => void;
}

export function TableDialog({
  destination: { name: destination, type, tables },
  mapping,
  onClose,
}: TableDialogProps): ReactNode {
  const models = (useRead('getFlow', {}).data?.nodes ?? [])
    .filter(({ kind }) => kind === 'model')
    .map(({ name }) => name);
  const [chosenModel, setModel] = useState(mapping?.model);
  const [typedTable, setTable] = useState(mapping?.table);
  const [chosenKey, setKey] = useState(mapping?.key);
  const [chosenColumns, setColumns] = useState(mapping && (mapping.columns ?? null));
  const [mode, setMode] = useState((mapping?.mode ?? 'upsert') as Mode);
  const [marker, setMarker] = useState(mapping?.mark_deleted ?? '');
  const [skipsBadRows, setSkipsBadRows] = useState(mapping?.on_bad_row === 'skip');

  const model = chosenModel ?? (models.length === 1 ? models[0] : undefined) ?? '';
  const described = useRead('getModel', model ? { model } : undefined);
  const sources = described.data?.columns ?? [];
  const isAirtable = type === 'airtable';
  const table = typedTable ?? (isAirtable || !model ? '' : type === 'postgres' ? `analytics.${model}` : model);
  const live = useRead('listTables', { destination });
  const exists = live.data?.tables.some((name) => name === table || name.endsWith(`.${table}`));
  const inspected = useRead('inspectTable', exists ? { destination, table } : undefined);
  const targets = inspected.data?.columns;

  const key = chosenKey ?? sources.slice(0, 1).flatMap(({ name }) => (/(^|_)id$/.test(name) ? name : []));
  const suggested = targets && suggestColumns(sources, targets);
  const goesByName = sources.every(({ name }) => suggested?.[name] === name);
  const columns = chosenColumns === undefined ? (goesByName ? null : (suggested ?? null)) : chosenColumns;
  const isTaken = !mapping && tables.some((other) => other.table === table);

  const save = useAction('mapTable');
  const options: Pick<InputOf<'mapTable'>, 'columns' | 'mark_deleted' | 'on_bad_row'> = {
    columns: columns ?? undefined,
    mark_deleted: (mode === 'mirror' && marker.trim()) || null,
    on_bad_row: skipsBadRows ? 'skip' : undefined,
  };
  const run = (): void => save.mutate({ destination, table, model, key, mode, ...options }, { onSuccess: onClose });
  const changeModel = (name: string): void => {
    setModel(name);
    setKey(undefined);
    setColumns(undefined);
  };
  const listId = useId();
  const tableHint = targets ? 'It exists.' : 'If it does not exist yet, "Set up tables" shows how to create it.';

  return (
    <Dialog
      title={mapping ? `Edit ${mapping.table}` : `Add a table to ${destination}`}
      isWide
      onClose={onClose}
      submit={{ label: 'Save table', action: save, run, disabled: key.length === 0 || isTaken }}
    >
      <div className="halves">
        <Field label="Model" hint={models.length === 0 && 'Publish one under Transformations first.'}>
          <Select required options={models} value={model} onChange={changeModel} />
        </Field>
        <Field label="Table" hint={tableHint}>
          <Input required list={listId} readOnly={mapping !== undefined} value={table} onChange={setTable} />
        </Field>
        <datalist id={listId}>
          {live.data?.tables.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
      </div>
      {isTaken && <Notice tone="warn">This table already receives a model.</Notice>}
      <Failure of={live.error ? live : inspected} />
      <Choices label="Mode" options={MODES} value={mode} onChange={setMode} />
      {model && (
        <Loaded query={described} label="Reading the model's columns…">
          {({ problems }) => (
            <>
              <Problems of={problems} />
              <ColumnMap
                sources={sources}
                targets={targets}
                keys={key}
                onKeys={setKey}
                columns={columns}
                onColumns={setColumns}
              />
            </>
          )}
        </Loaded>
      )}
      {mode === 'mirror' && (
        <Field
          label="Mark deleted rows in"
          hint="A timestamp or true-or-false column of the table, set in place of deleting the row."
        >
          <Input placeholder="No column: they are deleted" value={marker} onChange={setMarker} />
        </Field>
      )}
      <Checkbox value={skipsBadRows} onChange={setSkipsBadRows}>
        Leave out rows that do not fit, and deliver the rest
      </Checkbox>
    </Dialog>
  );
}
