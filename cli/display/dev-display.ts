import { formatFault, ProjectError } from '../../compiler/faults.ts';
import type { Build } from '../../project/index.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { createLogger } from '../../core/lib/log.ts';
import type { LogLine } from '../../core/process/log-lines.ts';
import { INSPECTOR_HOST } from '../../local/debug/inspect.ts';
import type { DevState } from '../../local/state.ts';
import type { Pipeline } from '../../local/pipeline-types.ts';
import type { Reload } from '../../local/reload/reloader.ts';
import { startProgress } from '../progress.ts';
import { oneLine, painterFor, printable } from '../terminal.ts';
import { formatLogLine } from './log-line.ts';
import { summarize } from './manifest.ts';

export interface DevDisplay {
  readonly onProgress: (message: string) => void;
  readonly onLog: (line: LogLine) => void;
  readonly onReload: (reload: Reload) => void;
  readonly onStartEnded: () => void;
  readonly onReady: (pipeline: Pipeline) => void;
}

export interface DisplayOptions {
  readonly json: boolean;
  readonly dryRun: boolean;
  readonly projectDir: string;
}

const MAX_QUEUES_SHOWN = 5;

/** With `json`, stdout has JSON lines alone, and what is meant for people goes to stderr. */
export function devDisplay({ json, dryRun, projectDir }: DisplayOptions): DevDisplay {
  const stream = json ? process.stderr : process.stdout;
  const paint = painterFor(stream);
  const progress = startProgress('Starting');
  function writeLine(to: NodeJS.WriteStream, text: string): void {
    progress.clear();
    to.write(`${text}\n`);
  }
  const say = (text: string): void => writeLine(stream, text);
  const record = createLogger(json ? {} : { write: () => {} });

  function warnAbout({ warnings, skipped }: Build): void {
    const unexplained = skipped.filter(({ file }) => !warnings.some((warning) => warning.file === file));
    for (const file of unexplained) say(paint('dim', `not loaded: ${oneLine(formatFault(file))}`));
    for (const warning of warnings) say(`${paint('yellow', 'warning')} ${oneLine(formatFault(warning))}`);
  }

  function showFailure(error: unknown): void {
    const isFault = error instanceof ProjectError;
    say(`${paint('red', 'not reloaded')}: ${isFault ? 'the last good build keeps running' : 'save to try again'}`);
    say(printable(messageOf(error)).replace(/^/gm, '  '));
    record.error('not reloaded', isFault ? { faults: error.faults } : { reason: messageOf(error) });
  }

  return {
    onProgress: (message) => writeLine(process.stderr, oneLine(message)),
    onStartEnded: progress.stop,

    onLog(line) {
      const text = json ? line.json : formatLogLine(withRelativeStack(line, projectDir), paint);
      if (text !== undefined) writeLine(process.stdout, text);
    },

    onReload(reload) {
      if (reload.outcome === 'failed') return showFailure(reload.error);
      if (reload.outcome === 'unchanged' && !reload.recovered) return;
      if (reload.outcome === 'reloaded') warnAbout(reload.build);
      const summary = reload.outcome === 'reloaded' ? summarize(reload.build.manifest) : 'back to the running build';
      say(`${paint('green', 'reloaded')}: ${summary}`);
      record.info('reloaded');
    },

    onReady({ build, cluster, state, kubeconfigPath, inspection }) {
      warnAbout(build);
      const note = dryRun ? ' (dry run: nothing is written)' : cluster.isThrowAway ? ' (throw-away)' : '';
      say(`  cluster  ${oneLine(cluster.access.cluster.server)}${note}`);
      // That kubeconfig is the real one, which a dry run does not guard.
      if (!dryRun)
        say(`  kubectl  ${shellWord(cluster.kubectl ?? 'kubectl')} --kubeconfig ${shellWord(kubeconfigPath)}`);
      say(`  SQS, S3  ${oneLine(state.endpoint)}`);
      for (const line of queueLines(state)) say(line);
      say(`  metrics  ${state.watcherUrl}/metrics`);
      if (inspection)
        say(`  inspect  ${INSPECTOR_HOST}:${inspection.port} (${oneLine(inspection.name)}, with no time limit)`);
      const hint = build.manifest.functions.length > 0 ? 'Save a file to reload' : 'Save a handler in functions/';
      // Never coloured: scripts wait for a line that starts with this word.
      say(`ready: ${summarize(build.manifest)}. ${hint}; Ctrl-C stops.`);
      record.info('ready', { kubeconfig: kubeconfigPath, endpoint: state.endpoint, warnings: build.warnings });
    },
  };
}

function withRelativeStack(line: LogLine, projectDir: string): LogLine {
  const { record } = line;
  if (typeof record?.stack !== 'string') return line;
  return { ...line, record: { ...record, stack: record.stack.replaceAll(`${projectDir}/`, '') } };
}

/** The AWS CLI pays no heed to a queue URL's host. Without these flags it would go to AWS, with the user's credentials. */
function queueLines({ endpoint, region, queueUrls, deadLetterQueueUrl }: DevState): string[] {
  const urls = Object.values(queueUrls);
  const rest = urls.length > MAX_QUEUES_SHOWN ? [`and ${urls.length - MAX_QUEUES_SHOWN} more`] : [];
  const queues = [deadLetterQueueUrl, ...urls.slice(0, MAX_QUEUES_SHOWN), ...rest];
  return [
    `  aws      aws --endpoint-url ${shellWord(endpoint)} --region ${region} --no-sign-request sqs list-queues`,
    ...queues.map((url, index) => `  ${(index === 0 ? 'queues' : '').padEnd(7)}  ${oneLine(url)}`),
  ];
}

/** So that the line can be pasted into a shell. */
function shellWord(text: string): string {
  return /^[\w.:/-]+$/.test(text) ? text : `'${oneLine(text).replaceAll("'", `'\\''`)}'`;
}
