// The least that any client must do: fetch every list page of contacts, one at a time, and parse it.
import { get } from 'node:http';
import { buffer } from 'node:stream/consumers';

const { HUBSPOT_BASE_URL, HUBSPOT_TOKEN } = process.env;
const headers = { authorization: `Bearer ${HUBSPOT_TOKEN}` };

async function fetchJson(path) {
  const response = await new Promise((resolve) => get(HUBSPOT_BASE_URL + path, { headers }, resolve));
  return JSON.parse((await buffer(response)).toString());
}

const properties = (await fetchJson('/crm/properties/2026-09/contacts')).results.map(({ name }) => name).join(',');
let records = 0;
for (let after = ''; after !== undefined;) {
  const cursor = after && `&after=${after}`;
  const page = await fetchJson(`/crm/objects/2026-09/contacts?limit=100&properties=${properties}${cursor}`);
  records += page.results.length;
  after = page.paging?.next.after;
}
console.log(records);
