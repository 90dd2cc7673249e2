import { Trash2, X } from 'lucide-react';
import { type ReactNode, useId, useLayoutEffect, useRef, useState } from 'react';
import { Button } from './button.tsx';
import { Failure } from './states.tsx';

interface Progress {
  readonly isPending: boolean;
  readonly error: Error | null;
}

interface DialogProps {
  readonly title: string;
  readonly isWide?: boolean;
  readonly onClose: () => void;
  /** The button that Enter presses. Without it the dialog only shows something. */
  readonly submit?: { label: string; action: Progress; run: () => void; tone?: 'danger'; disabled?: boolean };
  readonly children: ReactNode;
}

/** Open for as long as it is rendered. The browser keeps the focus inside it, and hands it back afterwards. */
export function Dialog({ title, isWide, onClose, submit, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>('.body :is(input:not([type=radio]), :checked, select)')?.focus();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} className={isWide ? 'wide' : undefined} aria-labelledby={titleId} onCancel={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          submit?.run();
        }}
      >
        <header className="heading">
          <h2 id={titleId} className="grow">
            {title}
          </h2>
          <Button tone="quiet" icon={X} aria-label="Close" onClick={onClose} />
        </header>
        <div className="body stack">{children}</div>
        {submit && (
          <footer className="stack">
            <Failure of={submit.action} />
            <div className="row end">
              <Button onClick={onClose}>Cancel</Button>
              <Button
                type="submit"
                tone={submit.tone ?? 'primary'}
                isBusy={submit.action.isPending}
                disabled={submit.disabled}
              >
                {submit.label}
              </Button>
            </div>
          </footer>
        )}
      </form>
    </dialog>
  );
}

interface RemoveProps {
  readonly name: string;
  readonly action: Progress;
  readonly onConfirm: (options: { onSuccess: () => void }) => void;
  /** What removing it does. */
  readonly children: ReactNode;
}

export function RemoveButton({ name, action, onConfirm, children }: RemoveProps): ReactNode {
  const [isAsking, setIsAsking] = useState(false);
  const close = (): void => setIsAsking(false);
  return (
    <>
      <Button tone="quiet" icon={Trash2} aria-label={`Remove ${name}`} onClick={() => setIsAsking(true)} />
      {isAsking && (
        <Dialog
          title={`Remove ${name}?`}
          onClose={close}
          submit={{ label: 'Remove', tone: 'danger', action, run: () => onConfirm({ onSuccess: close }) }}
        >
          <p>{children}</p>
        </Dialog>
      )}
    </>
  );
}
