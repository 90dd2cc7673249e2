// `npm run demo`: the starter project, from a simulated HubSpot account into demo.duckdb.
import { installAndBuild, run } from './set-up.js';

const REVENUE = `
  select company, industry, won_deals, format('{:,}', won_amount::bigint) as won,
    format('{:,}', open_amount::bigint) as open, contacts
  from company_rollup order by won_amount desc limit 8`;

const mflow = (args, options) => run(process.execPath, ['dist/cli.js', ...args, '--env', 'demo'], options);

installAndBuild();
console.log('$ mflow schema --apply --env demo');
mflow(['schema', '--apply'], { stdio: ['ignore', 'ignore', 'inherit'] });
console.log('$ mflow run --env demo\n');
mflow(['run']);
console.log('\nRevenue by company, from the mart company_rollup\n');
mflow(['sql', REVENUE]);
console.log(`
The tables are in demo.duckdb. Next:
  npx mflow run --env demo                       run again, and see that nothing is written
  npx mflow sql "from deals limit 5" --env demo  query staging
  npx mflow serve --env demo                     open the web console
  npx mflow init my-crm                          start a project on your own HubSpot account`);
