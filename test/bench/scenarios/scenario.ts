import type { Recorder } from '../results.ts';
import type { Rig } from '../rig/rig.ts';
import type { Sizes } from '../sizes.ts';

/** The paths of the real operators. One that is not given is left out. */
export interface Programs {
  readonly shellOperator?: string | undefined;
  /** A build from source does not know its version. */
  readonly shellOperatorVersion?: string | undefined;
  readonly kopf?: string | undefined;
}

export interface Bench {
  readonly programs: Programs;
  readonly rig: Rig;
  readonly sizes: Sizes;
  /** Opens a case of the results. */
  readonly recorder: (name: string) => Recorder;
}

export type Scenario = (bench: Bench) => Promise<void>;
