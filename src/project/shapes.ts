import type { z, ZodType } from 'zod';

type Definition = z.core.$ZodTypes['_zod']['def'];

export function definitionOf(schema: ZodType): Definition {
  return schema.def as Definition;
}

/** The schemas that a value in the file may have to fit, with wrappers (optional, default, transform) and unions undone. */
export function shapesOf(schema: ZodType): ZodType[] {
  const inner = innerSchemas(schema);
  return inner.length > 0 ? inner.flatMap(shapesOf) : [schema];
}

/** Whether the schema was made by `secret()`. */
export function isSecret(schema: ZodType): boolean {
  return schema.meta()?.writeOnly === true || innerSchemas(schema).some(isSecret);
}

/** Values that the schema itself offers: its examples and its choices. */
export function samplesOf(schema: ZodType): unknown[] {
  const examples = (schema.meta()?.examples ?? []) as unknown[];
  return [...examples, ...(schema._zod.values ?? []), ...innerSchemas(schema).flatMap(samplesOf)];
}

/** What a mapping's schema says of its keys, or undefined if the schema is for something else. */
export function keysOf(shape: ZodType): { known: string[]; schemaOf(key: string): ZodType | undefined } | undefined {
  const definition = definitionOf(shape);
  if (definition.type === 'record') {
    const choices = definition.keyType._zod.values;
    const known = [...(choices ?? [])].map(String);
    return {
      known,
      schemaOf: (key) => (!choices || known.includes(key) ? (definition.valueType as ZodType) : undefined),
    };
  }
  if (definition.type !== 'object') return undefined;
  const { shape: fields, catchall } = definition;
  const others = catchall?._zod.def.type === 'never' ? undefined : catchall;
  return {
    known: Object.keys(fields),
    schemaOf: (key) => (Object.hasOwn(fields, key) ? fields[key] : others) as ZodType,
  };
}

function innerSchemas(schema: ZodType): ZodType[] {
  const definition = definitionOf(schema);
  if ('innerType' in definition) return [definition.innerType as ZodType];
  if (definition.type === 'union') return definition.options as ZodType[];
  if (definition.type === 'lazy') return [definition.getter() as ZodType];
  if (definition.type !== 'pipe') return [];
  return [(definition.in._zod.def.type === 'transform' ? definition.out : definition.in) as ZodType];
}
