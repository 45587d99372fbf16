"""Starts minion tasks, and follows them."""

from tests.harness.gamay import Client, Json
from tests.harness.waiting import wait_for


def with_tasks(config: Json, **settings_by_type: Json) -> Json:
    return config | {"task": {"taskTypeConfigsMap": settings_by_type}}


def schedule(gamay: Client, task_type: str, table: str) -> list[str]:
    """The names of the tasks that the table's config now gives, which may be none."""
    reply = gamay.controller.call("POST", f"/tasks/schedule?taskType={task_type}&tableName={table}")
    if reply["generationErrors"]:
        raise AssertionError(f"planning {task_type}: {reply['generationErrors']}")
    return [name for name in reply[task_type].split(",") if name]


def describe(gamay: Client, task: str) -> Json:
    info: Json = gamay.controller.call("GET", f"/tasks/task/{task}/debug?verbosity=1")
    return info


def wait_for_task(gamay: Client, task: str, state: str = "COMPLETED") -> Json:
    """Waits for its end, and raises if that is not `state`."""
    wait_for(
        f"the end of {task}",
        lambda: gamay.controller.call("GET", f"/tasks/task/{task}/state"),
        lambda seen: seen in ("COMPLETED", "FAILED"),
    )
    if (info := describe(gamay, task))["taskState"] != state:
        raise AssertionError(f"{task} is not {state}: {info}")
    return info


def run_until_done(gamay: Client, task_type: str, table: str) -> int:
    """Schedules it until it has nothing to do. Returns how many tasks that took."""
    count = 0
    while tasks := schedule(gamay, task_type, table):
        for task in tasks:
            wait_for_task(gamay, task)
        count += len(tasks)
    return count
