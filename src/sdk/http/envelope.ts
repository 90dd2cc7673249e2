import type { HttpResponse } from './client.ts';
import { nextLink } from './paginators.ts';

// What the part of a reply around its records commonly says. Names are matched in lower case, without `_` and `-`.

const NEXT = /^(has(more|next|nextpage)|(@odata\.)?next(cursor|link|page|pagetoken|pageurl|recordsurl|token|url))$/;
const ROW_TOTAL = /^total(count|elements|entries|items|records|results|size)$/;
const PAGE_TOTAL = /^(totalpages|pagecount|lastpage)$/;
/** Beside one of these, a plain `total` is a number of rows and not an amount. */
const POSITION = /^(limit|offset|page|pagesize|perpage|skip|startat)$/;
const MOST_LEVELS = 3;

/**
 * The path of what shows that a first page is not the last, if anything does. Totals are heeded only where there is no
 * paginator, as APIs count in too many ways to overrule one.
 */
export function signOfMore(
  response: HttpResponse<unknown>,
  rows: readonly object[],
  heedsTotals: boolean,
): string | undefined {
  function search(holder: unknown, prefix: string, level: number): string | undefined {
    if (!isObject(holder) || holder === rows[0] || level > MOST_LEVELS) return undefined;
    const members = Object.entries(holder).map(([key, value]: [string, unknown]) => ({
      key,
      value,
      name: key.toLowerCase().replace(/[_-]/g, ''),
    }));
    const isPaged = members.some(({ name }) => POSITION.test(name));
    for (const { key, name, value } of members) {
      const isNext = name === 'next' && (level > 1 || /^(https?:|\/)/.test(String(value)));
      const isTotal = ROW_TOTAL.test(name) || (name === 'total' && isPaged);
      const isShort = isTotal ? Number(value) > rows.length : PAGE_TOTAL.test(name) && Number(value) > 1;
      if (((isNext || NEXT.test(name)) && value) || (heedsTotals && isShort)) return prefix + key;
      const deeper = search(value, `${prefix}${key}.`, level + 1);
      if (deeper) return deeper;
    }
    return undefined;
  }
  return nextLink(response) === undefined ? search(response.body, '', 1) : 'the Link header';
}

/** Whether a reply tells of a failure in spite of its status, as GraphQL's do. */
export function reportsFailure(body: unknown): boolean {
  if (!isObject(body)) return false;
  const { error, errors, ok, success } = body as Readonly<Record<string, unknown>>;
  const isGiven = (value: unknown): boolean =>
    typeof value === 'string' ? value !== '' : value === true || Object.values(value ?? {}).some(Boolean);
  return ok === false || success === false || isGiven(error) || isGiven(errors);
}

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
