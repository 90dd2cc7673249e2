import type { Argv } from 'yargs';

/** The methods of yargs that its types leave out. The getters speak of the command that is being parsed. */
interface Inside {
  getOptions(): {
    key: Record<string, boolean>;
    array: string[];
    boolean: string[];
    alias: Record<string, string[]>;
    default: Record<string, unknown>;
  };
  getInternalMethods(): {
    getContext(): { commands: string[]; fullCommands: string[] };
    getUsageInstance(): { cacheHelpMessage: () => void };
  };
  usageConfiguration(settings: { 'hide-types': boolean }): void;
}

export function insideOf(parser: Argv): Inside {
  return parser as unknown as Inside;
}
