import type { Call } from './base.ts';
import { parseFormula } from './formula.ts';
import { newId } from './ids.ts';
import { hidden, invalidRequest, refuse } from './refusal.ts';
import type { Table } from './table.ts';

/** A page of records. Without a sort or a view their order is arbitrary, as Airtable's is. */
export function listRecords(table: Table, call: Partial<Call>, offsetLifeMs = table.base.settings.offsetLifeMs) {
  const { offsets } = table.base;
  const asked = call.method === 'POST' ? call.body : parametersOf(call.query);
  const pageSize = Number(asked.pageSize ?? 100);
  if (!Number.isInteger(pageSize) || pageSize < 1 || pageSize > 100) throw refuse(422, 'INVALID_PAGE_SIZE_ARGUMENT');
  if (asked.view && ![table.view.id, table.view.name].includes(asked.view)) throw refuse(422, 'VIEW_NAME_NOT_FOUND');
  if (asked.fields !== undefined && !Array.isArray(asked.fields)) throw invalidRequest();
  const fields = asked.fields?.length > 0 ? asked.fields.map((name) => table.field(name)) : undefined;

  if (asked.offset !== undefined && !/^itr\w{14}\/rec\w{14}$/.test(asked.offset)) {
    throw refuse(422, 'INVALID_OFFSET_VALUE');
  }
  const now = performance.now();
  const cursor = asked.offset ? offsets.get(asked.offset) : { ids: orderedIds(table, asked), from: 0, issuedAt: now };
  if (!cursor || now - cursor.issuedAt > offsetLifeMs) throw refuse(422, 'LIST_RECORDS_ITERATOR_NOT_AVAILABLE');

  const { ids, from } = cursor;
  const until = from + pageSize;
  const offset = until < ids.length ? `${newId('itr')}/${ids[until - 1]}` : undefined;
  if (offset) offsets.set(offset, { ids, from: until, issuedAt: now });
  const page = ids.slice(from, until).flatMap((id) => table.records.get(id) ?? []);
  return { records: page.map((record) => table.show(record, asked.returnFieldsByFieldId === true, fields)), offset };
}

export function getRecord(table: Table, id: string, call: Call) {
  if (!table.records.has(id)) throw hidden();
  return table.show(table.records.get(id), call.query.get('returnFieldsByFieldId') === 'true');
}

function parametersOf(query: URLSearchParams) {
  const sort = [];
  for (let at = 0; query.has(`sort[${at}][field]`); at++) {
    sort.push({ field: query.get(`sort[${at}][field]`), direction: query.get(`sort[${at}][direction]`) });
  }
  const returnFieldsByFieldId = ['true', '1'].includes(query.get('returnFieldsByFieldId'));
  return { ...Object.fromEntries(query), fields: query.getAll('fields[]'), sort, returnFieldsByFieldId };
}

function orderedIds(table: Table, asked) {
  const picks = asked.filterByFormula ? parseFormula(table, asked.filterByFormula) : () => true;
  const records = [...table.records.values()].filter(({ cells }) => picks(cells));
  if (!asked.view) records.sort((a, b) => (a.id < b.id ? -1 : 1));
  for (const { field, direction } of [...(asked.sort ?? [])].reverse()) {
    const { id } = table.field(field);
    const sign = direction === 'desc' ? -1 : 1;
    records.sort((a, b) => {
      const [left, right] = [a.cells.get(id) ?? '', b.cells.get(id) ?? ''];
      return left === right ? 0 : left < right ? -sign : sign;
    });
  }
  return records.slice(0, Number(asked.maxRecords ?? Infinity)).map(({ id }) => id);
}
