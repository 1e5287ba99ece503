# Does what the benchmark's Bash hook does, in kopf's leanest way: it keeps only each Pod's labels.
# The usual on.field would also write an annotation to every Pod.
import json
import os
from pathlib import Path

import kopf

OUT = Path(os.environ["OUT"])


@kopf.on.event("", "v1", "pods")
async def write_target(name, labels, status, memo, **_):
    before, memo.labels = memo.get("labels"), dict(labels)
    if before in (None, memo.labels):
        return
    target = {"targets": [status["podIP"] + ":8080"], "labels": {"step": labels["step"]}}
    (OUT / f"{name}.json").write_text(json.dumps([target]))
    with (OUT / "done").open("a") as done:
        print(name, file=done)
