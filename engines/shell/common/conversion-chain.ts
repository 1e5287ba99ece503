import type { ConvertibleObject } from '../../../core/contract/review-requests.ts';
import type { ConversionRule } from './catalog.ts';

type Converted = { readonly objects: readonly ConvertibleObject[] } | { readonly refusal: string };

/** A version is full, as `shop.test/v2`, or short, as `v2`, which stands for that version of any group. */
const isFull = (version: string): boolean => version.includes('/');
const shortened = (version: string): string => version.slice(version.indexOf('/') + 1);
const matches = (a: string, b: string): boolean => (isFull(a) && isFull(b) ? a === b : shortened(a) === shortened(b));
const precision = (rule: ConversionRule): number =>
  2 * Number(isFull(rule.fromVersion)) + Number(isFull(rule.toVersion));

/** The fewest rules that lead from one version to another. Of equal chains, full spellings win, and then earlier rules. */
export function shortestChain<Rule extends ConversionRule>(
  rules: readonly Rule[],
  from: string,
  to: string,
): Rule[] | undefined {
  const preferred = rules.toSorted((a, b) => precision(b) - precision(a));
  // A Map's iteration reaches what is added on the way, which makes this a breadth-first search.
  const chains = new Map<string, Rule[]>([[from, []]]);
  for (const [version, chain] of chains) {
    for (const rule of preferred.filter(({ fromVersion }) => matches(fromVersion, version))) {
      if (matches(rule.toVersion, to)) return [...chain, rule];
      if (!chains.has(rule.toVersion)) chains.set(rule.toVersion, [...chain, rule]);
    }
  }
  return undefined;
}

/** Sends the objects of each version down their own chain, and returns all in the order in which they came. */
export async function convertAlongChains<Rule extends ConversionRule & { readonly file: string }>(
  rules: readonly Rule[],
  objects: readonly ConvertibleObject[],
  desired: string,
  step: (rule: Rule, objects: readonly ConvertibleObject[]) => Promise<Converted>,
): Promise<Converted> {
  const chains = new Map<string, Rule[]>();
  for (const { apiVersion } of objects) {
    if (apiVersion === desired || chains.has(apiVersion)) continue;
    const chain = shortestChain(rules, apiVersion, desired);
    if (!chain) return { refusal: `No hook converts ${apiVersion} to ${desired}, in one step or in several` };
    chains.set(apiVersion, chain);
  }

  const current = [...objects];
  for (const [version, chain] of chains) {
    let places = [...objects.keys()].filter((place) => objects[place]!.apiVersion === version);
    for (const rule of chain) {
      const given = places.map((place) => current[place]!);
      const converted = await step(rule, given);
      if ('refusal' in converted) return converted;
      if (converted.objects.length !== given.length) {
        throw new Error(`${rule.file} was given ${given.length} objects, and returned ${converted.objects.length}`);
      }
      places.forEach((place, index) => (current[place] = converted.objects[index]!));
      // A hook may go straight to the desired version.
      places = places.filter((place) => current[place]!.apiVersion !== desired);
      if (places.length === 0) break;
    }
    if (places.length > 0) {
      throw new Error(`${chain.at(-1)!.file} must set the apiVersion of every object to ${desired}, and did not`);
    }
  }
  return { objects: current };
}
