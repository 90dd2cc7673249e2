import { fail } from '../fault.ts';
import { Namespace } from '../library/globals.ts';
import { Output } from '../output.ts';
import { str } from '../python/printing.ts';
import { unpack } from '../python/sequences.ts';
import { truthy, type Value } from '../python/values.ts';
import type { Scope } from '../render.ts';
import type { Expression, Statement, Target } from '../syntax/nodes.ts';
import { compileExpression, type Evaluate } from './expressions.ts';
import { compileLoop } from './loops.ts';
import { compileMacro } from './macros.ts';

/** Writes a statement's text, and says if it leaves the current turn of a loop. */
export type Execute = (scope: Scope, output: Output) => 'break' | 'continue' | void;

export function compileStatement(node: Statement, file: string | undefined): Execute {
  const { lineno } = node;
  const compile = (child: Expression): Evaluate => {
    const evaluate = compileExpression(child, file);
    return (scope) => {
      scope.render.line = lineno;
      const value = evaluate(scope);
      scope.render.line = lineno;
      return value;
    };
  };

  switch (node.typename) {
    case 'NodeList': {
      const steps = node.children.map((child) => compileStatement(child, file));
      return (scope, output) => {
        for (const step of steps) {
          const jump = step(scope, output);
          if (jump) return jump;
        }
      };
    }
    case 'Output': {
      const [child] = node.children;
      const literal = child.typename === 'TemplateData';
      const evaluate = literal ? (): Value => child.value : compile(child);
      return (scope, output) => {
        output.mark?.(lineno, literal);
        output.write(str(evaluate(scope)));
      };
    }
    case 'If': {
      const [cond, body] = [compile(node.cond), compileStatement(node.body, file)];
      const otherwise = node.else_ && compileStatement(node.else_, file);
      return (scope, output) => (truthy(cond(scope)) ? body : otherwise)?.(scope, output);
    }
    case 'For':
      return compileLoop(node, compile(node.items), file);
    case 'Set': {
      const value = compile(node.value);
      return (scope) => assign(scope, node.target, value(scope));
    }
    case 'With': {
      const bindings = node.bindings.map(([target, value]) => [target, compile(value)] as const);
      const body = compileStatement(node.body, file);
      return (scope, output) => {
        const inner = scope.inner();
        for (const [target, value] of bindings) assign(inner, target, value(scope));
        return body(inner, output);
      };
    }
    case 'Do': {
      const value = compile(node.value);
      return (scope) => void value(scope);
    }
    case 'Jump':
      return () => node.to;
    case 'Macro': {
      const define = compileMacro(node, file);
      return (scope) => scope.set(node.name, define(scope));
    }
    case 'Named':
      // Rendered on its own, as one of the template's `blocks`.
      return () => undefined;
  }
}

export function capture(body: Execute, scope: Scope): string {
  const output = new Output();
  body(scope, output);
  return output.text;
}

export function assign(scope: Scope, target: Target, value: Value): void {
  if (typeof target === 'string') scope.set(target, value);
  else if (Array.isArray(target)) {
    const values = unpack(value, target.length);
    target.forEach((part, i) => assign(scope, part, values[i] ?? null));
  } else {
    const owner = scope.get(target.namespace);
    if (!(owner instanceof Namespace)) {
      fail(`${target.namespace} is not a namespace, so its attributes cannot be set.`, 'Create it with namespace().');
    }
    owner.values.set(target.attribute, value);
  }
}
