import { setTimeout as sleep } from 'node:timers/promises';

export async function until(what: string, condition: () => unknown, seconds = 240) {
  for (const deadline = Date.now() + seconds * 1000; !(await condition()); await sleep(100)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}`);
  }
}

/** The API server may die in mid-request, so `request` must be safe to repeat. */
export async function retrying<Result>(request: (isRepeat: boolean) => Promise<Result>): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return await request(tries > 0);
    } catch (error) {
      if (tries > 10_000) throw error;
      await sleep(200);
    }
  }
}
