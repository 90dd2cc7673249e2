import type { ReadContext } from '../../../src/sdk/index.ts';
import type { Selection } from '../selection.ts';
import { increment } from './increment.ts';
import { Run, type Steps } from './run.ts';
import type { SyncState, Typed } from './state.ts';
import { runSweep } from './sweep.ts';

/** One run of an object's stream: it ends what an earlier run left, and then reads everything or only the changes. */
export async function* sync(selection: Selection, context: ReadContext<SyncState>): Steps {
  const run = new Run(selection, context);
  const { settings, cursor, where, defined, startedAt } = selection;
  const scope = JSON.stringify([cursor.name, settings.start, settings.end, where]);
  const present = selection.properties.filter(({ name }) => !defined.absent.has(name));
  const wanted: Typed = Object.fromEntries(present.map(({ name, type }) => [name, type]));
  yield* adopt(run, scope, wanted);

  const unfinished = run.state.sweep;
  if (unfinished) yield* runSweep(run, unfinished);

  const isDue = startedAt - (run.state.reconciledAt ?? -Infinity) >= settings.reconcile && unfinished?.kind !== 'all';
  if (context.full || run.state.scope !== scope || isDue) {
    // Until it ends, staging is a mix of two scopes, and going back to the old one must read everything too.
    if (run.state.scope !== scope) run.save({ scope: undefined, pastEnd: [] });
    return yield* runSweep(run, { kind: 'all', scope, fills: wanted });
  }
  const missing = Object.entries(wanted).filter(([name]) => !Object.hasOwn(run.state.filled, name));
  if (missing.length > 0) yield* runSweep(run, { kind: 'backfill', scope, fills: Object.fromEntries(missing) });
  yield* increment(run);
}

/** Takes out of the state, and out of staging, what today's settings and properties no longer call for. */
async function* adopt(run: Run, scope: string, wanted: Typed): Steps {
  const { state, context, selection } = run;
  const { keepsDeleted } = selection.settings;
  const stillWanted = (typed: Typed = {}): Typed =>
    Object.fromEntries(Object.entries(typed).filter(([name, type]) => wanted[name] === type));

  for (const name of selection.defined.absent) {
    if (!Object.hasOwn(state.filled, name)) continue;
    context.warn('property_removed', `HubSpot no longer defines ${name}. It will be NULL in rows that are read again.`);
  }
  if (!keepsDeleted && state.keepsDeleted !== false) yield { deletes: await run.ledger.archived() };
  const sweep = state.sweep?.scope === scope && !context.full ? state.sweep : undefined;
  yield run.save({
    keepsDeleted,
    filled: stillWanted(state.filled),
    sweep: sweep && { ...sweep, fills: stillWanted(sweep.fills) },
    ...(context.full && { floor: undefined }),
  });
}
