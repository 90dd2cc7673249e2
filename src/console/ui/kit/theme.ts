import { useSyncExternalStore } from 'react';

type Theme = 'light' | 'dark';

const KEY = 'mflow.theme';
const system = matchMedia('(prefers-color-scheme: dark)');
const changes = new EventTarget();

function current(): Theme {
  return (localStorage.getItem(KEY) as Theme | null) ?? (system.matches ? 'dark' : 'light');
}

function apply(): void {
  document.documentElement.style.colorScheme = current();
  changes.dispatchEvent(new Event('change'));
}

function subscribe(listener: () => void): () => void {
  changes.addEventListener('change', listener);
  return () => changes.removeEventListener('change', listener);
}

system.addEventListener('change', apply);
apply();

/** The system's theme, until the user chooses one. */
export function useTheme(): Theme {
  return useSyncExternalStore(subscribe, current);
}

export function chooseTheme(theme: Theme): void {
  localStorage.setItem(KEY, theme);
  apply();
}
