import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { exactJson } from '../../../core/lib/exact-json.ts';
import { writeToStdout, type Logger } from '../../../core/lib/log.ts';
import { Markers } from '../../../runtime/services/markers.ts';
import type { Services } from '../../../runtime/services/services.ts';
import type { ConversionRule, HookConfig, KubernetesBinding, WebhookBinding } from '../common/catalog.ts';
import { snapshotsOf } from './binding-context.ts';
import { explainFailure } from './explain.ts';
import { HOOK_FILES, HookFailure } from './invoke.ts';
import { metricLines, parseMetrics } from './metrics-file.ts';
import { applyAfterFailure, applyOperations } from './operations.ts';
import { HookOutput } from './output.ts';
import { parseOperations } from './patch-file.ts';
import { failureText, runProgram, type Ended, type Program, type ProgramContext } from './program.ts';
import { waitWithinReview } from './rate-limit.ts';
import { snapshotReader } from './snapshots.ts';

/** How an engine starts one of its hooks. `files` and `inputs` are besides those that every hook gets. */
export interface Launch extends Pick<Program<string>, 'file' | 'args' | 'cwd' | 'inputs'> {
  readonly files?: Program<string>['files'];
  readonly site: Omit<ProgramContext, 'services' | 'log'>;
  /** Files that the hook may write, but that count for nothing in a review. */
  readonly ignored?: readonly string[];
}

/** One run of one hook for a review. */
export interface ReviewCall {
  readonly hook: { readonly name: string; readonly file: string; readonly config: HookConfig };
  readonly launch: Launch;
  readonly binding: WebhookBinding;
  /** The step, for a conversion. */
  readonly rule?: ConversionRule;
  readonly request: object;
  readonly isDryRun: boolean;
  readonly log: Logger;
  readonly signal: AbortSignal;
  readonly deadline: number;
}

const ADMISSION_REVIEW = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
const TYPES = {
  validating: { type: 'Validating', review: ADMISSION_REVIEW, response: 'VALIDATING_RESPONSE_PATH' },
  mutating: { type: 'Mutating', review: ADMISSION_REVIEW, response: 'ADMISSION_RESPONSE_PATH' },
  conversion: {
    type: 'Conversion',
    review: { apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview' },
    response: 'CONVERSION_RESPONSE_PATH',
  },
};

/** Runs the hook, acts on the files that it wrote, and resolves to its response. Throws if any of that fails. */
export async function runForReview<Response>(
  call: ReviewCall,
  services: Services,
  parseResponse: (content: string, variable: string) => Response,
): Promise<Response> {
  const { hook, binding, isDryRun, log, signal, deadline } = call;
  const { site, ignored = [], ...launch } = call.launch;
  const { rate } = hook.config;
  if (rate) await waitWithinReview(hook, rate, new Markers(services), { signal, deadline });

  const output = new HookOutput(log, services.mask.apply);
  const files = { ...HOOK_FILES, ...launch.files };
  const inputs = { ...launch.inputs, BINDING_CONTEXT_PATH: exactJson([await contextOf(call, services)]) };
  const env = { ...site.env, HOOKLINE_REVIEW_CANDIDATES: candidatesOf(call).join('\n') };
  const writer = { fieldManager: fieldManagerOf(hook.name), signal };

  async function act(read: Ended<string>['read']): Promise<Response> {
    const variable = TYPES[binding.webhook.type].response;
    const response = parseResponse(read(variable), variable);
    const series = parseMetrics(read('METRICS_PATH'), log);
    const operations = await parseOperations(read('KUBERNETES_PATCH_PATH')).catch(withoutQuotes);
    if (!isDryRun) await applyOperations(operations, services, writer);
    metricLines(series, hook.name, services).forEach(writeToStdout);
    for (const name of ignored) if (read(name).trim()) log.warn(`$${name} is ignored in a review`);
    return response;
  }

  const program = { ...launch, files, inputs, signal, onOutput: output.write };
  return runProgram<string, Response>(program, { ...site, env, services, log }, async ({ ending, read }) => {
    output.end();
    signal.throwIfAborted();
    if (ending) {
      if (!isDryRun) await applyAfterFailure(() => read('KUBERNETES_PATCH_PATH'), services, writer, log);
      const text = failureText(hook.file, ending, output.stderrTail, site.workspace);
      throw new HookFailure(explainFailure(text, services.functionName));
    }
    return act(read).catch((error: unknown) => {
      throw new HookFailure(`${hook.file}: ${messageOf(error)}`);
    });
  });
}

/** What the parsers of YAML and jq say can quote their text, which a hook may have taken from the review. */
function withoutQuotes(error: unknown): never {
  throw new Error(messageOf(error).replace(/(neither JSON nor YAML|jqFilter that is not valid): .*/s, '$1'));
}

async function contextOf(
  { hook, binding, rule, request, signal, log }: ReviewCall,
  services: Services,
): Promise<object> {
  const { type, review } = TYPES[binding.webhook.type];
  const included = hook.config.bindings.filter(({ key }) => binding.snapshots.includes(key)) as KubernetesBinding[];
  return {
    binding: binding.name,
    type,
    ...(rule && { fromVersion: rule.fromVersion, toVersion: rule.toVersion }),
    review: { ...review, request },
    ...(included.length > 0 && { snapshots: await snapshotsOf(included, snapshotReader(services, signal, log)) }),
  };
}

/** For the shell framework: the binding, then the functions that could handle the review, best first. */
function candidatesOf({ binding: { name, webhook }, rule }: ReviewCall): string[] {
  const general = `__on_${webhook.type}::${name}`;
  const versions = rule && [rule.fromVersion, rule.toVersion].map((version) => version.replace('/', '.'));
  return [name, ...(versions ? [[general, ...versions].join('::')] : []), general];
}
