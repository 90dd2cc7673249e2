import type { Json, JsonObject } from '../../sdk/json.ts';
import { paint, printable } from './text.ts';
import stringWidth from 'fast-string-width';

const NUMBER = /^-?[\d,]+(\.\d+)?( m?s)?$/;

/** Lines up cells under a header. A column of numbers aligns to the right. Cells may be coloured, and must be printable. */
export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const columns = header.map((title, index) => {
    const cells = rows.map((row) => row[index] ?? '');
    return {
      width: cells.reduce((widest, cell) => Math.max(widest, stringWidth(cell)), stringWidth(title)),
      isNumeric: cells.some(Boolean) && cells.every((cell) => cell === '' || NUMBER.test(cell)),
    };
  });
  const line = (cells: readonly string[]): string =>
    columns
      .map(({ width, isNumeric }, index) => {
        const cell = cells[index] ?? '';
        const padding = ' '.repeat(width - stringWidth(cell));
        return isNumeric ? padding + cell : cell + padding;
      })
      .join('  ')
      .trimEnd();
  return [paint.bold(line(header)), ...rows.map(line)].join('\n');
}

/** Rows of data as a table. NULL is an empty cell. */
export function rowsTable(
  rows: readonly JsonObject[],
  columns: readonly string[] = Object.keys(rows[0] ?? {}),
): string {
  return table(
    columns.map(cellText),
    rows.map((row) => columns.map((column) => cellText(row[column]))),
  );
}

function cellText(value: Json | undefined): string {
  if (value === null || value === undefined) return '';
  return printable(typeof value === 'string' ? value : JSON.stringify(value)).replaceAll('\n', '\\n');
}
