import pg from 'pg';
import { formatTableName, parseTableName } from '../table-name.ts';
import type { Session } from './session.ts';

/** A column's type, with any domains resolved. For an array, all but `isArray` describe its items. */
export interface TypeFacts {
  /** `pg_type.typname`, such as `int4`. */
  readonly base: string;
  readonly modifier: number;
  readonly isArray: boolean;
  readonly labels: readonly string[] | null;
}

export interface ColumnFacts extends TypeFacts {
  readonly name: string;
  readonly number: number;
  readonly type: string;
  readonly notNull: boolean;
  readonly hasDefault: boolean;
  readonly identity: '' | 'a' | 'd';
  readonly isGenerated: boolean;
  readonly hasSequence: boolean;
  readonly privileges: Readonly<Record<'SELECT' | 'INSERT' | 'UPDATE', boolean>>;
}

export interface TableFacts {
  readonly oid: string;
  readonly schema: string;
  readonly name: string;
  /** `pg_class.relkind`. */
  readonly kind: string;
  readonly user: string;
  readonly database: string;
  readonly canUseSchema: boolean;
  readonly canDelete: boolean;
  readonly canUseTemp: boolean;
  /** System columns such as `xmin` can be read. */
  readonly canSelectAll: boolean;
  readonly isReadOnly: boolean;
  readonly hasRowSecurity: boolean;
  /** It or a partition has triggers or rules of the user's. */
  readonly hasTriggers: boolean;
  readonly columns: readonly ColumnFacts[];
  readonly uniqueKeys: readonly (readonly string[])[];
  /** `cascades` if deleting a parent changes this table. */
  readonly foreignKeys: readonly { readonly parent: string; readonly cascades: boolean }[];
}

const TABLES = `pg_class c join pg_namespace n on n.oid = c.relnamespace`;

const COLUMNS = `
  select coalesce(json_agg(json_build_object(
    'name', a.attname, 'number', a.attnum, 'type', format_type(a.atttypid, a.atttypmod),
    'notNull', a.attnotnull or t.not_null, 'hasDefault', a.atthasdef or t.has_default,
    'identity', a.attidentity, 'isGenerated', a.attgenerated <> '',
    'hasSequence', a.attidentity <> '' or exists (
      select from pg_attrdef d where d.adrelid = c.oid and d.adnum = a.attnum and pg_get_expr(d.adbin, d.adrelid) like 'nextval(%'),
    'base', t.name, 'modifier', t.modifier, 'isArray', t.is_array,
    'labels', (select json_agg(enumlabel order by enumsortorder) from pg_enum where enumtypid = t.oid),
    'privileges', (select json_object_agg(p, has_column_privilege(c.oid, a.attnum, p)) from unnest('{SELECT,INSERT,UPDATE}'::text[]) p)
  ) order by a.attnum), '[]')
  from pg_attribute a, lateral (
    with recursive chain as (
      select 0 as depth, a.atttypid as oid, a.atttypmod as modifier, false as is_array, false as not_null, false as has_default
      union all
      select depth + 1, case when y.typtype = 'd' then y.typbasetype else y.typelem end, greatest(modifier, y.typtypmod),
        is_array or y.typtype <> 'd', not_null or (y.typnotnull and not is_array), has_default or y.typdefault is not null
      from chain join pg_type y on y.oid = chain.oid where y.typtype = 'd' or y.typcategory = 'A')
    select chain.*, (select typname from pg_type where oid = chain.oid) as name from chain order by depth desc limit 1) t
  where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped`;

/** The table that `wanted` names. An exact name wins over one in another case. */
const TABLE = `
  select c.oid::text as oid, n.nspname as schema, c.relname as name, c.relkind as kind, current_user as user, current_database() as database,
    has_schema_privilege(n.oid, 'USAGE') as "canUseSchema", has_table_privilege(c.oid, 'DELETE') as "canDelete",
    has_table_privilege(c.oid, 'SELECT') as "canSelectAll", has_database_privilege(current_database(), 'TEMP') as "canUseTemp",
    current_setting('transaction_read_only')::boolean as "isReadOnly", row_security_active(c.oid) as "hasRowSecurity",
    c.relhasrules or exists (select from pg_trigger g where not g.tgisinternal
      and (g.tgrelid = c.oid or g.tgrelid in (select relid from pg_partition_tree(c.oid)))) as "hasTriggers",
    (${COLUMNS}) as columns,
    (select coalesce(json_agg((select json_agg(attname) from pg_attribute
       where attrelid = c.oid and attnum = any ((i.indkey::int2[])[0:i.indnkeyatts - 1]))), '[]')
     from pg_index i where i.indrelid = c.oid and i.indisunique and i.indisvalid and i.indpred is null and i.indexprs is null) as "uniqueKeys",
    (select coalesce(json_agg(json_build_object('parent', k.confrelid::text, 'cascades', k.confdeltype in ('c', 'n', 'd'))), '[]')
     from pg_constraint k where k.conrelid = c.oid and k.contype = 'f') as "foreignKeys"
  from ${TABLES}
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and c.relname = any (array[wanted.name, lower(wanted.name)]::name[]) and length(c.relname) = length(wanted.name)
    and case when wanted.schema is null then pg_table_is_visible(c.oid) else n.nspname::text in (wanted.schema, lower(wanted.schema)) end
  order by n.nspname::text = wanted.schema desc, c.relname::text = wanted.name desc limit 1`;

/** Those of the tables that exist, by their names in project.yml. A distant server makes every round trip count. */
export async function readTables(session: Session, tables: readonly string[]): Promise<Map<string, TableFacts>> {
  const wanted = tables.map((spelling) => ({ spelling, ...parseTableName(spelling) }));
  // The planner overrates this query, and would spend a second on compiling it.
  const rows = await session.all<TableFacts & { spelling: string }>(
    `set local jit = off; select wanted.spelling, found.*
     from json_to_recordset(${pg.escapeLiteral(JSON.stringify(wanted))}) as wanted(spelling text, schema text, name text),
       lateral (${TABLE}) found`,
  );
  return new Map(rows.map((facts) => [facts.spelling, facts]));
}

export async function listTables(session: Session): Promise<string[]> {
  const rows = await session.all<{ schema: string; name: string }>(
    `select n.nspname as schema, c.relname as name from ${TABLES}
     where c.relkind in ('r', 'p') and not c.relispartition and n.nspname !~ '^(pg_|information_schema$)' order by 1, 2`,
  );
  return rows.map(({ schema, name }) => formatTableName(schema, name));
}

export async function findSchema(session: Session, name: string): Promise<string | undefined> {
  const [found] = await session.all<{ name: string }>(
    'select nspname as name from pg_namespace where nspname::text in ($1, lower($1)) order by nspname::text = $1 desc',
    [name],
  );
  return found?.name;
}
