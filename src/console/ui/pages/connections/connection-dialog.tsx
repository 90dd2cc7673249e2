import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { Connection, ConnectionType } from '../../../contract/connections.ts';
import { TYPE_NAMES } from '../../data/format.ts';
import { useAction, useRead } from '../../data/queries.ts';
import { Dialog } from '../../kit/dialog.tsx';
import { Choices, Field, Input, NameField, Select } from '../../kit/form.tsx';

const TYPES = [
  ['hubspot', 'HubSpot', 'To read from'],
  ['postgres', 'PostgreSQL', 'To deliver to'],
  ['airtable', 'Airtable', 'To deliver to'],
] as const;

const SECRETS = {
  hubspot: ['Access token', 'A key or private app token with read scopes for the objects that you want.'],
  postgres: ['Connection URL', 'As in postgres://user:password@host:5432/database'],
  airtable: ['Access token', "A personal access token that may read the base's schema, and read and write records."],
} as const;

export function ConnectionDialog({ replacing, onClose }: { replacing?: Connection; onClose: () => void }): ReactNode {
  const [type, setType] = useState<ConnectionType>(TYPES.find(([name]) => name === replacing?.type)?.[0] ?? 'hubspot');
  const [typedName, setName] = useState(replacing?.name);
  const [secret, setSecret] = useState('');
  const [baseUrl, setBaseUrl] = useState(replacing?.address ?? '');
  const add = useAction('addConnection');
  const name = typedName ?? type;
  const hasAddress = type !== 'postgres';
  const run = (): void =>
    add.mutate(
      { name, type, secret, baseUrl: (hasAddress && baseUrl.trim()) || undefined, replace: replacing !== undefined },
      { onSuccess: onClose },
    );
  return (
    <Dialog
      title={replacing ? `Replace the secret of ${name}` : 'Add a connection'}
      onClose={onClose}
      submit={{ label: 'Save connection', action: add, run }}
    >
      {!replacing?.type && <Choices label="Service" options={TYPES} value={type} onChange={setType} />}
      {!replacing && <NameField value={name} onChange={setName} />}
      <Field label={SECRETS[type][0]} hint={SECRETS[type][1]}>
        <Input type="password" autoComplete="new-password" required value={secret} onChange={setSecret} />
      </Field>
      {hasAddress && (
        <Field label="API address" hint="Leave it empty unless you use a proxy. The token is sent nowhere else.">
          <Input type="url" placeholder="Optional" value={baseUrl} onChange={setBaseUrl} />
        </Field>
      )}
    </Dialog>
  );
}

/** The names of the saved connections of one type. */
export function useConnectionNames(type: string): string[] {
  const connections = useRead('listConnections', {}).data?.connections ?? [];
  return connections.filter((connection) => connection.type === type).map(({ name }) => name);
}

interface ConnectionFieldProps {
  readonly type: string;
  readonly value: string;
  readonly onChange: (name: string) => void;
  /** The label of the empty choice, where there may be no connection. */
  readonly without?: string;
}

export function ConnectionField({ type, without, ...rest }: ConnectionFieldProps): ReactNode {
  const names = useConnectionNames(type);
  const hint = names.length === 0 && (
    <>
      There is none for {TYPE_NAMES[type]} yet. <Link href="/connections">Add a connection</Link>
    </>
  );
  return (
    <Field label="Connection" hint={hint}>
      <Select required={!without} options={without ? [['', without], ...names] : names} {...rest} />
    </Field>
  );
}
