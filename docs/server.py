"""Answers requests for ever, and one kind of them leaks. Run it in the tutorial's folder."""

import itertools
import site
import time
from pathlib import Path

import gputrack

site.addsitedir("demo/site-packages")
import toy

model, batch, explained = toy.Model(), toy.Array(64, 1024), {}
for request in itertools.count(1):
    endpoint = "/predict" if request % 20 else "/explain"
    with gputrack.region(endpoint):
        answer = model(batch)
        if endpoint == "/explain":
            explained[request] = answer
        del answer
    if request == 2000:
        Path("ready").touch()
    time.sleep(0.001)
