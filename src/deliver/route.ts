import type { TableMapping } from '../project/project.ts';
import type { ResultColumn } from '../staging/database.ts';
import type { Encoding, TargetColumn, TargetTable } from './destination.ts';

/** A table of project.yml, checked against its model's columns but not yet against the destination. */
export interface TableRequest {
  readonly mapping: TableMapping;
  /** The columns to deliver, in the model's order, without `mark_deleted`. */
  readonly columns: readonly RequestedColumn[];
}

export interface RequestedColumn {
  readonly source: ResultColumn;
  /** The destination column's name, as project.yml or the model spells it. */
  readonly name: string;
  readonly isKey: boolean;
}

/** A model joined to a live table, column by column. */
export interface Route<Table extends TargetTable = TargetTable> {
  readonly mapping: TableMapping;
  readonly table: Table;
  /** All that is written, with the key and `mark`. */
  readonly columns: readonly RoutedColumn[];
  /** In the order of `key` in project.yml. */
  readonly key: readonly RoutedColumn[];
  readonly scope: readonly { readonly column: RoutedColumn; readonly value: string }[];
  /** The `mark_deleted` column. To a destination it is one more column, which live rows set to NULL or false. */
  readonly mark?: RoutedColumn;
}

export interface RoutedColumn {
  /** Its name in every relation that the core and a destination exchange. It needs no quotes. */
  readonly alias: string;
  readonly source: ResultColumn;
  readonly target: TargetColumn;
  readonly encoding: Encoding;
  /** False for a key, and for a column that tells of the load: a difference there alone is no reason to write. */
  readonly compared: boolean;
}
