import { traceExpression } from './expressions.ts';
import { resolve, type Scope, tableNamed } from './scope.ts';
import { BY_RULE, sameName, type Shape, type TracedColumn } from './shape.ts';
import { argumentsOf, eachPart, type Expression, type QualifiedColumn, textOf } from './syntax.ts';
import { through, unknown } from './trace.ts';

/** The columns that one item of a select list gives. */
export function expandItem(item: Expression, scope: Scope): Shape {
  const [operand] = argumentsOf(item.type === 'OPERATOR_NOT' ? (argumentsOf(item)[0] ?? item) : item);
  const filtersNames =
    operand?.class === 'STAR' && !operand.columns && /~~|like|regexp_full_match|^$/.test(item.function_name ?? '');
  if (filtersNames && item.type !== 'OPERATOR_UNPACK')
    return { columns: expandStar(operand, scope).columns, rest: unknown(BY_RULE) };

  const star = item.class === 'STAR' ? item : columnsIn(item);
  if (!star) {
    const trace = traceExpression(item, scope);
    const name = item.alias ?? item.column_names?.at(-1);
    // Unnesting a struct gives a column for each of its fields.
    return name === undefined && item.function_name === 'unnest'
      ? { columns: [], rest: trace }
      : { columns: [{ name, trace }] };
  }
  const { columns, rest } = expandStar(star, scope);
  const pattern = patternOf(star);
  const alias = (name = ''): string | undefined =>
    item.alias?.replace(/\\(\d)/g, (_, group: string) =>
      group === '0' ? name : (pattern?.exec(name)?.[Number(group)] ?? ''),
    );
  const around = (trace: TracedColumn['trace']): TracedColumn['trace'] =>
    star === item ? trace : traceExpression(item, scope, trace);
  return {
    columns: columns.map(({ name, trace, behind }) => ({ name: alias(name) ?? name, trace: around(trace), behind })),
    rest: rest && around(rest),
  };
}

/** The `COLUMNS()` that repeats an expression. An unpacked one fills an argument list instead. */
function columnsIn(node: Expression): Expression | undefined {
  if (node.class === 'STAR') return node.columns ? node : undefined;
  let found: Expression | undefined;
  if (node.type !== 'OPERATOR_UNPACK') eachPart(node, (part) => (found ??= columnsIn(part)));
  return found;
}

function patternOf(star: Expression): RegExp | undefined {
  const text = textOf(star.expr);
  // These spellings mean something else in DuckDB's regular expressions than in JavaScript's.
  if (text === undefined || /\[:|\\[pPAzQ]/.test(text)) return undefined;
  try {
    return new RegExp(text.replace(/^\(\?i\)/, ''), text.startsWith('(?i)') ? 'i' : '');
  } catch {
    return undefined;
  }
}

export function expandStar(star: Expression, scope: Scope): Shape {
  const { columns, rest } = candidates(star.relation_name, scope);
  const is = (column: TracedColumn, { table, column: name }: QualifiedColumn): boolean =>
    sameName(column.name, name) && (table === undefined || sameName(column.table ?? star.relation_name, table));
  const excluded = [...(star.exclude_list ?? []).map((column) => ({ column })), ...(star.qualified_exclude_list ?? [])];
  // What a modifier names exists, even where the table's columns are not all known.
  const implied = [
    ...(star.replace_list ?? []).map(({ key }) => key),
    ...(star.rename_list ?? []).map(({ key }) => key.column),
  ]
    .filter((name) => !columns.some((column) => sameName(column.name, name)))
    .flatMap((name): TracedColumn[] => (rest ? [{ name, trace: rest }] : []));

  const kept = [...columns, ...implied]
    .filter((column) => !excluded.some((one) => is(column, one)))
    .map((column) => {
      const replacement = star.replace_list?.find(({ key }) => sameName(column.name, key))?.value;
      const name = star.rename_list?.find(({ key }) => is(column, key))?.value ?? column.name;
      return { ...column, name, trace: replacement ? traceExpression(replacement, scope) : column.trace };
    });
  if (!star.expr) return { columns: kept, rest };

  const pattern = patternOf(star);
  if (pattern && kept.every(({ name }) => name !== undefined)) {
    return { columns: kept.filter(({ name = '' }) => pattern.test(name)), rest };
  }
  const listed = star.expr.function_name === 'list_value' ? argumentsOf(star.expr).map(textOf) : [undefined];
  if (listed.includes(undefined)) return { columns: kept, rest: unknown(BY_RULE) };
  return { columns: kept.filter(({ name }) => listed.some((one) => sameName(name, one))), rest };
}

function candidates(qualifier: string | undefined, scope: Scope): Shape {
  if (qualifier === undefined) return scope.from;
  const struct = (): Shape => {
    const trace = resolve(scope, [qualifier]) ?? unknown(`the table ${qualifier} was not found`);
    return { columns: [], rest: through(trace, 'expression') };
  };
  return tableNamed(scope.from, qualifier) ?? struct();
}
