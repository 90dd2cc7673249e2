import { MflowError } from '../../../src/sdk/index.ts';
import { type Api, API_VERSION, type Results } from '../api.ts';
import type { ObjectType } from '../object-types.ts';
import type { Subject } from '../refusals.ts';

/** One type of one association. */
export type Link = {
  readonly from_id: string;
  readonly to_id: string;
  readonly category: string;
  readonly type_id: number;
  readonly label?: string | null;
};

interface RecordLinks {
  readonly from: { readonly id: string };
  readonly to: readonly {
    readonly toObjectId: string | number;
    readonly associationTypes: readonly { category: string; typeId: number; label?: string | null }[];
  }[];
  readonly paging?: Results<never>['paging'];
}

export const LINK_BATCH = 1000;

export function linkSubject(from: ObjectType, to: ObjectType): Subject {
  return { name: `the associations of ${from.name} with ${to.name}`, scope: to.scope };
}

/** Every link of at most {@link LINK_BATCH} records. Those with long lists are asked for their next pages together. */
export async function fetchLinks(api: Api, from: ObjectType, to: ObjectType, ids: readonly string[]): Promise<Link[]> {
  const subject = linkSubject(from, to);
  const path = `/crm/associations/${API_VERSION}/${from.path}/${to.path}/batch/read`;
  const links: Link[] = [];
  const cursors = new Set<string>();
  let inputs: { id: string; after?: string }[] = ids.map((id) => ({ id }));
  while (inputs.length > 0) {
    const { results } = requireWhole(subject, await api.results<RecordLinks>(subject, { path, body: { inputs } }));
    inputs = [];
    for (const record of results) {
      const id = String(record.from.id);
      for (const { toObjectId, associationTypes } of record.to) {
        for (const { category, typeId, label } of associationTypes) {
          links.push({ from_id: id, to_id: String(toObjectId), category, type_id: typeId, label });
        }
      }
      const after = record.paging?.next?.after;
      if (after === undefined) continue;
      if (cursors.has(`${id} ${after}`)) throw badReply(subject, 'gave the same page twice');
      cursors.add(`${id} ${after}`);
      inputs.push({ id, after });
    }
  }
  return links;
}

/** A 207 lists the records that have nothing to give. Any other error in it must not pass for that, or rows would go. */
export function requireWhole<Item>(subject: Subject, reply: Results<Item>): Results<Item> {
  const failure = reply.errors?.find(({ category }) => category !== 'OBJECT_NOT_FOUND');
  if (failure) throw badReply(subject, `failed for some records (${failure.category ?? 'no reason given'})`);
  return reply;
}

function badReply({ name }: Subject, fault: string): MflowError {
  return new MflowError('hubspot_bad_reply', `Asked for ${name}, HubSpot ${fault}.`, {
    hint: 'Run again later. Nothing is lost.',
    retryable: true,
  });
}
