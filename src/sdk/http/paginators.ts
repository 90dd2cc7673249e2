import { MflowError } from '../errors.ts';
import { valueAt } from '../value-at.ts';
import type { HttpResponse } from './client.ts';

export interface Page {
  readonly response: HttpResponse<unknown>;
  readonly rows: readonly object[];
  /** How many pages and rows have been read, this page included. */
  readonly pagesRead: number;
  readonly rowsRead: number;
}

export type PageParameters = Readonly<Record<string, string | number | undefined>>;

/** Finds each next page. It keeps no state, so one can serve many reads. */
export interface Paginator {
  readonly first?: PageParameters;
  /** The next page's parameters or its URL, or undefined after the last page. */
  next(page: Page): PageParameters | URL | undefined;
}

/** The reply holds a token, at `path`, to send back as `param`. */
export function byCursor({ param, path }: { readonly param: string; readonly path: string }): Paginator {
  return {
    next({ response }) {
      const cursor = valueAt(response.body, path);
      return (typeof cursor === 'string' && cursor !== '') || typeof cursor === 'number'
        ? { [param]: cursor }
        : undefined;
    },
  };
}

/**
 * Counts rows, up to the number at the path `total`, or else until a page is empty. A short page is not taken for the
 * last one, because servers cap the page size without saying so.
 */
export function byOffset({
  param = 'offset',
  total,
}: { readonly param?: string; readonly total?: string } = {}): Paginator {
  return {
    first: { [param]: 0 },
    next: (page) => (isLast(page, page.rowsRead, total) ? undefined : { [param]: page.rowsRead }),
  };
}

/**
 * Counts pages, up to the number of pages at the path `total`, or else until a page is empty. `first` has no default:
 * APIs start at 0 or at 1, and the wrong guess would lose a page with no sign.
 */
export function byPage(options: {
  readonly param?: string;
  readonly first: number;
  readonly total?: string;
}): Paginator {
  const { param = 'page', first, total } = options;
  if (!Number.isInteger(first)) {
    throw new MflowError('bad_paging', "byPage needs the number of the API's first page.", {
      hint: 'Pass first: 0 or first: 1.',
    });
  }
  return {
    first: { [param]: first },
    next: (page) => (isLast(page, page.pagesRead, total) ? undefined : { [param]: first + page.pagesRead }),
  };
}

/** Follows the URL at `path` in the reply, or without a path, the `Link` header. */
export function byLink({ path }: { readonly path?: string } = {}): Paginator {
  return {
    next({ response }) {
      const link = path === undefined ? nextLink(response) : valueAt(response.body, path);
      return typeof link === 'string' && link !== '' ? new URL(link, response.url) : undefined;
    },
  };
}

export function nextLink({ headers }: HttpResponse<unknown>): string | undefined {
  const links = [...(headers.link ?? '').matchAll(/<([^<>]*)>([^<]*)/g)];
  return links.find(([, , attributes = '']) => /\brel\s*=\s*(next\b|"([^"]* )?next[ "])/i.test(attributes))?.[1];
}

function isLast({ response, rows }: Page, count: number, totalPath: string | undefined): boolean {
  const total = totalPath === undefined ? undefined : valueAt(response.body, totalPath);
  return rows.length === 0 || count >= Number(total ?? NaN);
}
