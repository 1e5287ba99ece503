"""What a request asks of IAM: an action, a resource, the resource's own policy, and keys for conditions."""

import gzip
import json
import re
from urllib.parse import parse_qsl

from moto.s3.models import s3_backends
from moto.sqs.models import sqs_backends

import account
import eks
from access.principals import statements_of
from cloudformation.api import find_stack
from resources.lambdas import permissions


def needs_of(service, request):
    """Nothing for STS, whose trust policies sign_in.py judges for AWS's own services only."""
    readers = {"s3": _s3, "sqs": _sqs, "secretsmanager": _secrets, "monitoring": _metrics}
    readers |= {"eks": _eks, "cloudformation": _stacks, "lambda": _lambda, "logs": _logs, "sts": lambda _: []}
    return readers[service](request) if service in readers else [(f"{service}:*", "*", [], {})]


def _json_call(request):
    body = gzip.decompress(request.data) if request.content_encoding == "gzip" else request.data
    return request.headers["X-Amz-Target"].split(".")[-1], json.loads(body)


def _sqs(request):
    action, body = _json_call(request)
    name = body.get("QueueUrl", "").split("/")[-1]
    queue = sqs_backends[account.ID][account.REGION].queues.get(name)
    return [
        (f"sqs:{action.removesuffix('Batch')}", account.arn("sqs", name), statements_of(queue and queue.policy), {})
    ]


def _s3(request):
    name, _, key = request.path.lstrip("/").partition("/")
    bucket = s3_backends[account.ID]["aws"].buckets.get(name)
    arn = f"arn:aws:s3:::{name}"
    listing = ("s3:ListBucket", arn, [], {"s3:prefix": request.args.get("prefix")})
    if "delete" in request.args:
        return [
            ("s3:DeleteObject", f"{arn}/{each}", [], {})
            for each in re.findall("<Key>(.*?)</Key>", request.data.decode())
        ]
    if not key:
        return [listing]
    verb = {"GET": "Get", "HEAD": "Get", "DELETE": "Delete"}.get(request.method, "Put")
    # Whoever may not list the bucket gets 403 for a missing object, and not 404.
    is_missing = verb == "Get" and bucket and key not in bucket.keys
    return [(f"s3:{verb}Object", f"{arn}/{key}", [], {}), *([listing] if is_missing else [])]


def _secrets(request):
    action, body = _json_call(request)
    return [(f"secretsmanager:{action}", body.get("SecretId", "*"), [], {})]


def _logs(request):
    action, body = _json_call(request)
    stream = f"log-group:{body.get('logGroupName')}:log-stream:{body.get('logStreamName', '')}"
    return [(f"logs:{action}", account.arn("logs", stream), [], {})]


def _metrics(request):
    action, body = _json_call(request)
    return [(f"cloudwatch:{action}", "*", [], {"cloudwatch:namespace": body.get("Namespace")})]


def _lambda(request):
    invoked = re.fullmatch("/2015-03-31/functions/(.+)/invocations", request.path)
    if not invoked:
        return [("lambda:*", "*", [], {})]
    statements = [statement for name, statement in list(permissions.values()) if name == invoked[1]]
    return [("lambda:InvokeFunction", account.arn("lambda", f"function:{invoked[1]}"), statements, {})]


def _stacks(request):
    form = dict(parse_qsl(request.data.decode()))
    stack = find_stack(form.get("StackName"))
    return [(f"cloudformation:{form['Action']}", stack.id if stack else "*", [], {})]


def _eks(request):
    function, path = eks.app.url_map.bind("").match(request.path, request.method)
    body = json.loads(request.data or "{}")
    resource = account.arn("eks", f"cluster/{path.get('name')}")
    if "principal" in path:
        resource = eks.entry_arn(path["name"], path["principal"])
    context = {
        "eks:policyArn": body.get("policyArn", path.get("policy")),
        "eks:accessScope": body.get("accessScope", {}).get("type"),
    }
    return [(f"eks:{function.title().replace('_', '')}", resource, [], context)]
