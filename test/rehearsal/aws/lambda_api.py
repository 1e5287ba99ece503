"""What callers ask of Lambda's API. The functions themselves run in ../lambda/."""

import json

from flask import Flask, request

from resources.lambdas import call_lambda, functions

app = Flask(__name__)
app.url_map.strict_slashes = False
CONCURRENCY = 1000
MAX_PAYLOAD_BYTES = 6 * 1024 * 1024


@app.get("/2016-08-19/account-settings")
def get_account_settings():
    return {
        "AccountLimit": {"ConcurrentExecutions": CONCURRENCY, "UnreservedConcurrentExecutions": CONCURRENCY},
        "AccountUsage": {"FunctionCount": len(functions)},
    }


@app.get("/2015-03-31/functions")
def list_functions():
    return {"Functions": [{"FunctionName": name, "Role": role} for name, role in functions.items()]}


@app.post("/2015-03-31/functions/<name>/invocations")
def invoke(name):
    if name not in functions:
        return {"Message": f"Function not found: {name}"}, 404, {"x-amzn-ErrorType": "ResourceNotFoundException"}
    if len(request.get_data()) > MAX_PAYLOAD_BYTES:
        return {"message": "Request too large"}, 413, {"x-amzn-ErrorType": "RequestTooLargeException"}
    answer = call_lambda("POST", f"/functions/{name}", json.loads(request.get_data()))
    if "error" in answer:
        return {"errorType": "Error", "errorMessage": answer["error"]}, 200, {"X-Amz-Function-Error": "Unhandled"}
    return json.dumps(answer["result"]), 200, {"Content-Type": "application/json"}
