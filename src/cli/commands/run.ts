import { defineCommand } from '../command.ts';
import { guardOptions } from './deliver.ts';

export const run = defineCommand({
  usage: 'run',
  summary: 'Check, then extract, transform and deliver',
  options: (parser) =>
    parser
      .option('destination', { type: 'string', array: true, requiresArg: true, describe: 'Run only what feeds it' })
      .option('full', { type: 'boolean', describe: 'Read every record again, and compare every row' })
      .option('full-refresh', { type: 'boolean', describe: 'Build incremental models anew' })
      .options(guardOptions)
      .option('every', { type: 'string', requiresArg: true, describe: 'Keep running at this interval, such as 120s' })
      .option('cron', { type: 'string', requiresArg: true, describe: 'Keep running on this schedule, in UTC' })
      .conflicts('every', 'cron'),
  async run({ destination: destinations, full, fullRefresh, allowDeletes, allowStale, every, cron }, session) {
    const { run } = await import('../../pipeline/run.ts');
    const request = { destinations, full, fullRefresh, allowDeletes, allowStale };
    if (every === undefined && cron === undefined)
      return session.printRun(await run(await session.workspace(), request));

    const { keepRunning } = await import('../polling.ts');
    // What was asked for by hand is meant for the run at hand: a guard stays up for those that nobody watches.
    await keepRunning(session, { every, cron }, (workspace, isFirst) =>
      run(workspace, isFirst ? request : { destinations }),
    );
  },
});
