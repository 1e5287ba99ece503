import { PLAN_KEY, webhookPlanSchema } from '../contract/webhook-plan.ts';
import { retryOnConflict } from '../kube/conflicts.ts';
import { hasStatus, unlessMissing } from '../kube/errors.ts';
import type { JsonPatchOperation, Kube } from '../kube/kube.ts';
import { describeRef } from '../kube/objects.ts';
import { parseJson } from '../lib/json.ts';
import { CONVERTER_LABEL, CRD_KIND, REPLACED_CONVERSION_ANNOTATION, servingOnly, type LiveCrd } from './conversion.ts';
import { OWNER_LABEL, type PlainObject } from './objects.ts';
import { CONFIGURATION_KINDS } from './webhooks.ts';

const MAX_TRIES = 5;

/**
 * Takes an owner's webhooks out of the API server's way, except those that `kept` still has.
 * Returns a description of each configuration that it deleted, and of each CRD whose conversion it switched off.
 */
export async function unregisterWebhooks(
  kube: Kube,
  owner: string,
  kept: readonly PlainObject[] = [],
): Promise<string[]> {
  const removed: string[] = [];
  for (const kind of Object.values(CONFIGURATION_KINDS)) {
    for (const { metadata } of await unlessForbidden(kube.list({ ...kind, labels: `${OWNER_LABEL}=${owner}` }))) {
      if (kept.some((object) => object.kind === kind.kind && object.metadata.name === metadata.name)) continue;
      await kube.delete({ ...kind, name: metadata.name });
      removed.push(describeRef({ ...kind, name: metadata.name }));
    }
  }
  const converted = kept.flatMap(convertedCrds);
  for (const crd of await unlessForbidden(kube.list({ ...CRD_KIND, labels: `${CONVERTER_LABEL}=${owner}` }))) {
    if (converted.includes(crd.metadata.name)) continue;
    await releaseCrd(kube, crd);
    removed.push(describeRef({ ...CRD_KIND, name: crd.metadata.name }));
  }
  return removed;
}

/** A conversion webhook that is gone would break every read in another version, and the deletion of namespaces. */
export async function releaseCrd(kube: Kube, crd: LiveCrd): Promise<void> {
  const converterOf = ({ metadata }: LiveCrd): string | undefined => metadata.labels?.[CONVERTER_LABEL];
  await retryOnConflict(MAX_TRIES, async (earlierTries) => {
    const live = earlierTries === 0 ? crd : await kube.get({ ...CRD_KIND, name: crd.metadata.name });
    // Another deployment may have taken the conversion over since.
    if (live && converterOf(live) === converterOf(crd)) await unlessMissing(kube.patch(live, releasePatch(live)));
  });
}

/** It replaces whole maps and lists, so it fails if the CRD has changed since it was read. */
function releasePatch(crd: LiveCrd): JsonPatchOperation[] {
  const { [CONVERTER_LABEL]: converter, ...labels } = crd.metadata.labels ?? {};
  const { [REPLACED_CONVERSION_ANNOTATION]: replaced, ...annotations } = crd.metadata.annotations ?? {};
  const conversion = parseJson(replaced ?? '') ?? { strategy: 'None' };
  const { versions } = servingOnly(crd, []);
  const changes: JsonPatchOperation[] = [
    { op: 'replace', path: '/metadata/resourceVersion', value: crd.metadata.resourceVersion },
    { op: 'add', path: '/metadata/labels', value: labels },
    { op: 'add', path: '/metadata/annotations', value: annotations },
    { op: 'add', path: '/spec/conversion', value: conversion },
  ];
  return versions ? [...changes, { op: 'add', path: '/spec/versions', value: versions }] : changes;
}

/** Someone who may not list a kind has deployed none of it, and needs no such right for a project without webhooks. */
export async function unlessForbidden<Item>(listing: Promise<Item[]>): Promise<Item[]> {
  try {
    return await listing;
  } catch (error) {
    if (hasStatus(error, 403)) return [];
    throw error;
  }
}

function convertedCrds({ kind, data }: PlainObject): string[] {
  const text = kind === 'ConfigMap' && (data as Record<string, string> | undefined)?.[PLAN_KEY];
  if (!text) return [];
  const webhooks = webhookPlanSchema.parse(JSON.parse(text)).functions.flatMap((planned) => planned.webhooks);
  return webhooks.filter(({ type }) => type === 'conversion').map(({ name }) => name);
}
