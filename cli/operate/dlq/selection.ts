import type { Manifest } from '../../../core/contract/manifest.ts';
import { UserError } from '../../../core/lib/user-error.ts';
import { interruptionSignal } from '../../../core/process/interruption.ts';
import type { TargetFlags } from '../flags.ts';
import { withTarget } from '../open-target.ts';
import { reportError } from '../output.ts';
import { readManifest, type Target } from '../target.ts';
import { DeadLetters, type Listing } from './dead-letters.ts';
import { checkChoice, checkIds, matches, type Filter } from './filter.ts';
import type { Letter } from './letter.ts';

export interface DlqFlags extends TargetFlags, Filter {
  readonly all?: boolean;
  readonly regroup?: boolean;
  readonly yes?: boolean;
}

export interface Selection {
  readonly target: Target;
  readonly manifest: Manifest | undefined;
  readonly deadLetters: DeadLetters;
  readonly signal: AbortSignal;
  /** The letters that the flags choose, oldest first. */
  readonly chosen: readonly Letter[];
  readonly listing: Listing;
}

/** Lists the queue, reports the letters that SQS hides, and gives `work` the letters that the flags choose. */
export async function withSelection(
  verb: 'list' | 'show' | 'redrive' | 'drop',
  flags: DlqFlags,
  work: (selection: Selection) => void | Promise<void>,
): Promise<void> {
  checkChoice(flags, verb, 'dead letter');
  const signal = interruptionSignal();
  await withTarget(flags, async (target) => {
    // The letters can be handled without it, as when no watcher has ever led.
    const manifest = await readManifest(target).catch(() => undefined);
    const deadLetters = new DeadLetters(target, { queueUrls: target.queueUrls, manifest }, signal);
    const now = Date.now();
    const isChosen = (letter: Letter): boolean => matches(letter, flags, now);
    const list = (): Promise<Listing> => deadLetters.list(verb === 'show' ? isChosen : undefined);

    let listing = await list();
    const mayChange = flags.regroup || verb === 'redrive' || (verb === 'drop' && flags.yes);
    if (listing.hidden > 0 && listing.mayShareGroups && mayChange) {
      await deadLetters.regroup();
      listing = await list();
    }
    const hasAllAskedFor =
      flags.ids.length > 0 && flags.ids.every((id) => listing.letters.some((l) => l.id.startsWith(id.toLowerCase())));
    if (listing.hidden > 0 && !hasAllAskedFor) reportError(hiddenText(listing));
    checkIds(listing.letters, flags.ids);
    await work({ target, manifest, deadLetters, signal, listing, chosen: listing.letters.filter(isChosen) });
  }).catch((error: unknown) => {
    throw error === signal.reason ? new UserError('Interrupted. What was not finished is still in the queue') : error;
  });
}

export function noneText({ letters, hidden }: Listing): string {
  if (letters.length > 0) return `No dead letter matches, of ${letters.length} in the queue.`;
  return hidden > 0 ? 'SQS shows no dead letter.' : 'The dead-letter queue is empty.';
}

function hiddenText({ hidden, mayShareGroups }: Listing): string {
  const why = mayShareGroups
    ? 'They may be behind others in a FIFO group: hookline dlq list --regroup gives each a group of its own'
    : 'Another reader may be holding them, or the count lags behind a deletion: try again in a minute';
  return `SQS counts ${hidden} more dead ${hidden === 1 ? 'letter' : 'letters'} than it would show. ${why}`;
}
