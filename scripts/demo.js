// `npm run demo`: the starter project, from a simulated HubSpot account into demo.duckdb.
import { installAndBuild, run } from './set-up.js';

const REVENUE = `
  select pipeline, stage, count(*) as deals, format('{:,}', sum(home_amount)::bigint) as amount,
    format('{:,}', sum(home_amount * probability)::bigint) as weighted
  from deals group by pipeline, stage, stage_order order by pipeline, stage_order`;

const mflow = (args, options) => run(process.execPath, ['dist/cli.js', ...args, '--env', 'demo'], options);

installAndBuild();
console.log('$ mflow schema --apply --env demo');
mflow(['schema', '--apply'], { stdio: ['ignore', 'ignore', 'inherit'] });
console.log('$ mflow run --env demo\n');
mflow(['run']);
console.log('\nRevenue by stage\n');
mflow(['sql', REVENUE]);
console.log(`
The tables are in demo.duckdb. Next:
  npx mflow run --env demo                       run again, and see that nothing is written
  npx mflow sql "from deals limit 5" --env demo  query staging
  npx mflow serve --env demo                     open the web console
  npx mflow init my-crm                          start a project on your own HubSpot account`);
