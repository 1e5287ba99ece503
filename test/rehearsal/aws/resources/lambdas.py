"""Unpacks functions and layers, and hands them to the Lambda service of ../../lambda/."""

import functools
import io
import json
import os
import tempfile
import threading
import uuid
import zipfile
from urllib.request import Request, urlopen

import account
from account import client
from resources import Provider, provides

MAX_ENVIRONMENT_BYTES = 4096
MAX_UNZIPPED_BYTES = 250 * 1024 * 1024
# The role of each function by its name, and the archive of each layer by its ARN.
functions, layers = {}, {}
# The name of a function and a statement of its policy, by the id of their permission.
permissions = {}
_unpacking = threading.Lock()


def call_lambda(method, path, body=None):
    with urlopen(Request(os.environ["LAMBDA_SERVICE"] + path, json.dumps(body).encode(), method=method)) as answer:
        return json.load(answer)


@functools.cache
def _unpack(*archives):
    """Into one folder, with the modes that the archives give. Returns it and its size."""
    folder, size = tempfile.mkdtemp(prefix="code-"), 0
    os.chmod(folder, 0o755)
    for bucket, key in archives:
        archive = zipfile.ZipFile(io.BytesIO(client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()))
        for entry in archive.infolist():
            os.chmod(archive.extract(entry, folder), entry.external_attr >> 16 & 0o777)
            size += entry.file_size
    return folder, size


@provides("AWS::Lambda::LayerVersion")
class LayerVersion(Provider):
    create_only = (
        "Content",
        "Description",
        "LayerName",
        "LicenseInfo",
        "CompatibleArchitectures",
        "CompatibleRuntimes",
    )

    def create(self, resource):
        resource.physical_id = account.arn("lambda", f"layer:{resource.name}:{uuid.uuid4().int % 10**8}")
        layers[resource.physical_id] = (resource["Content"]["S3Bucket"], resource["Content"]["S3Key"])


@provides("AWS::Lambda::Function")
class Function(Provider):
    create_only = ("FunctionName", "PackageType")

    def create(self, resource):
        name = resource.get("FunctionName") or resource.generated_name(64)
        self._put(name, resource)
        resource.physical_id, resource.attributes = name, {"Arn": account.arn("lambda", f"function:{name}")}

    def update(self, resource, old):
        self._put(resource.physical_id, resource)

    def delete(self, resource):
        call_lambda("DELETE", f"/functions/{resource.physical_id}")
        del functions[resource.physical_id]

    def _put(self, name, resource):
        if resource.get("Runtime") != "nodejs24.x":
            raise NotImplementedError(f"The rehearsal's Lambda has no runtime {resource.get('Runtime')}")
        variables = resource.get("Environment", {}).get("Variables", {})
        if len(json.dumps(variables, separators=(",", ":"))) > MAX_ENVIRONMENT_BYTES:
            raise ValueError("The environment variables you have provided exceeded the 4KB limit")
        with _unpacking:
            code, code_size = _unpack((resource["Code"]["S3Bucket"], resource["Code"]["S3Key"]))
            opt, layers_size = _unpack(*(layers[arn] for arn in resource.get("Layers", [])))
        if code_size + layers_size > MAX_UNZIPPED_BYTES:
            raise ValueError(f"Unzipped size must be smaller than {MAX_UNZIPPED_BYTES} bytes")
        settings = {
            "name": name,
            "roleArn": resource["Role"],
            "handler": resource["Handler"],
            "timeoutSeconds": resource.get("Timeout", 3),
            "memoryMb": resource.get("MemorySize", 128),
            "variables": variables,
            "logGroup": resource.get("LoggingConfig", {}).get("LogGroup"),
            "codeDir": code,
            "layersDir": opt,
        }
        call_lambda("PUT", f"/functions/{name}", settings)
        functions[name] = resource["Role"]


@provides("AWS::Lambda::Permission")
class Permission(Provider):
    create_only = ("FunctionName", "Action", "Principal")

    def create(self, resource):
        name = resource["FunctionName"].split(":")[-1]
        resource.physical_id = resource.generated_name()
        grant = {"Effect": "Allow", "Principal": {"AWS": resource["Principal"]}, "Action": resource["Action"]}
        permissions[resource.physical_id] = name, {**grant, "Resource": account.arn("lambda", f"function:{name}")}

    def delete(self, resource):
        del permissions[resource.physical_id]


@provides("AWS::Lambda::EventSourceMapping")
class EventSourceMapping(Provider):
    create_only = ("EventSourceArn",)

    def update(self, resource, old):
        if resource.get("BatchSize") != 1:
            raise NotImplementedError("The rehearsal's event source takes one message at a time")
        resource.physical_id = resource.physical_id or str(uuid.uuid4())
        settings = {
            "functionName": resource["FunctionName"].split(":")[-1],
            "queueArn": resource["EventSourceArn"],
            "queueUrl": client("sqs").get_queue_url(QueueName=resource["EventSourceArn"].split(":")[-1])["QueueUrl"],
            "reportsFailures": "ReportBatchItemFailures" in resource.get("FunctionResponseTypes", []),
            "maxConcurrency": resource.get("ScalingConfig", {}).get("MaximumConcurrency", 1000),
        }
        call_lambda("PUT", f"/event-sources/{resource.physical_id}", settings)

    def delete(self, resource):
        call_lambda("DELETE", f"/event-sources/{resource.physical_id}")
