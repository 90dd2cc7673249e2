import { z, type ZodType } from 'zod';
import { messageOf, UsageError } from './errors.ts';

export type Operator =
  '=' | '!=' | '<' | '<=' | '>' | '>=' | 'like' | 'contains' | 'in' | 'between' | 'is null' | 'is not null';

/** One test of one field, with its values as they were typed. */
export interface Condition {
  readonly field: string;
  readonly operator: Operator;
  readonly values: readonly string[];
}

const LONGEST = 10_000;
const FIELD = /"([^"]+)"|([\p{L}\p{N}_.-]+)/uy;
const OPERATOR = /<=|>=|!=|<>|==|[=<>]|(?:like|contains|in|between|is\s+not\s+null|is\s+null)\b/iy;
const QUOTED = /'((?:[^']|'')*)'|"((?:[^"]|"")*)"/y;
/** Runs up to a word that joins conditions. */
const BARE = /(?!['"])\S+(?:\s+(?!(?:and|or)(?:\s|$))\S+)*/iy;
const BARE_IN_LIST = /(?!['"])[^\s,)\]]+(?:\s+(?!(?:and|or)\s)[^\s,)\]]+)*/iy;
const SPELLINGS: Readonly<Record<string, Operator>> = { '<>': '!=', '==': '=' };
const OPERATORS = '=, !=, <, <=, >, >=, like, contains, in, between, is null, is not null';

/** Reads conditions such as `amount >= 1000 and dealstage in (won, lost)`. A row must meet them all. */
export function parseWhere(text: string): Condition[] {
  if (text.length > LONGEST) throw new UsageError('bad_condition', `A condition is over ${LONGEST} characters long.`);
  const reader = new Reader(text);
  const conditions: Condition[] = [];
  do conditions.push(reader.condition());
  while (reader.take(/and\b/iy));
  if (reader.take(/or\b/iy)) reader.fail('"or" is not supported', 'Use "in (a, b)", or quote a value that holds "or".');
  if (!reader.take(/$/y)) reader.fail('there is more after its value', 'Join conditions with "and".');
  return conditions;
}

/** The schema of a `where` option: one condition or a list of them. */
export function where(): ZodType<Condition[], string | string[]> {
  return z.union([z.string(), z.array(z.string())]).transform((input, context) => {
    try {
      return [input].flat().flatMap(parseWhere);
    } catch (error) {
      const hint = error instanceof UsageError && error.hint ? ` ${error.hint}` : '';
      context.addIssue({ code: 'custom', message: `is not valid. ${messageOf(error)}${hint}`.replace(/\.$/, '') });
      return z.NEVER;
    }
  });
}

class Reader {
  readonly #text: string;
  #position = 0;

  constructor(text: string) {
    this.#text = text;
  }

  take(pattern: RegExp): RegExpExecArray | undefined {
    while (/\s/.test(this.#text.charAt(this.#position))) this.#position++;
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.#text) ?? undefined;
    if (match) this.#position = pattern.lastIndex;
    return match;
  }

  fail(reason: string, hint: string): never {
    throw new UsageError('bad_condition', `The condition "${this.#text}" cannot be read: ${reason}.`, { hint });
  }

  condition(): Condition {
    const name = this.take(FIELD) ?? this.fail('a field is missing', 'Write it like this: amount >= 1000.');
    const field = name[1] ?? name[0];
    const typed =
      this.take(OPERATOR) ??
      this.fail(`no operator follows "${field}"`, `Use one of ${OPERATORS}. Quote a value that holds "and".`);
    const spelling = typed[0].toLowerCase().replace(/\s+/g, ' ');
    const operator = SPELLINGS[spelling] ?? (spelling as Operator);
    return { field, operator, values: this.#values(operator) };
  }

  #values(operator: Operator): string[] {
    if (operator === 'is null' || operator === 'is not null') return [];
    if (operator === 'in') return this.#list();
    if (operator !== 'between') return [this.#value(operator, BARE)];
    const low = this.#value(operator, BARE);
    if (!this.take(/and\b/iy)) this.fail('"between" needs two values', 'Write it like this: amount between 1 and 9.');
    return [low, this.#value(operator, BARE)];
  }

  #list(): string[] {
    const isBracketed = this.take(/[([]/y);
    const values: string[] = [];
    do values.push(this.#value('in', BARE_IN_LIST));
    while (this.take(/,/y));
    if (isBracketed && !this.take(/[)\]]/y)) this.fail('its list is not closed', 'Write it like this: id in (1, 2).');
    return values;
  }

  #value(operator: Operator, bare: RegExp): string {
    const quoted = this.take(QUOTED);
    const value = quoted
      ? (quoted[1]?.replaceAll("''", "'") ?? quoted[2]?.replaceAll('""', '"'))
      : this.take(bare)?.[0];
    if (!value || (!quoted && /^null$/i.test(value))) {
      this.fail(`"${operator}" needs a value`, 'Close any quote. To find empty fields, write "is null".');
    }
    if (!quoted && /^[=<>]/.test(value)) this.fail('its operator is unknown', `Use one of ${OPERATORS}.`);
    return value;
  }
}
