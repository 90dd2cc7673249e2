import { refuse } from './refusal.ts';
import type { Table } from './table.ts';

type Test = (cells: Map<string, unknown>) => boolean;

/** The little of Airtable's formulas that is simulated: `OR`, `AND`, and a field or its `DATESTR` equal to a literal. */
export function parseFormula(table: Table, formula: string): Test {
  let rest = formula;
  const take = (pattern: RegExp) => {
    const match = pattern.exec(rest);
    rest = rest.slice(match?.[0].length ?? 0);
    return match;
  };
  const invalid = () => refuse(422, 'INVALID_FILTER_BY_FORMULA', 'The formula for filtering records is invalid.');
  const parse = (): Test => {
    const call = take(/^(OR|AND)\(/);
    if (call) {
      const parts = [parse()];
      while (take(/^,/)) parts.push(parse());
      if (!take(/^\)/)) throw invalid();
      return (cells) => parts[call[1] === 'OR' ? 'some' : 'every']((part) => part(cells));
    }
    const equality = take(/^(?:DATESTR\(\{([^}]+)\}\)|\{([^}]+)\})=("(?:[^"\\]|\\.)*"|-?[\d.]+)/);
    if (!equality) throw invalid();
    const { id } = table.field(equality[1] ?? equality[2]);
    return (cells) => cells.get(id) === JSON.parse(equality[3]);
  };
  const test = parse();
  if (rest) throw invalid();
  return test;
}
