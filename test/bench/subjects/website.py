"""The job of examples/functions/website.ts, for kopf. It reads only from kopf's indices, and posts no Events."""

import kopf
import kubernetes

WEBSITES = ("example.com", "v1", "websites")
CHILD = {"website": kopf.PRESENT}
APPLY = {"field_manager": "website", "force": True, "_content_type": "application/apply-patch+yaml"}
THREADS = 10


@kopf.on.startup()
def configure(settings, memo, **_):
    settings.posting.enabled = False
    # As many at once as Hookline's controller has by default.
    settings.execution.max_workers = THREADS
    configuration = kubernetes.client.Configuration()
    kubernetes.config.load_kube_config(client_configuration=configuration)
    configuration.connection_pool_maxsize = THREADS
    client = kubernetes.client.ApiClient(configuration)
    memo.apps = kubernetes.client.AppsV1Api(client)
    memo.core = kubernetes.client.CoreV1Api(client)
    memo.custom = kubernetes.client.CustomObjectsApi(client)


# Handlers that make no call are async, which spares them a thread.
@kopf.index("v1", "configmaps")
async def pages(namespace, name, **_):
    return {(namespace, name): True}


@kopf.index(*WEBSITES)
async def sites(namespace, name, spec, body, **_):
    return {(namespace, "name", name): body, (namespace, "page", spec["page"]): body}


@kopf.index("apps", "v1", "deployments", labels=CHILD)
async def available(namespace, name, status, **_):
    return {(namespace, name): status.get("availableReplicas")}


def send(call, *args, **options):
    """Skips the client's slow conversion of the answer into its own classes."""
    response = call(*args, _preload_content=False, **options)
    response.read()
    if response.status >= 300:
        raise kopf.TemporaryError(f"HTTP {response.status}", delay=1)


def reconcile(site, memo, pages, available, **_):
    """Applies the children, and returns the status."""
    namespace, name, spec = site["metadata"]["namespace"], site["metadata"]["name"], site["spec"]
    status = {"observedGeneration": site["metadata"]["generation"]}
    if (namespace, spec["page"]) not in pages:
        return {**status, "conditions": [{"type": "Ready", "status": "False", "reason": "PageMissing"}]}

    labels = {"website": name}
    mounts = [{"name": "page", "mountPath": "/usr/share/nginx/html"}]
    pod = {
        "containers": [{"name": "nginx", "image": "nginx:1.29", "volumeMounts": mounts}],
        "volumes": [{"name": "page", "configMap": {"name": spec["page"]}}],
    }
    template = {"metadata": {"labels": labels}, "spec": pod}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": labels},
        "spec": {"replicas": spec["replicas"], "selector": {"matchLabels": labels}, "template": template},
    }
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "labels": labels},
        "spec": {"selector": labels, "ports": [{"port": 80}]},
    }
    kopf.append_owner_reference([deployment, service], owner=site)
    send(memo.apps.patch_namespaced_deployment, name, namespace, deployment, **APPLY)
    send(memo.core.patch_namespaced_service, name, namespace, service, **APPLY)
    return {
        **status,
        "available": next(iter(available.get((namespace, name), [])), None),
        "conditions": [{"type": "Ready", "status": "True", "reason": "Reconciled"}],
    }


@kopf.on.resume(*WEBSITES)
@kopf.on.create(*WEBSITES)
@kopf.on.update(*WEBSITES)
def site_changed(body, patch, **context):
    patch.status.update(reconcile(body, **context))


def wake(key, sites, **context):
    for site in list(sites.get(key, [])):
        group, version, plural = WEBSITES
        place = (group, version, key[0], plural, site["metadata"]["name"])
        status = reconcile(site, **context)
        if any(site.get("status", {}).get(field) != value for field, value in status.items()):
            patch_status = context["memo"].custom.patch_namespaced_custom_object_status
            send(patch_status, *place, {"status": status}, _content_type="application/merge-patch+json")


@kopf.on.event("v1", "configmaps", when=lambda type, **_: type is not None)
def page_changed(namespace, name, **context):
    wake((namespace, "page", name), **context)


def is_changed(type, **_):
    """A child that has just been made needs no second look."""
    return type in ("MODIFIED", "DELETED")


@kopf.on.event("apps", "v1", "deployments", labels=CHILD, when=is_changed)
@kopf.on.event("v1", "services", labels=CHILD, when=is_changed)
def child_changed(namespace, name, **context):
    wake((namespace, "name", name), **context)
