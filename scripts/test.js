// `npm test [-- FILTER…]`: installs what is missing, builds, and runs the tests against the build.
import { installPrograms } from './programs.js';
import { installAndBuild, run } from './set-up.js';

installAndBuild();
installPrograms();
run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...process.argv.slice(2)]);
