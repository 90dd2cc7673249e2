import { defineCommand } from '../command.ts';

export const runs = defineCommand({
  usage: 'runs [id]',
  summary: 'List past runs, or show one',
  options: (parser) =>
    parser
      .positional('id', { type: 'string', describe: 'A run id, its start or its end, or "last"' })
      .option('limit', { type: 'number', default: 20, requiresArg: true, describe: 'How many to list' })
      .check(({ limit }) => (Number.isInteger(limit) && limit > 0) || '--limit takes a whole number above 0.'),
  async run({ id, limit }, session) {
    const { RunHistory } = await import('../../pipeline/run-history.ts');
    const { runDetails, runList } = await import('../render/runs.ts');
    const history = new RunHistory((await session.workspace()).project.stateDir);
    if (id === undefined) {
      const records = history.latest(limit);
      session.print(records, () => runList(records));
    } else {
      const record = history.find(id);
      session.print(record, () => runDetails(record));
    }
  },
});
