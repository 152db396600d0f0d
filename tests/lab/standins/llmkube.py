"""Stand-in for LLMKube's controller: one Deployment for each InferenceService, overwritten on reconcile."""

import time
import traceback

from kubernetes import client, config

GROUP, VERSION = "inference.llmkube.dev", "v1alpha1"


def deployment_for(service):
    name, spec = service["metadata"]["name"], service["spec"]
    labels = {"app": name, f"{GROUP}/service": name}
    container = {
        "name": "server",
        "image": spec["image"],
        "command": ["sh", "-c", "trap exit TERM; sleep 86400 & wait"],
        "resources": {"limits": {"nvidia.com/gpu": spec.get("resources", {}).get("gpu", 0)}},
    }
    pod = {"containers": [container], **{key: spec[key] for key in ("runtimeClassName", "nodeSelector") if key in spec}}
    owner = {key: service[key] for key in ("apiVersion", "kind")}
    owner.update(name=name, uid=service["metadata"]["uid"], controller=True)
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": labels, "ownerReferences": [owner]},
        "spec": {
            "replicas": spec.get("replicas", 1),
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }


def reconcile(service):
    name, namespace = service["metadata"]["name"], service["metadata"]["namespace"]
    live = client.AppsV1Api().patch_namespaced_deployment(
        name,
        namespace,
        deployment_for(service),
        field_manager="llmkube",
        force=True,
        _content_type="application/apply-patch+yaml",
    )
    # As upstream, the phase comes from replica counts, so Ready may describe old pods.
    status = {"phase": "Ready" if live.status.ready_replicas else "Progressing"}
    if service.get("status") != status:
        client.CustomObjectsApi().patch_namespaced_custom_object_status(
            GROUP, VERSION, namespace, "inferenceservices", name, {"status": status}
        )


config.load_kube_config()
while True:
    time.sleep(1)
    try:
        for item in client.CustomObjectsApi().list_cluster_custom_object(GROUP, VERSION, "inferenceservices")["items"]:
            reconcile(item)
    except client.ApiException as error:
        if error.status != 404:
            traceback.print_exc()
    except Exception:
        traceback.print_exc()
