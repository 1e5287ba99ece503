import { PutMetricDataCommand, type CloudWatchClient, type PutMetricDataInput } from '@aws-sdk/client-cloudwatch';
import { inChunks } from '../lib/chunks.ts';
import { messageOf } from '../lib/errors.ts';
import type { Logger } from '../lib/log.ts';
import { parseMetricLine, metricData, minuteOf, type MetricSample } from './metric-data.ts';

const FLUSH_MS = 20_000;
/** With every datum full, a request stays under CloudWatch's 1 MB. */
const DATA_PER_REQUEST = 100;
/** While CloudWatch is out of reach, the newest requests are kept. */
const MAX_UNSENT = 200;
const LAST_FLUSH_MS = 10_000;
const REFUSED_FOR_GOOD = /^(InvalidParameter|MissingRequiredParameter|Validation)/;

/** CloudWatch extracts metrics from a Lambda's log. A pod's log does not reach it, so this sends the metrics. */
export class MetricPublisher {
  readonly #cloudWatch: CloudWatchClient;
  readonly #log: Logger;
  readonly #timer = setInterval(() => void this.flush(FLUSH_MS), FLUSH_MS);
  #samples: MetricSample[] = [];
  #unsent: PutMetricDataInput[] = [];
  #flushing = Promise.resolve();

  constructor(cloudWatch: CloudWatchClient, log: Logger) {
    this.#cloudWatch = cloudWatch;
    this.#log = log;
  }

  add(line: string): void {
    this.#samples.push(...parseMetricLine(line));
  }

  record(sample: Omit<MetricSample, 'minute'>): void {
    this.#samples.push({ ...sample, minute: minuteOf(Date.now()) });
  }

  /** Never rejects. */
  flush(limitMs: number): Promise<void> {
    const signal = AbortSignal.timeout(limitMs);
    return (this.#flushing = this.#flushing.then(() => this.#send(signal)));
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.flush(LAST_FLUSH_MS);
    this.#cloudWatch.destroy();
  }

  async #send(abortSignal: AbortSignal): Promise<void> {
    const samples = this.#samples.splice(0);
    for (const Namespace of new Set(samples.map(({ namespace }) => namespace))) {
      const data = metricData(samples.filter(({ namespace }) => namespace === Namespace));
      this.#unsent.push(...inChunks(data, DATA_PER_REQUEST).map((MetricData) => ({ Namespace, MetricData })));
    }
    const failed: PutMetricDataInput[] = [];
    let reason: string | undefined;
    for (const request of this.#unsent) {
      await this.#cloudWatch.send(new PutMetricDataCommand(request), { abortSignal }).catch((error: Error) => {
        reason ??= messageOf(error);
        if (!REFUSED_FOR_GOOD.test(error.name)) failed.push(request);
      });
    }
    this.#unsent = failed.slice(-MAX_UNSENT);
    if (reason) this.#log.warn('cannot publish metrics to CloudWatch', { reason, requestsKept: this.#unsent.length });
  }
}
