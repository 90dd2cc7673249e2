// The parts of Nunjucks 3.2.4 that mflow builds on. They have no published types, which is why the version is pinned.

declare module 'nunjucks/src/lexer.js' {
  export interface Token {
    readonly type: string;
    readonly value: string;
    readonly lineno: number;
    readonly colno: number;
  }
  export interface TokenSource {
    readonly tags: Readonly<Record<string, string>>;
    nextToken(): Token | null;
  }
  export interface Tokenizer extends TokenSource {
    index: number;
    in_code: boolean;
  }
  const lexer: { lex(source: string): Tokenizer };
  export default lexer;
}

declare module 'nunjucks/src/parser.js' {
  import type { Token, TokenSource } from 'nunjucks/src/lexer.js';

  export class Parser<Expression, Statement> {
    constructor(tokens: TokenSource);
    protected breakOnBlocks: readonly string[] | null;
    protected nextToken(): Token | null;
    protected peekToken(): Token | null;
    protected skip(type: string): boolean;
    protected skipValue(type: string, value: string): boolean;
    protected skipSymbol(name: string): boolean;
    protected fail(message: string, lineno?: number): never;
    protected advanceAfterBlockEnd(tag?: string): void;
    protected advanceAfterVariableEnd(): void;
    protected parseNodes(): Statement[];
    protected parseStatement(): Statement | null;
    protected parseUntilBlocks(...tags: string[]): Statement;
    protected parseIf(): Statement;
    protected parseExpression(): Expression;
    protected parseInlineIf(): Expression;
    protected parseOr(): Expression;
    protected parseIn(): Expression;
    protected parsePow(): Expression;
    protected parseFilter(node: Expression): Expression;
    protected parsePrimary(): Expression;
  }
  const parser: { Parser: typeof Parser };
  export default parser;
}
