"""Writes db.json and tasks.json for bike_share.scn: `python generate.py [FOLDER [RIDERS]]`."""

import json
import random
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]

FIRST_NAMES = ["Ada", "Bruno", "Chidi", "Dana", "Emre", "Farah", "Goran", "Hana"]
LAST_NAMES = ["Abara", "Berg", "Costa", "Dahl", "Ito", "Novak", "Okafor"]
STATIONS = ["Canal Walk", "Corn Market", "East Pier", "Mill Lane", "North Gate", "Old Library"]


def database(dice: random.Random, count: int) -> Record:
    """Each rider has two rides, and a dock failed on the first."""
    riders, rides = {}, {}
    for number in range(count):
        rider, name = f"U{100 + number}", f"{dice.choice(FIRST_NAMES)} {dice.choice(LAST_NAMES)}"
        own = [f"R{5000 + 2 * number + n}" for n in range(2)]
        email = f"{name.lower().replace(' ', '.')}{number}@mail.example"
        riders[rider] = {"name": name, "email": email, "plan": "casual", "credit": 0.0, "rides": own}
        for ride, station in zip(own, dice.sample(STATIONS, 2), strict=True):
            fare = dice.randint(8, 90) / 4
            rides[ride] = {"rider": rider, "to": station, "fare": fare, "dock_fault": ride == own[0], "refunded": False}
    return {"riders": riders, "rides": rides}


def task(db: Record, number: int, rider_id: str) -> Record:
    """By turns: a refund that is due, one that the policy refuses, and a change of plan."""
    rider = db["riders"][rider_id]
    calls = [("find_rider", {"email": rider["email"]})]
    if number % 3 == 2:
        wish, note = "Please move me to the monthly plan.", None
        calls.append(("change_plan", {"rider_id": rider_id, "plan": "monthly"}))
    else:
        ride_id = rider["rides"][number % 3]
        ride = db["rides"][ride_id]
        wish = f"The dock at {ride['to']} would not take my bike, and I want that ride refunded."
        note = ride["fare"] if ride["dock_fault"] else None
        calls.append(("get_ride", {"ride_id": ride_id}))
        if ride["dock_fault"]:
            calls.append(("refund_ride", {"ride_id": ride_id}))
    return {
        "rider": rider_id,
        "opening": f"Hi, this is {rider['email']}. {wish}",
        "actions": [{"name": name, "arguments": arguments} for name, arguments in calls],
        "refund": note,
        "declined": number % 3 == 1,
    }


def write(folder: Path, riders: int = 12) -> None:
    db = database(random.Random(0), riders)
    tasks = [task(db, number, rider) for number, rider in enumerate(list(db["riders"])[:9])]
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in [("db.json", db), ("tasks.json", tasks)]:
        (folder / name).write_text(json.dumps(value, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent, *map(int, sys.argv[2:]))
