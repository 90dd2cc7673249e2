import type { ReactNode } from 'react';
import { call, hasCode } from '../../data/client.ts';
import { countOf } from '../../data/format.ts';
import { queryClient, useAction, useRead } from '../../data/queries.ts';
import { Button } from '../../kit/button.tsx';
import { Dialog } from '../../kit/dialog.tsx';
import { Loaded, Notice } from '../../kit/states.tsx';
import type { Draft } from './drafts.ts';
import { Listing } from './editor.tsx';

interface PublishProps {
  readonly path: string;
  readonly draft: Draft;
  readonly onDraft: (draft: Draft | undefined) => void;
  readonly onClose: () => void;
}

export function PublishDialog({ path, draft: { text, base }, onDraft, onClose }: PublishProps): ReactNode {
  const check = useRead('checkDraft', { path, text }, { gcTime: 0 });
  const publish = useAction('publishFile');
  const isRefused = hasCode(publish.error, 'file_changed');
  const run = (): void =>
    publish.mutate(
      { path, text, version: base?.version ?? null },
      {
        onSuccess(file) {
          queryClient.setQueryData(['readFile', { path }], file);
          onDraft(undefined);
          onClose();
        },
      },
    );
  const compareAnew = async (): Promise<void> => {
    onDraft({ text, base: await call('readFile', { path }).catch(() => undefined) });
    publish.reset();
  };
  return (
    <Dialog
      title={`Publish ${path}`}
      isWide
      onClose={onClose}
      submit={{ label: 'Publish to the file', action: publish, run, disabled: isRefused }}
    >
      <Listing path={path} text={text} before={base?.text ?? ''} label="Changes" />
      <Loaded query={check} label="Checking the draft…">
        {({ problems }) =>
          problems[0] ? (
            <Notice tone="warn">
              With this draft there would be {countOf(problems.length, 'problem')}. {problems[0].message}
            </Notice>
          ) : (
            <Notice tone="good">The draft is valid. The next run will use it.</Notice>
          )
        }
      </Loaded>
      {isRefused && <Button onClick={() => void compareAnew()}>Compare with the file as it is now</Button>}
    </Dialog>
  );
}
