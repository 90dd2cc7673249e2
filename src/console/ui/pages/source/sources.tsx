import { CloudDownload, Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useLocation, useSearchParams } from 'wouter';
import type { Source } from '../../../contract/sources.ts';
import { links } from '../../data/links.ts';
import { useAction, useRead } from '../../data/queries.ts';
import { Button } from '../../kit/button.tsx';
import { Dialog } from '../../kit/dialog.tsx';
import { CheckboxGroup, Choices, NameField } from '../../kit/form.tsx';
import { Page, Tabs } from '../../kit/layout.tsx';
import { Empty } from '../../kit/states.tsx';
import { ConnectionField, useConnectionNames } from '../connections/connection-dialog.tsx';
import { SourceSettings } from './settings.tsx';
import { Streams } from './streams.tsx';

const ORIGINS = [
  ['account', 'Your HubSpot account', 'Through a saved connection'],
  ['sandbox', 'Sample data', 'A made-up account, for a trial'],
] as const;

export function Sources({ sources }: { sources: readonly Source[] }): ReactNode {
  const [query] = useSearchParams();
  const [, navigate] = useLocation();
  const [isAdding, setIsAdding] = useState(false);
  const source = sources.find(({ name }) => name === query.get('name')) ?? sources[0];
  const add = (
    <Button tone={source ? undefined : 'primary'} icon={Plus} onClick={() => setIsAdding(true)}>
      Add source
    </Button>
  );
  return (
    <Page title="Source" lead="Choose what is read, and from how far back." actions={source && add}>
      {source && sources.length > 1 && (
        <Tabs
          label="Sources"
          names={sources.map(({ name }) => name)}
          value={source.name}
          onChange={(name) => navigate(links.source(name))}
        />
      )}
      {source ? (
        <div className="columns" key={source.name}>
          <Streams source={source} />
          <SourceSettings source={source} />
        </div>
      ) : (
        <Empty icon={CloudDownload} title="No source yet" action={add}>
          A source is the HubSpot account that your pipeline reads. mflow never writes to it.
        </Empty>
      )}
      {isAdding && <SourceDialog taken={sources.map(({ name }) => name)} onClose={() => setIsAdding(false)} />}
    </Page>
  );
}

function SourceDialog({ taken, onClose }: { taken: readonly string[]; onClose: () => void }): ReactNode {
  const [, navigate] = useLocation();
  const [typedName, setName] = useState<string>();
  const [origin, setOrigin] = useState<'account' | 'sandbox'>('account');
  // Staging holds one account under a name, so sample data leaves the usual one free.
  const usualName = origin === 'sandbox' ? 'sample' : 'hubspot';
  const name = typedName ?? (taken.includes(usualName) ? '' : usualName);
  const [chosen, setConnection] = useState<string>();
  const [first = ''] = useConnectionNames('hubspot');
  const connection = chosen ?? first;
  const offered = useRead('listOfferedStreams', {}).data?.streams ?? [];
  const [streams, setStreams] = useState<readonly string[]>([]);
  const add = useAction('addSource');
  const onSuccess = (): void => {
    navigate(links.source(name));
    onClose();
  };
  const run = (): void =>
    add.mutate({ name, streams, connection: origin === 'account' ? connection : undefined }, { onSuccess });
  return (
    <Dialog
      title="Add a source"
      onClose={onClose}
      submit={{ label: 'Save source', action: add, run, disabled: streams.length === 0 }}
    >
      <Choices label="Read from" options={ORIGINS} value={origin} onChange={setOrigin} />
      {origin === 'account' && <ConnectionField type="hubspot" value={connection} onChange={setConnection} />}
      <CheckboxGroup label="Streams to start with" options={offered} value={streams} onChange={setStreams} />
      <NameField value={name} onChange={setName} hint="Models refer to the source by this name." />
    </Dialog>
  );
}
