// Preloaded into a measured process: writes its peak memory and CPU time to descriptor 3 as it exits.
process.on('exit', () => process.getBuiltinModule('node:fs').writeSync(3, JSON.stringify(process.resourceUsage())));
