import type { Connection } from '../../staging/database.ts';
import { quoteName } from '../../staging/sql.ts';
import type { TableChanges } from '../changes.ts';
import { checkKey, sameMembers, type SqlTable } from '../ddl.ts';
import type { Filter, Findings, TargetColumn } from '../destination.ts';
import { checksumOf, rowHash, scopeFilters } from '../plan/rows.ts';
import type { Route } from '../route.ts';
import { encodeFor, heldRows } from './rows.ts';

/** The name under which the destination's file is attached to staging. */
export const CATALOG = '_mflow_destination';

export interface Constraint {
  readonly kind: string;
  readonly columns: readonly string[];
  readonly expression: string | null;
  readonly parent: string | null;
}

export interface TableFacts {
  readonly schema: string;
  readonly name: string;
  readonly ddl: string;
  readonly columns: readonly { name: string; type: string; nullable: boolean; hasDefault: boolean }[];
  readonly constraints: readonly Constraint[];
  /** Each unique index's expressions, as `[a, '"B"']`. */
  readonly indexes: readonly (readonly string[])[];
}

export class DuckDbTable implements SqlTable {
  readonly id: string;
  readonly sqlName: string;
  /** As the staging connection spells it. */
  readonly relation: string;
  readonly columns: readonly TargetColumn[];
  readonly parents: readonly string[];
  readonly encode = encodeFor;
  readonly #connection: Connection;
  readonly #facts: TableFacts;

  constructor(connection: Connection, path: string, facts: TableFacts) {
    const idOf = (name: string): string => `duckdb:${path}#${quoteName(facts.schema, name).toLowerCase()}`;
    this.#connection = connection;
    this.#facts = facts;
    this.id = idOf(facts.name);
    this.sqlName = quoteName(facts.schema, facts.name);
    this.relation = `${CATALOG}.${this.sqlName}`;
    this.parents = facts.constraints.flatMap(({ parent }) => (parent ? idOf(parent) : []));
    // The catalog shows a generated column's expression as its default; only the table's DDL tells them apart.
    const isGenerated = (name: string, type: string): boolean =>
      [name, quoteName(name)].some((spelled) =>
        ['(', ', '].some((before) => facts.ddl.includes(`${before}${spelled} ${type} GENERATED ALWAYS`)),
      );
    this.columns = facts.columns.map(({ name, type, nullable, hasDefault }) => ({
      name,
      type,
      readOnly: isGenerated(name, type) ? 'is generated' : undefined,
      notNull: !nullable,
      required: !nullable && !hasDefault,
    }));
  }

  isUnique(columns: readonly string[]): boolean {
    const { constraints, indexes } = this.#facts;
    const keys = [
      ...constraints.filter(({ kind }) => isUniqueKind(kind)).map((key) => key.columns),
      ...indexes.map((index) => index.map((name) => name.replace(/^"(.*)"$/, '$1').replaceAll('""', '"'))),
    ];
    const lower = (names: readonly string[]): string[] => names.map((name) => name.toLowerCase());
    return keys.some((key) => sameMembers(lower(key), lower(columns)));
  }

  check(route: Route): Findings {
    return { errors: checkKey(this, route), warnings: [] };
  }

  /** The file is at hand, so this is a checksum of the delivered values themselves. */
  async witness(route: Route): Promise<string | undefined> {
    const hash = rowHash(route.columns.map(({ alias, target }) => ({ sql: alias, type: target.type })));
    const [row] = await this.#connection.all<{ witness: string }>(
      `select ${checksumOf(hash)} as witness from (${heldRows(this.relation, route, scopeFilters(route))})`,
    );
    return row?.witness;
  }

  async readBack(route: Route, into: string, filters: readonly Filter[]): Promise<void> {
    await this.#connection.run(`create temp table ${into} as ${heldRows(this.relation, route, filters)}`);
  }

  /**
   * Reports the rows that a CHECK or a second unique key would refuse, and gives the changes without them. DuckDB
   * cannot undo one statement of a transaction, so they have to be found beforehand. Call it after the deletes.
   */
  async withoutRefused(changes: TableChanges): Promise<TableChanges> {
    const { route, counts, receipt } = changes;
    if (counts.inserted + counts.updated === 0) return changes;
    const key = route.key.map(({ target }) => target.name);
    const isDelivered = (name: string): boolean => route.columns.some(({ target }) => target.name === name);
    const named = route.columns.map(({ alias, target }) => `${alias} as ${quoteName(target.name)}`).join(', ');
    let { upserts } = changes;
    for (const { kind, expression, columns } of this.#facts.constraints) {
      const isRival = isUniqueKind(kind) && !sameMembers(columns, key);
      if (!(isRival || kind === 'CHECK') || !columns.every(isDelivered)) continue;
      const offenders = isRival ? this.#repeating(columns, key) : `from sent where not (${expression})`;
      const rows = await this.#connection.all<{ n: string }>(
        `with sent as (select n as _mflow_n, ${named} from (${upserts})) select _mflow_n as n from (${offenders}) order by 1`,
      );
      const reason = isRival ? "must be unique, and is another row's" : `fails CHECK ${expression}`;
      for (const { n } of rows) await receipt.refused(Number(n), reason, columns.join(', '));
      if (rows.length > 0) upserts = `from (${upserts}) where n not in (${rows.map(({ n }) => n).join(', ')})`;
    }
    return { ...changes, upserts };
  }

  /** The rows of `sent` whose `columns` are taken, by a row that stays as it is or by one with a lower key. */
  #repeating(columns: readonly string[], key: readonly string[]): string {
    const list = (names: readonly string[]): string => names.map((name) => quoteName(name)).join(', ');
    return `from (from sent union all by name from ${this.relation} anti join sent using (${list(key)}))
      where ${columns.map((name) => `${quoteName(name)} is not null`).join(' and ')}
      qualify row_number() over (partition by ${list(columns)} order by _mflow_n is not null, ${list(key)}) > 1`;
  }
}

function isUniqueKind(kind: string): boolean {
  return kind === 'PRIMARY KEY' || kind === 'UNIQUE';
}
