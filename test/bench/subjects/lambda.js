// Lambda's stand-in: the poller and the pool that `dev` and workers use, for the functions in FUNCTIONS.
import { emulatorClients } from '../../../local/aws/clients.ts';
import { FunctionHost } from '../../../worker/pool/functions.ts';

const { sqs } = emulatorClients(process.env.AWS_ENDPOINT_URL);
const settings = { sharedSlots: Infinity, idle: { limit: Infinity, idleSeconds: 600 }, waitSeconds: 20, drainMs: 0 };
const host = new FunctionHost(sqs, ({ json }) => console.log(json), settings);
await Promise.all(JSON.parse(process.env.FUNCTIONS).map((definition) => host.putLoaded(definition)));
process.send({ ready: true });
