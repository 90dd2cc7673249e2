import { isatty } from 'node:tty';
import colors from 'picocolors';

/**
 * Colours only when both outputs are a terminal, so that a redirected one stays plain.
 * Not `isTTY`: it is undefined on a pipe, which picocolors reads as "decide for me", and it colours wherever CI is set.
 */
export const paint = colors.createColors(colors.isColorSupported && isatty(1) && isatty(2));

export function statusText(status: string): string {
  if (status === 'ok' || status === 'unchanged') return paint.green(status);
  return status === 'failed' ? paint.red(status) : paint.yellow(status);
}

export function count(value: number): string {
  return String(value).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** Spells out control characters, so that text from a record cannot steer the terminal. Line breaks stay. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);
}
