import * as z from 'zod';
import { fields } from '../../../compiler/schemas/parts.ts';
import { checkingPlacement, placementShape } from '../../../compiler/schemas/placement.ts';
import {
  retryPolicyOf,
  MAX_ATTEMPTS,
  retryShape,
  settingsShape,
  type Settings,
} from '../../../compiler/schemas/settings.ts';
import type { HookSpec } from '../../../core/contract/manifest.ts';
import type { HookDetails } from '../common/catalog.ts';
import { executableShape, mountsBeside } from './executable-settings.ts';

/** Hooks start programs, so they get longer than handlers. */
const DEFAULT_TIMEOUT = 60;
/** With this many seconds between them, `MAX_ATTEMPTS` attempts last the 14 days for which SQS keeps an event. */
const FOREVER_MAX_DELAY = 1400;

const attemptsSchema = z.custom<number | 'forever'>(
  (value) => value === 'forever' || retryShape.attempts.safeParse(value).success,
  `must be 'forever' or a whole number from 1 to ${MAX_ATTEMPTS}`,
);

const hookShape = {
  timeout: placementShape.timeout,
  retry: fields({ ...retryShape, attempts: attemptsSchema.optional() }).optional(),
  env: executableShape.env,
  awsCredentials: executableShape.awsCredentials,
  lane: z.enum(['object', 'single']).optional(),
  combineContexts: z.boolean().optional(),
};

export const hooksConfigSchema = checkingPlacement(
  fields({
    ...hookShape,
    ...placementShape,
    memory: settingsShape.memory,
    concurrency: settingsShape.concurrency,
    ...executableShape,
    files: mountsBeside('hooks', ['/hooks']).optional(),
    overrides: z.record(z.string(), fields(hookShape)).optional(),
  }),
);

export type HooksSettings = z.output<typeof hooksConfigSchema>;
export type HookSettings = Pick<HookSpec, 'timeoutSeconds' | 'retry' | 'lane'> &
  Pick<HookDetails, 'env' | 'awsCredentials' | 'combinesContexts'>;

/** A hook's override wins over the settings for all hooks, and those over the project's defaults. */
export function settingsOf(name: string, all: HooksSettings, defaults: Settings): HookSettings {
  const own = all.overrides?.[name] ?? {};
  const attempts = own.retry?.attempts ?? all.retry?.attempts;
  const isForever = attempts === 'forever';
  const layers = [own.retry, all.retry].map((retry) => ({ ...retry, attempts: isForever ? MAX_ATTEMPTS : attempts }));
  return {
    timeoutSeconds: own.timeout ?? all.timeout ?? defaults.timeout ?? DEFAULT_TIMEOUT,
    retry: retryPolicyOf([...layers, defaults.retry], isForever ? FOREVER_MAX_DELAY : undefined),
    env: { ...all.env, ...own.env },
    awsCredentials: own.awsCredentials ?? all.awsCredentials ?? false,
    lane: own.lane ?? all.lane ?? 'single',
    combinesContexts: own.combineContexts ?? all.combineContexts,
  };
}
