import { isDeepStrictEqual } from 'node:util';
import { type Document, isAlias, isCollection, isMap, isNode, isScalar, isSeq, type Node, visit, YAMLMap } from 'yaml';
import { MflowError } from '../sdk/errors.ts';
import type { Json } from '../sdk/json.ts';
import { isMapping, type KeyPath, pathText } from './mapping.ts';
import { coverVariables, parseYaml, readYaml, uncoverVariables } from './yaml.ts';

/** Sets the key at `path`, with any mapping above it that is missing. Without a `value` it deletes the key. */
export interface Edit {
  readonly path: KeyPath;
  readonly value?: Json;
}

/** Applies edits to YAML text. Comments and order stay, and so does every line that no edit touches. */
export function editYaml(text: string, file: string, edits: readonly Edit[]): string {
  const original = text.replaceAll('\r\n', '\n');
  const { document } = parseYaml(original, file);
  if (!isCollection(document.contents)) document.contents = new YAMLMap();
  for (const edit of edits) apply(document, edit, file);
  const printed = uncoverVariables(document.toString({ lineWidth: 0, ...layoutOf(original) }));
  const restored = restoreSpacing(printed, original);
  const isSame = isDeepStrictEqual(readYaml(restored, file).value, readYaml(printed, file).value);
  return (isSame ? restored : printed).replaceAll('\n', text.includes('\r\n') ? '\r\n' : '\n');
}

function apply(document: Document, { path, value }: Edit, file: string): void {
  const refuse = (reason: string): MflowError =>
    new MflowError('bad_edit', `${pathText(path)} cannot be changed: ${reason}.`, {
      place: { file },
      hint: 'Edit the file by hand.',
    });
  if (path.length === 0) throw refuse('an edit needs a key');
  for (const [depth, step] of path.entries()) {
    const above = path.slice(0, depth);
    const parent: unknown = document.getIn(above, true);
    if (isAlias(parent)) throw refuse(`${pathText(above)} is an alias, and other keys share its value`);
    if (isSeq(parent) && !(typeof step === 'number' && step >= 0 && step <= parent.items.length)) {
      throw refuse(`${pathText(above)} is a list of ${parent.items.length}`);
    }
    if (isCollection(parent)) continue;
    if (value === undefined) return;
    if (isScalar(parent) && parent.value !== null) throw refuse(`${pathText(above)} is not a mapping`);
    const created = document.createNode(typeof step === 'number' ? [] : {});
    if (isScalar(parent)) created.commentBefore = parent.comment;
    document.setIn(above, created);
  }
  if (value === undefined) document.deleteIn(path);
  else {
    const covered = JSON.parse(coverVariables(JSON.stringify(value))) as Json;
    document.setIn(path, updated(document, document.getIn(path, true), covered));
  }
}

/** A node for the value. It reuses the parts of the old node that stay, since comments hang on those. */
function updated(document: Document, old: unknown, value: Json): unknown {
  const holds = (node: unknown, item: Json): boolean => isNode(node) && isDeepStrictEqual(node.toJS(document), item);
  if (holds(old, value)) return old;
  if (isMap(old) && isMapping(value)) {
    old.items = old.items.filter(({ key }) => Object.hasOwn(value, String(key)));
    for (const [key, item] of Object.entries(value)) old.set(key, updated(document, old.get(key, true), item ?? null));
    return old;
  }
  if (isSeq(old) && Array.isArray(value)) {
    const unused = new Set(old.items.filter((node) => isNode(node)));
    const take = (fits: (node: Node) => boolean): Node | undefined => {
      for (const node of unused) if (fits(node) && unused.delete(node)) return node;
      return undefined;
    };
    const same = value.map((item: Json) => take((node) => holds(node, item)));
    old.items = value.map((item: Json, index) => {
      const name = nameOf(item);
      const former = same[index] ?? take((node) => name !== undefined && nameOf(node.toJS(document)) === name);
      const node = updated(document, former, item) as Node;
      // Where it gains or loses its options, the lines that its comments stood on are gone, so they go above it.
      return former && node !== former
        ? Object.assign(node, { comment: null, commentBefore: commentsIn(former), spaceBefore: former.spaceBefore })
        : node;
    });
    return old;
  }
  const node = document.createNode(value);
  return isNode(old) && !isAlias(old)
    ? Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore, anchor: old.anchor })
    : node;
}

/** What a list's item is known by, with or without options: `deals`, or `deals: { … }`. */
function nameOf(item: unknown): string | undefined {
  const names = isMapping(item) ? Object.keys(item) : [item];
  return names.length === 1 && typeof names[0] === 'string' ? names[0] : undefined;
}

function commentsIn(root: Node): string {
  const comments: (string | null | undefined)[] = [];
  visit(root, { Node: (_, { commentBefore, comment }) => void comments.push(commentBefore, comment) });
  return comments.filter(Boolean).join('\n');
}

function layoutOf(text: string): { indent: number; indentSeq: boolean } {
  return { indent: /:\n( +)\w/.exec(text)?.[1]?.length ?? 2, indentSeq: !/^( *)[\w-]+:\n\1- /m.test(text) };
}

/** Printing evens out the spaces before comments and inside brackets. This gives such lines their old spacing back. */
function restoreSpacing(printed: string, original: string): string {
  const essence = (line: string): string => line.replace(/(?<=\S) +/g, '');
  const known = new Map(original.split('\n').map((line) => [essence(line), line]));
  return printed
    .split('\n')
    .map((line) => known.get(essence(line)) ?? line)
    .join('\n');
}
