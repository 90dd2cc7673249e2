import type { Json, JsonObject } from '../sdk/json.ts';

/** The keys and list positions that lead to a value. */
export type KeyPath = readonly (string | number)[];

export function isMapping(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** The value if it is a mapping, or else an empty one: checks go on past a section of the wrong kind. */
export function asMapping(value: unknown): JsonObject {
  return isMapping(value) ? value : {};
}

export function isSet<Value>(value: Value): value is NonNullable<Value> {
  return value !== undefined && value !== null;
}

export function pick(mapping: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(mapping).filter(([key]) => keys.includes(key)));
}

export function omit(mapping: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(mapping).filter(([key]) => !keys.includes(key)));
}

export function valueAt(root: unknown, path: KeyPath): unknown {
  return path.reduce<unknown>((value, key) => (value as Record<string, unknown> | null | undefined)?.[key], root);
}

/** Mappings merge key by key, `null` removes a key, and anything else, a list too, replaces what was there. */
export function merge(base: JsonObject, overlay: JsonObject): JsonObject {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(overlay)) {
    const below = merged.get(key);
    if (value === null) merged.delete(key);
    else merged.set(key, isMapping(value) && isMapping(below) ? merge(below, value) : value);
  }
  return Object.fromEntries(merged);
}

/** Every value that is neither a list nor a mapping, with its path. */
export function* leaves(value: Json | undefined, path: KeyPath = []): Generator<[KeyPath, Json | undefined]> {
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* leaves(item as Json, [...path, index]);
  else if (isMapping(value)) for (const [key, item] of Object.entries(value)) yield* leaves(item, [...path, key]);
  else yield [path, value];
}

/** A path as messages show it: `sources.hubspot.streams[1]`. */
export function pathText(path: KeyPath): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index ? `.${key}` : key)).join('');
}
