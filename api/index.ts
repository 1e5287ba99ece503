export { defineConfig, type Config } from './config.ts';
export { EventType, type AwsEvent, type DeletionReason, type EventRef } from '../core/contract/event.ts';
export type { ClusterConfig, PipelineConfig } from '../core/contract/fleet.ts';
export type {
  Bindings,
  EventBridgeBindingDefinition,
  ObjectSchema,
  ScheduleBindingDefinition,
  StartupBindingDefinition,
  WatchBindingDefinition,
} from '../core/contract/binding-definitions.ts';
export { defineHandler, type Handler } from '../engines/handlers/common/define.ts';
export type {
  Duration,
  FunctionSettings,
  Placement,
  PodSettings,
  RuleDefinition,
} from '../core/contract/function-settings.ts';
export type { HandlerContext, HandlerResult, SetOptions, Store } from '../core/contract/handler-context.ts';
export type { HandlerEvent } from '../core/contract/handler-events.ts';
export { permanentFailure, retryAfter, type PermanentFailure, type RetryAfter } from '../core/contract/outcomes.ts';
export type { KubeInput, KubeObject } from '../core/kube/built-in-types.ts';
export { hasStatus, KubeError, UnknownKindError } from '../core/kube/errors.ts';
export type {
  ApplyOptions,
  DeleteOptions,
  JsonPatchOperation,
  Kube,
  ListOptions,
  Patch,
  PatchOptions,
  Target,
} from '../core/kube/kube.ts';
export type { FieldSelector, LabelSelector } from '../core/kube/selectors.ts';
export type { Logger } from '../core/lib/log.ts';
export { parseYaml } from './yaml.ts';
export type { Metrics, MetricUnit } from '../core/contract/metrics.ts';
export {
  defineModuleHook,
  type ModuleHookContext,
  type ModuleHookDefinition,
  type ModuleHookEvent,
} from '../engines/addons/common/handler.ts';
export { defineResource, type Condition, type Resource, type ResourceDefinition } from '../core/contract/resource.ts';
export { durationSeconds } from '../core/lib/duration.ts';
export { defineController } from '../engines/controllers/common/define.ts';
export type {
  ChildOf,
  Controller,
  ControllerContext,
  ObjectOf,
  ReconcileResult,
  ReferenceDefinition,
} from '../engines/controllers/common/types.ts';
export { defineConversion, type Conversion } from '../engines/webhooks/common/conversion.ts';
export type { AdmissionRequest } from '../core/contract/review-requests.ts';
export {
  defineAdmission,
  deny,
  type Admission,
  type AdmissionContext,
  type Denial,
  type ReviewedObject,
} from '../engines/webhooks/common/admission.ts';
