import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps, MouseEvent, ReactNode } from 'react';

interface ButtonProps extends ComponentProps<'button'> {
  readonly tone?: 'primary' | 'danger' | 'quiet';
  readonly icon?: LucideIcon;
  /** Shows a spinner and ignores clicks. */
  readonly isBusy?: boolean;
}

/** It is never `disabled` to the browser, which would drop the keyboard's focus, as after saving. */
export function Button({ tone, icon: Icon, isBusy, disabled, children, onClick, ...rest }: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={['button', tone, children ? undefined : 'icon-only'].filter(Boolean).join(' ')}
      aria-busy={isBusy}
      aria-disabled={disabled}
      title={rest['aria-label']}
      onClick={isBusy || disabled ? (event: MouseEvent): void => event.preventDefault() : onClick}
      {...rest}
    >
      {isBusy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function Spinner(): ReactNode {
  return <LoaderCircle className="spinner" />;
}
