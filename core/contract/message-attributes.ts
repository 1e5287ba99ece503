// SQS message attributes hold the facts about one send of an event, which differ when it is sent again.

/** Until when the sender's Lease was good, in milliseconds since 1970. A later message may be out of order. */
export const LEASE_ATTRIBUTE = 'leaseUntil';

/** The function's revision in the sender's manifest. Code that a deploy has replaced runs no other revision's event. */
export const REVISION_ATTRIBUTE = 'revision';

/** Set while a hook of the function is paused, so that the function looks up whether it is this event's. */
export const PAUSED_ATTRIBUTE = 'paused';

/**
 * Set on a dead letter that is sent back. `redrive` runs the hook on the object's current state.
 * `drop` runs no hook: it releases the event's finalizer, or ends the startup that the event was the last of.
 */
export const REPLAY_ATTRIBUTE = 'replay';
