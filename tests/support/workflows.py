"""Jobs for the workflows that tests run under act."""


def job(inputs, env=None, then=None, **fields):
    """A checkout, the Action, and perhaps a script that runs whatever the verdict."""
    action = {
        "id": "evals",
        "uses": "promptopus/action@v1",
        "with": {"suite": "suite.yaml"} | inputs,
    }
    steps = [{"uses": "actions/checkout@v7.0.1"}, action | ({"env": env} if env else {})]
    steps += [{"if": "always()", "run": then}] if then else []
    return {"runs-on": "ubuntu-latest", "steps": steps, **fields}
