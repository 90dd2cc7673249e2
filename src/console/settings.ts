import { sourceOptionsCheck } from '../pipeline/source-choices.ts';
import { type Edit, editProject } from '../project/edit.ts';
import { DEFAULT_ENV, readEnvironments, readLayer } from '../project/environments.ts';
import { PROJECT_FILE, readText } from '../project/folder.ts';
import { asMapping, isMapping, type KeyPath, valueAt } from '../project/mapping.ts';
import { Mistakes } from '../project/mistakes.ts';
import { entriesOf, type Entry, type Layer } from '../project/overlay.ts';
import { MAX_YAML_MB } from '../project/yaml.ts';
import { MflowError } from '../sdk/errors.ts';
import type { Json, JsonObject } from '../sdk/json.ts';
import { didYouMean } from '../sdk/suggest.ts';
import type { ProjectFolder } from './project-folder.ts';

export type Section = 'sources' | 'destinations';

/** A value for a key of one source or destination, or of that entry itself. `null` removes it, and `undefined` leaves it. */
export type Change = readonly [path: KeyPath, value: Json | undefined];

/**
 * The served environment's sources and destinations as they are written, with no variable resolved. Changes go into
 * that environment's own overlay, so the console of one environment never alters another.
 */
export class Settings {
  readonly #env: string;
  readonly #base: Layer;
  readonly #overlay?: Layer;

  constructor(folder: ProjectFolder) {
    const files = { dir: folder.options.dir, drafts: new Map() };
    this.#env = folder.options.env ?? DEFAULT_ENV;
    this.#base = readLayer(readText(files, PROJECT_FILE, MAX_YAML_MB) ?? '', PROJECT_FILE);
    this.#overlay = readEnvironments(files, this.#base, new Mistakes()).overlay(this.#env);
  }

  entries(section: Section): Entry[] {
    return entriesOf(section, this.#base, this.#overlay);
  }

  entry(section: Section, name: string): JsonObject {
    const entries = new Map(this.entries(section).map((entry) => [entry.name, entry.value]));
    const found = entries.get(name);
    if (found) return found;
    const hint = didYouMean(name, entries.keys());
    throw new MflowError('not_found', `There is no "${name}" among the ${section}.`, { hint });
  }

  /** Makes the changes that `plan` derives from the file as it is, with no pause in which it could change. */
  static async change(
    folder: ProjectFolder,
    [section, name]: readonly [Section, string],
    plan: (settings: Settings) => readonly Change[],
  ): Promise<void> {
    const check = await sourceOptionsCheck();
    const settings = new Settings(folder);
    const edits = plan(settings).flatMap(([path, value]) =>
      value === undefined ? [] : settings.#edit([section, name, ...path], value),
    );
    folder.locate(PROJECT_FILE);
    editProject(edits, { ...folder.options, check });
  }

  /** Throws if there is already such an entry, in any letter case. */
  checkFree(section: Section, name: string): void {
    if (!this.entries(section).some((entry) => entry.name.toLowerCase() === name.toLowerCase())) return;
    throw new MflowError('name_taken', `There is already a "${name}" among the ${section}.`, {
      hint: 'Choose another name.',
    });
  }

  #edit(path: KeyPath, value: Json): Edit {
    if (!this.#overlay) return { path, value: value ?? undefined };
    const inherited = valueAt(this.#base.value, path) as Json | undefined;
    const isEntry = path.length === 2;
    if (typeof this.#base.value.environments === 'string') throw this.#byHand('It has a file of its own.');
    if (isEntry && value === null && path[0] === 'sources' && inherited !== undefined) {
      throw this.#byHand('It has every source of the default environment.');
    }
    const overlaid = isEntry ? (value ?? undefined) : overlaying(inherited, value);
    return { path: ['environments', this.#env, ...path], value: overlaid };
  }

  #byHand(reason: string): MflowError {
    return new MflowError(
      'bad_edit',
      `The console cannot make this change in the environment ${this.#env}. ${reason}`,
      {
        hint: 'Edit the file by hand.',
      },
    );
  }
}

/** What an overlay has to say for `wanted` to come out, since it is merged over `inherited` key by key. */
function overlaying(inherited: Json | undefined, wanted: Json): Json | undefined {
  if (wanted === null) return inherited === undefined ? undefined : null;
  if (!isMapping(wanted)) return wanted;
  const below = asMapping(inherited);
  const entries = Object.keys({ ...wanted, ...below }).map((key) => [key, overlaying(below[key], wanted[key] ?? null)]);
  return Object.fromEntries(entries) as JsonObject;
}
