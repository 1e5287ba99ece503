import { functionRevision } from '../core/contract/function-revision.ts';
import type { RoutedInvocation, Invocation } from './invocation.ts';
import type { SqsRecord } from './message.ts';

/** The events behind a running one in its batch. An engine may take them into the same run. */
export class Following {
  readonly taken: RoutedInvocation[] = [];
  readonly #recordAt: (offset: number) => SqsRecord | undefined;
  readonly #open: (record: SqsRecord) => Invocation;

  constructor(recordAt: (offset: number) => SqsRecord | undefined, open: (record: SqsRecord) => Invocation) {
    this.#recordAt = recordAt;
    this.#open = open;
  }

  /** The next event, if it is for the same hook and needs no steps of its own before a run. */
  take({ spec, route, message }: RoutedInvocation): RoutedInvocation | undefined {
    const record = this.#recordAt(this.taken.length);
    if (!record || message.freshness !== 'fresh' || message.revision !== functionRevision(spec)) return undefined;
    const next = this.#open(record);
    if (next.route.hook !== route.hook) return undefined;
    this.taken.push(next as RoutedInvocation);
    return next as RoutedInvocation;
  }
}
