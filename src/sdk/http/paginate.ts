import { MflowError } from '../errors.ts';
import type { JsonObject } from '../json.ts';
import { redact } from '../secret.ts';
import { valueAt } from '../value-at.ts';
import type { HttpClient, HttpRequest, HttpResponse } from './client.ts';
import { isObject, reportsFailure, signOfMore } from './envelope.ts';
import type { PageParameters, Paginator } from './paginators.ts';
import { explanationIn } from './reply.ts';

export interface PagedRequest extends HttpRequest {
  /** The path of the records in a reply. By default, the reply is the list. An object there is one record. */
  readonly rows?: string;
  /** Its parameters go into the body if there is one, or else into the query. Without one, there is one page. */
  readonly paginator?: Paginator;
  /** The path of a flag that is false on the last page. */
  readonly more?: string;
}

/** Yields an endpoint's records a page at a time. It fails, rather than loop or stop short, when the paging is set up wrongly. */
export async function* paginate<Row extends object = JsonObject>(
  client: HttpClient,
  paged: PagedRequest,
): AsyncGenerator<Row[]> {
  const { rows: rowsPath = '', paginator, more, ...base } = paged;
  const requested = new Set<string>();
  let request = withParameters(base, paginator?.first);
  let [pagesRead, rowsRead, previous] = [0, 0, ''];
  for (;;) {
    requested.add(identity(request));
    const response = await client.request(request);
    const rows = rowsOf<Row>(response, rowsPath);
    const fault = (what: string): MflowError =>
      new MflowError('bad_paging', `Paging through ${response.url.pathname} went wrong: ${what}.`, {
        hint: "Compare the paginator's parameter and paths with the API's documentation.",
      });
    const ends = rows.length > 0 ? JSON.stringify([rows.length, rows[0], rows.at(-1)]) : '';
    if (ends !== '' && ends === previous) throw fault('the server sent the same page twice');
    [pagesRead, rowsRead, previous] = [pagesRead + 1, rowsRead + rows.length, ends];

    // Found before the rows are handed over, as their reader may change them.
    const hasMore = more === undefined ? undefined : valueAt(response.body, more);
    const next = hasMore === false ? undefined : paginator?.next({ response, rows, pagesRead, rowsRead });
    const isUnsure = !next && (hasMore === undefined || hasMore === null) && pagesRead === 1 && rows.length > 0;
    const sign = isUnsure ? signOfMore(response, rows, !paginator) : !next && Boolean(hasMore) && more;
    if (sign) {
      const cause = paginator ? 'the next page was not found' : 'no paging is set up';
      throw fault(`the reply says that there is more (${sign}), but ${cause}`);
    }
    yield rows;
    if (!next) return;
    request = next instanceof URL ? { ...base, path: next.href, query: undefined } : withParameters(base, next);
    if (requested.has(identity(request))) {
      // Some APIs mark the end by an empty page that points to itself.
      if (rows.length === 0) return;
      throw fault('the next page is one that has been read');
    }
  }
}

function withParameters(request: HttpRequest, parameters: PageParameters = {}): HttpRequest {
  return request.body === undefined
    ? { ...request, query: { ...request.query, ...parameters } }
    : { ...request, body: { ...request.body, ...parameters } };
}

function identity({ path, query, body }: HttpRequest): string {
  return JSON.stringify([path, query, body]);
}

function rowsOf<Row>({ status, body, url }: HttpResponse<unknown>, path: string): Row[] {
  const found = valueAt(body, path);
  // Taken for no records, a failure would empty the table or cut it short.
  if ((Array.isArray(found) ? found.length === 0 : !found) && reportsFailure(body)) {
    const explanation = redact(explanationIn(body) ?? '').slice(0, 300);
    const message = `The reply to ${url.pathname} has an error in place of records${explanation && `: "${explanation}"`}.`;
    throw new MflowError('rows_not_found', message, { hint: 'The rows that were staged are kept.' });
  }
  if (status === 204 || found === null) return [];
  if (Array.isArray(found)) return found.map((item: unknown) => (isObject(item) ? item : { value: item }) as Row);
  const lists = Object.entries(isObject(body) ? body : {}).flatMap(([key, value]) => (Array.isArray(value) ? key : []));
  // An envelope that was taken for a record would make a table of one row.
  const isEnvelope = path === '' && lists.length > 0 && isObject(body) && !('id' in body);
  if (isObject(found) && !isEnvelope) return [found as Row];
  throw new MflowError(
    'rows_not_found',
    `The reply to ${url.pathname} has no list of records at ${path ? `"${path}"` : 'its top'}.`,
    {
      hint: `Set "rows" to their path.${lists.length > 0 ? ` The reply has a list at: ${lists.slice(0, 5).join(', ')}.` : ''}`,
    },
  );
}
