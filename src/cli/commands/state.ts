import type { States } from '../../pipeline/state.ts';
import { defineCommand, defineGroup } from '../command.ts';
import type { Session } from '../session.ts';

const streams = { type: 'string', array: true, describe: 'Streams or sources' } as const;

const show = defineCommand({
  usage: 'show [streams..]',
  summary: "Show each stream's cursor, and whether its first load is done",
  options: (parser) => parser.positional('streams', streams),
  async run(args, session) {
    const { showState } = await import('../../pipeline/state.ts');
    print(session, await showState(await session.workspace(), args.streams));
  },
});

const set = defineCommand({
  usage: 'set <streams..>',
  summary: 'Move a cursor: to replay, or to start there with no first load',
  options: (parser) =>
    parser.positional('streams', { ...streams, demandOption: true }).option('cursor', {
      type: 'string',
      demandOption: true,
      requiresArg: true,
      describe: 'ISO 8601, 20260131 or epoch milliseconds',
    }),
  async run(args, session) {
    const { setCursor } = await import('../../pipeline/state.ts');
    print(session, await setCursor(await session.workspace(), args.streams, String(args.cursor)));
  },
});

const reset = defineCommand({
  usage: 'reset <streams..>',
  summary: 'Forget a cursor, so that the next extract is a first load',
  options: (parser) => parser.positional('streams', { ...streams, demandOption: true }),
  async run(args, session) {
    const { resetState } = await import('../../pipeline/state.ts');
    print(session, await resetState(await session.workspace(), args.streams));
  },
});

export const state = defineGroup('state', "Show or change the streams' cursors", [show, set, reset]);

function print(session: Session, states: States): void {
  session.print(states, (render) =>
    render.rowsTable(
      states.streams.map(({ source, stream, cursor, firstLoad, extractedAt }) => ({
        stream: `${source}.${stream}`,
        cursor,
        'first load': firstLoad,
        'last extract': extractedAt,
      })),
    ),
  );
}
