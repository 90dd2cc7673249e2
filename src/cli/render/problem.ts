import type { Problem } from '../../sdk/errors.ts';
import { paint, printable } from './text.ts';

/** A problem as the terminal shows it: the place, the cause, and the next step below. */
export function problemText(problem: Problem, level: 'error' | 'warning' = 'error', subject?: string): string {
  const { place, message, hint, code } = problem;
  const label = (level === 'error' ? paint.red : paint.yellow)(`${level} [${code}]`);
  const where = place ? [place.file, place.line].filter(Boolean).join(':') : subject;
  const lines = [`${label} ${where ? `${paint.bold(printable(where))}: ` : ''}${printable(message)}`];
  if (hint) lines.push(paint.cyan(printable(hint)));
  return lines.join('\n').replaceAll('\n', '\n  ');
}
