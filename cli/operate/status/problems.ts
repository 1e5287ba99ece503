import { totalOf } from '../../../core/aws/queue-depth.ts';
import { deliverySettings, MAX_LAMBDA_SECONDS } from '../../../core/contract/delivery-settings.ts';
import { pausedName } from '../../../core/contract/pause.ts';
import type { SavedStatus } from '../../../core/contract/saved-status.ts';
import { STALE_EVENT_SECONDS, type RunbookEntry } from '../../../core/contract/telemetry.ts';
import { isInForce } from '../../../core/contract/webhook-plan.ts';
import type { ModuleStatus } from '../../../engines/addons/common/status.ts';
import { count } from '../../display/manifest.ts';
import { ageText, secondsSince } from '../output.ts';
import { isLasting } from './failing.ts';
import type { Observation } from './observe.ts';

export interface Problem {
  /** The anchor of its entry in docs/runbook.md. */
  readonly code: RunbookEntry;
  readonly message: string;
}

const MISSED_CONVERGES = 3;

/** The saved status, unless its writer has gone. */
export function liveLeader({ watcher, watcherDown }: Observation, now: number): SavedStatus | undefined {
  return watcher && watcherDown === undefined && now <= Date.parse(watcher.expires) ? watcher : undefined;
}

/** A deployment is healthy when there are none. */
export function problemsOf(observed: Observation, now: number): Problem[] {
  const leader = liveLeader(observed, now);
  return [
    ...(leader ? leaderProblems(leader, observed.revision) : [noLeader(observed, now)]),
    ...moduleProblems(observed.modules, now),
    ...webhookProblems(observed),
    ...failingProblems(observed, now),
    ...waitingProblems(observed, now),
    ...queueProblems(observed),
    ...observed.unread.map((message): Problem => ({ code: 'status-incomplete', message })),
  ];
}

function noLeader({ watcher, watcherDown }: Observation, now: number): Problem {
  const silence = watcher && `${watcher.leader} last reported ${ageText(secondsSince(watcher.time, now))} ago`;
  const reason = watcherDown ?? silence ?? 'no saved status could be read';
  return { code: 'heartbeat-missing', message: `No leader is reporting: ${reason}` };
}

function* leaderProblems(leader: SavedStatus, revision: string | undefined): Generator<Problem> {
  const broken = leader.watches.filter(({ health }) => health === 'broken');
  for (const { watch, hooks, reason = 'see the log' } of broken) {
    yield { code: 'watch-broken', message: `The watch of ${watch} for ${hooks.join(', ')} is broken: ${reason}` };
  }
  if (!leader.ready && broken.length === 0) {
    const starting = leader.queues.filter((queue) => queue.starting).map((queue) => queue.function);
    const what = starting.length > 0 ? `waits for the startup of ${starting.join(', ')}` : 'is still listing';
    yield { code: 'watcher-not-ready', message: `The watcher ${what}` };
  }
  for (const { function: name, refusing } of leader.queues) {
    if (refusing === undefined) continue;
    yield { code: 'queue-refusing', message: `The queue of ${name} refuses events: ${refusing}` };
  }
  for (const { hook, looping } of leader.hooks) {
    if (looping.length === 0) continue;
    yield { code: 'hook-looping', message: `${hook} keeps triggering itself, and is slowed: ${looping.join(', ')}` };
  }
  if (leader.checkpointFault !== undefined) {
    yield { code: 'checkpoints-failing', message: `Checkpoints cannot be written: ${leader.checkpointFault}` };
  }
  if (revision !== undefined && revision !== leader.revision) {
    const message = `The watcher runs revision ${leader.revision}, and the stack ${revision}`;
    yield { code: 'watcher-outdated', message };
  }
}

function* moduleProblems(status: ModuleStatus | undefined, now: number): Generator<Problem> {
  if (!status) return;
  for (const error of status.configErrors) {
    yield { code: 'module-config-invalid', message: `The modules' ConfigMap is not in force: ${error}` };
  }
  for (const message of status.globalErrors) yield { code: 'module-failed', message };
  for (const { name, state, detail = 'see the log' } of status.modules) {
    if (state === 'failed') yield { code: 'module-failed', message: `The module ${name} failed: ${detail}` };
    if (state === 'heldBack') yield { code: 'module-failed', message: `The module ${name} is held back: ${detail}` };
  }
  const silence = secondsSince(status.checkedAt ?? status.time, now);
  if (silence > MISSED_CONVERGES * status.convergeSeconds + MAX_LAMBDA_SECONDS) {
    yield { code: 'modules-not-converging', message: `The modules were last checked ${ageText(silence)} ago` };
  }
}

function* webhookProblems({ webhooks = [] }: Observation): Generator<Problem> {
  for (const { function: name, health, reason } of webhooks) {
    if (isInForce({ health })) continue;
    const state = health === 'unknown' ? 'in an unknown state' : health;
    yield { code: 'webhook-broken', message: `The webhooks of ${name} are ${state}${reason ? `: ${reason}` : ''}` };
  }
}

function* failingProblems({ failing = [] }: Observation, now: number): Generator<Problem> {
  for (const { hook, subject, lanes, failures, since, reason } of failing.filter((each) => isLasting(each, now))) {
    const what = [subject && ` on ${subject}`, lanes > 1 && ` and ${count(lanes - 1, 'other lane')}`].filter(Boolean);
    const extent = `${count(failures, 'time')} in ${ageText(secondsSince(since, now))}`;
    yield { code: 'hook-failing', message: `${hook} keeps failing${what.join('')} (${extent}): ${reason}` };
  }
}

function* waitingProblems({ paused = [], stalled = [], queues }: Observation, now: number): Generator<Problem> {
  for (const pause of paused) {
    const message = `${pausedName(pause)} has been paused for ${ageText(secondsSince(pause.since, now))}`;
    yield { code: 'paused', message };
  }
  for (const queue of queues.filter((each) => stalled.includes(each.function!))) {
    const why = queue.inFlight > 0 ? 'its runs never end' : 'nothing reads it';
    const message = `The queue of ${queue.function} is not moving: it holds ${count(totalOf(queue), 'event')}, and ${why}`;
    yield { code: 'queue-stalled', message };
  }
}

function* queueProblems({ queues, retainedQueues, deadLetters, manifest }: Observation): Generator<Problem> {
  if (deadLetters.count > 0) {
    yield { code: 'dead-letters', message: `The dead-letter queue holds ${count(deadLetters.count, 'event')}` };
  }
  for (const { function: name, oldestSeconds = 0 } of queues) {
    // In the cluster, one run may take hours.
    const spec = manifest?.functions.find((found) => found.name === name);
    const runSeconds = spec?.pod ? deliverySettings(spec).lambdaTimeoutSeconds : 0;
    if (oldestSeconds < STALE_EVENT_SECONDS + runSeconds) continue;
    yield { code: 'oldest-message', message: `An event for ${name} has waited ${ageText(oldestSeconds)}` };
  }
  for (const queue of retainedQueues.filter(totalOf)) {
    const message = `No function reads the ${count(totalOf(queue), 'event')} for ${queue.function ?? queue.queueUrl}`;
    yield { code: 'retained-queue', message };
  }
}
