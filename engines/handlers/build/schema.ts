import * as z from 'zod';
import { bindingsSchema } from '../../../compiler/schemas/bindings.ts';
import { declarationShape, runFunction } from '../../../compiler/schemas/declaration.ts';
import { fields } from '../../../compiler/schemas/parts.ts';
import { checkingPlacement } from '../../../compiler/schemas/placement.ts';
import { filesSchema } from './files.ts';

export const handlerSchema = checkingPlacement(
  fields({
    on: bindingsSchema,
    lane: z.enum(['object', 'single']).optional(),
    files: filesSchema.optional(),
    ...declarationShape,
    run: runFunction,
  }),
);
