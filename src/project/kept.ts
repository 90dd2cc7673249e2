import type { Project } from './project.ts';

/** Values that come from a project's folder, and stay as they were first read for as long as its other files do. */
export class Kept<Value> {
  readonly #byReading = new WeakMap<Project['reading'], Map<string, Value>>();

  /** A failure to read is not kept. */
  get(project: Project, name: string, read: () => Value): Value {
    const values = this.#valuesOf(project);
    if (!values.has(name)) values.set(name, read());
    return values.get(name) as Value;
  }

  /** For what mflow itself has changed. */
  forget(project: Project, name: string): void {
    this.#valuesOf(project).delete(name);
  }

  #valuesOf({ reading }: Project): Map<string, Value> {
    const values = this.#byReading.get(reading) ?? new Map<string, Value>();
    this.#byReading.set(reading, values);
    return values;
  }
}
