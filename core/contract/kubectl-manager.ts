/** Who a hook's kubectl is in `managedFields`. Not `hookline-…`, which is what the watcher knows a function by. */
export const KUBECTL_FIELD_MANAGER = 'hookline.kubectl';
