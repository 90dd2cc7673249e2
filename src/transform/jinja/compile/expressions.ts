import { fail } from '../fault.ts';
import { filterNamed } from '../library/filters.ts';
import { testNamed } from '../library/tests.ts';
import { getAttribute, getItem } from '../python/attributes.ts';
import { invoke, keywordsOf, NO_KEYWORDS } from '../python/functions.ts';
import { arithmetic, asNumber, comparisons, power } from '../python/operators.ts';
import { iterate, slice } from '../python/sequences.ts';
import { Dict, type Keywords, truthy, Tuple, typeName, Undefined, type Value } from '../python/values.ts';
import type { Scope } from '../render.ts';
import type { Argument, Expression } from '../syntax/nodes.ts';
import { compileMacro } from './macros.ts';
import { capture, compileStatement } from './statements.ts';

export type Evaluate = (scope: Scope) => Value;
type Apply = (target: Value, args: readonly Value[], keywords: Keywords, scope: Scope) => Value;

const NOTHING = new Undefined();

/**
 * Turns an expression into a closure. No JavaScript source is generated, so no text of a template can become code.
 * `file` is where macros defined in it report their lines.
 */
export function compileExpression(node: Expression, file: string | undefined): Evaluate {
  const compile = (child: Expression): Evaluate => compileExpression(child, file);
  const { lineno } = node;
  const binary = (left: Evaluate, right: Evaluate, operate: (left: Value, right: Value) => Value): Evaluate => {
    return (scope) => {
      const first = left(scope);
      const second = right(scope);
      scope.render.line = lineno;
      return operate(first, second);
    };
  };

  switch (node.typename) {
    case 'Literal':
      return () => node.value;
    case 'Symbol':
      return (scope) => scope.get(node.value);
    case 'List':
    case 'Tuple': {
      const items = node.items.map(compile);
      const list = (scope: Scope): Value[] => items.map((item) => item(scope));
      return node.typename === 'List' ? list : (scope) => new Tuple(list(scope));
    }
    case 'Dict': {
      const pairs = node.pairs.map(([key, value]) => [compile(key), compile(value)] as const);
      return (scope) => new Dict(pairs.map(([key, value]) => [key(scope), value(scope)]));
    }
    case 'Attribute':
      return binary(
        compile(node.target),
        () => null,
        (target) => getAttribute(target, node.name),
      );
    case 'Item':
      return binary(compile(node.target), compile(node.key), getItem);
    case 'Slice': {
      const target = compile(node.target);
      const [start, stop, step] = node.bounds.map((bound) => bound && compile(bound));
      return (scope) => slice(target(scope), start?.(scope) ?? null, stop?.(scope) ?? null, step?.(scope));
    }
    case 'Call':
      return compileCall(compile(node.callee), node.args, lineno, file, (callee, args, keywords, scope) =>
        invoke(callee, args, keywords, scope.render),
      );
    case 'Filter':
    case 'Test': {
      const named = node.typename === 'Filter' ? filterNamed : testNamed;
      return compileCall(compile(node.target), node.args, lineno, file, (target, args, keywords) =>
        named(node.name)(target, args, keywords),
      );
    }
    case 'InlineIf': {
      const [cond, body, otherwise] = [compile(node.cond), compile(node.body), node.else_ && compile(node.else_)];
      return (scope) => (truthy(cond(scope)) ? body(scope) : otherwise ? otherwise(scope) : NOTHING);
    }
    case 'Or':
    case 'And': {
      const [left, right] = [compile(node.left), compile(node.right)];
      return (scope) => {
        const first = left(scope);
        return truthy(first) === (node.typename === 'Or') ? first : right(scope);
      };
    }
    case 'Not':
    case 'Neg':
    case 'Pos': {
      const target = compile(node.target);
      if (node.typename === 'Not') return (scope) => !truthy(target(scope));
      return node.typename === 'Neg' ? (scope) => -asNumber(target(scope)) : (scope) => asNumber(target(scope));
    }
    case 'Pow':
    case 'Arithmetic':
      return binary(compile(node.left), compile(node.right), 'operator' in node ? arithmetic[node.operator] : power);
    case 'Compare': {
      const first = compile(node.first);
      const rest = node.rest.map(([operator, operand]) => [comparisons[operator], compile(operand)] as const);
      return (scope) => {
        let left = first(scope);
        return rest.every(([holds, operand]) => holds(left, (left = operand(scope))));
      };
    }
    case 'Capture': {
      const body = compileStatement(node.body, file);
      return (scope) => capture(body, scope.inner());
    }
    case 'Caller':
      return compileMacro(node.macro, file);
  }
}

function compileCall(
  target: Evaluate,
  nodes: readonly Argument[],
  line: number,
  file: string | undefined,
  apply: Apply,
): Evaluate {
  const compiled = nodes.map(({ name, value }) => ({ name, evaluate: compileExpression(value, file) }));
  return (scope) => {
    const subject = target(scope);
    const args: Value[] = [];
    let keywords: Map<string, Value> | undefined;
    for (const { name, evaluate } of compiled) {
      const value = evaluate(scope);
      if (name === undefined) args.push(value);
      else if (name === '*') for (const item of iterate(value)) args.push(item);
      else addKeywords((keywords ??= new Map<string, Value>()), name, value);
    }
    scope.render.line = line;
    return apply(subject, args, keywords ?? NO_KEYWORDS, scope);
  };
}

function addKeywords(keywords: Map<string, Value>, name: string, value: Value): void {
  if (name === '**') {
    if (!(value instanceof Dict)) fail(`** needs a dict, found a ${typeName(value)}.`);
    for (const [key, item] of keywordsOf(value)) addKeywords(keywords, key, item);
  } else if (keywords.has(name)) fail(`The argument ${name} is given twice.`);
  else keywords.set(name, value);
}
