const FULL = {
  rounds: 3,
  /** A cluster of its own for each scenario, and the CPU time of checkpoints waited for. */
  isThorough: true,
  pods: { few: 2000, usual: 20_000, many: 200_000 },
  podBytes: 6000,
  steady: { perSecond: 250, count: 1500 },
  burst: 5000,
  lane: 200,
  handlers: { counts: [1, 100, 1000], pods: 200 },
  outage: { seconds: 60, perSecond: 100 },
  latencyWrites: 300,
  coldStarts: 15,
  reload: { handlers: 50, saves: 5, pauseMs: 1000 },
  hookRuns: 150,
  jobs: { objects: 1000, snapshot: { objects: 3000, changes: 20 } },
  converge: { modules: 10, everySeconds: 5 },
};

export type Sizes = typeof FULL;

/** The round trip to SQS in the cases that have one. In a whole job, S3 is as far away. */
export const SQS_DELAY_MS = 10;

export const SIZES = {
  full: FULL,
  /** For a quick look while tuning. */
  small: {
    ...FULL,
    rounds: 1,
    pods: { few: 300, usual: 3000, many: 6000 },
    steady: { perSecond: 250, count: 750 },
    burst: 3000,
    lane: 50,
    handlers: { counts: [1, 100, 300], pods: 50 },
    outage: { seconds: 15, perSecond: 50 },
    latencyWrites: 100,
    coldStarts: 5,
    hookRuns: 60,
    jobs: { objects: 300, snapshot: { objects: 1000, changes: 20 } },
  },
  /** For the test. Its timings mean nothing. */
  short: {
    rounds: 1,
    isThorough: false,
    pods: { few: 12, usual: 30, many: 40 },
    podBytes: 6000,
    steady: { perSecond: 500, count: 5 },
    burst: 40,
    lane: 3,
    handlers: { counts: [1, 3, 5], pods: 3 },
    outage: { seconds: 0.5, perSecond: 10 },
    latencyWrites: 3,
    coldStarts: 1,
    reload: { handlers: 2, saves: 1, pauseMs: 0 },
    hookRuns: 2,
    jobs: { objects: 5, snapshot: { objects: 8, changes: 3 } },
    converge: { modules: 1, everySeconds: 5 },
  },
} satisfies Record<string, Sizes>;
