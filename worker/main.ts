// The entry point in a worker's pod.
import { runInPod } from './pod-main.ts';

await runInPod();
