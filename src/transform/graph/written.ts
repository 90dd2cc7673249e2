import type { ZodType } from 'zod';
import { PROJECT_FILE } from '../../project/folder.ts';
import type { KeyPath } from '../../project/mapping.ts';
import { AS_WRITTEN, parseSection } from '../../project/section.ts';
import { errorsOf, MflowError, type Place, throwAll } from '../../sdk/errors.ts';
import type { Json } from '../../sdk/json.ts';

/** A value from the user's files, with the way to the line of anything inside it. */
export interface Written<Value = Json> {
  readonly value: Value;
  placeOf(path?: KeyPath): Place;
}

export function inside<Value>(outer: Written<unknown>, path: KeyPath, value: Value): Written<Value> {
  return { value, placeOf: (rest = []) => outer.placeOf([...path, ...rest]) };
}

/** The items of the list at `key`, each with its place. */
export function itemsOf<Outer, Key extends keyof Outer & string>(
  outer: Written<Outer>,
  key: Key,
): Written<ItemOf<Outer[Key]>>[] {
  const items = (outer.value[key] ?? []) as readonly ItemOf<Outer[Key]>[];
  return items.map((item, index) => inside(outer, [key, index], item));
}

type ItemOf<List> = List extends readonly (infer Item)[] ? Item : never;

/** Throws every mistake, with its line. Only those in project.yml are usage errors. */
export function validate<Output>(schema: ZodType<Output>, written: Written<unknown>): Output {
  const result = schema.safeParse(written.value);
  if (result.success) return result.data;
  const errors: MflowError[] = [];
  const section = { value: written.value as Json, path: [], placeOf: (path: KeyPath) => written.placeOf(path) };
  const output = gather(errors, () => parseSection(schema, section, AS_WRITTEN));
  throwAll(errors.map((it) => (it.place?.file === PROJECT_FILE ? it : new MflowError(it.code, it.message, it))));
  return output as Output;
}

/** Runs `work`, and adds the user's mistakes that it throws to `errors`. */
export function gather<Result>(errors: MflowError[], work: () => Result): Result | undefined {
  try {
    return work();
  } catch (thrown) {
    errors.push(...mistakesOf(thrown));
    return undefined;
  }
}

/** The user's mistakes behind what was thrown. Anything else is thrown on. */
export function mistakesOf(thrown: unknown): MflowError[] {
  return errorsOf(thrown).map((error) => {
    if (error instanceof MflowError) return error;
    throw error;
  });
}
