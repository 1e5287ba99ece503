import { pauseOf, PAUSES_KEY, pausesIn } from '../../../core/contract/pause.ts';
import type { GlobalRecord } from '../common/store-format.ts';
import type { StoredRecord } from './records.ts';
import { errorText, type Session } from './session.ts';

/** Copies the pauses from the bucket to the store, so that every lane works out the same plan. */
export async function notePauses(session: Session, record: StoredRecord<GlobalRecord>): Promise<void> {
  const { services, catalog, signal, log } = session;
  let json: string | undefined;
  try {
    json = await (await services.bucket()).read(PAUSES_KEY, signal);
  } catch (error) {
    return log.warn('cannot read which modules are paused', { reason: errorText(session, error) });
  }
  const pauses = pausesIn(json);
  const paused = catalog.set.modules
    .map(({ name }) => name)
    .filter((name) => pauseOf(pauses, services.functionName, name));
  await record.update(() => ({ paused: paused.length > 0 ? paused : undefined }));
}
