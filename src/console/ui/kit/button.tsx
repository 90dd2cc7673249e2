import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps, MouseEvent, ReactNode } from 'react';

interface ButtonProps extends ComponentProps<'button'> {
  readonly tone?: 'primary' | 'danger' | 'quiet';
  readonly icon?: LucideIcon;
  /** Shows a spinner and ignores clicks, but keeps the keyboard's focus, which a disabled button loses. */
  readonly isBusy?: boolean;
}

export function Button({ tone, icon: Icon, isBusy, children, onClick, ...rest }: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={['button', tone, children ? undefined : 'icon-only'].filter(Boolean).join(' ')}
      aria-busy={isBusy}
      title={rest['aria-label']}
      onClick={isBusy ? (event: MouseEvent): void => event.preventDefault() : onClick}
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
