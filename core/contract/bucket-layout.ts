/** Event data too large for the queue. The watcher writes it and the function reads it. */
export const EVENTS_PREFIX = 'events/';
/** Longer than an event can spend in its queue and then in the dead-letter queue. */
export const EVENT_DATA_DAYS = 30;
/** What a function has finished. The function writes it and the watcher reads it. */
export const MARKERS_PREFIX = 'markers/';
/** What the queues have acknowledged. Only the watcher uses it. */
export const CHECKPOINTS_PREFIX = 'checkpoints/';
/** Copies of the checkpoints that the watcher could not read. */
export const DAMAGED_PREFIX = 'damaged/';

export const eventsPrefix = (functionName: string): string => `${EVENTS_PREFIX}${functionName}/`;
export const markersPrefix = (functionName: string): string => `${MARKERS_PREFIX}${functionName}/`;
/** What the `modules` function reports for `hookline status`. */
export const MODULE_STATUS_KEY = `${markersPrefix('modules')}status.json`;
/** How many runs each retried message has had. The function writes and reads it, and it expires with event data. */
export const attemptsPrefix = (functionName: string): string => `${eventsPrefix(functionName)}attempts/`;

/** A note for each lane that waits for a retry. The function keeps them, for `status` and `retries`. */
export const retriesPrefix = (functionName: string): string => `${eventsPrefix(functionName)}retries/`;

/** The values of `context.store` and `context.once`. Only their function can read them. */
export const STORE_PREFIX = 'store/';
export const storePrefix = (functionName: string): string => `${STORE_PREFIX}${functionName}/`;
/** A value that lasts this long at most is tagged, so that the bucket deletes it some time after. */
export const SHORT_LIVED_DAYS = 30;
export const SHORT_LIVED_TAG = 'short-lived';
