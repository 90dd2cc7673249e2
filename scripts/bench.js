// `npm run bench [-- --quick] [-- NAME…]`: installs what is missing, builds, and measures the build.
import { installPrograms } from './programs.js';
import { installAndBuild } from './set-up.js';

installAndBuild();
installPrograms(['initdb', 'redis-server', 'chromium']);
const { createJiti } = await import('jiti');
await createJiti(import.meta.url).import('../bench/main.ts');
