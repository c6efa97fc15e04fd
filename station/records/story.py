"""A record in words, for someone who asks why a part got its verdict."""

from collections.abc import Iterator

from station.pipeline.shapes import defect_text, gauge_text
from station.records.record import Images, Json, Record
from station.records.times import to_text

_IMAGES = {
    Images.NONE: "no frame was taken",
    Images.PENDING: "being written",
    Images.KEPT: "every frame is kept",
    Images.CROPS: "the frames of an ordinary pass are not kept",
    Images.EXPIRED: "the frames have expired",
    Images.SHED_SLOW_DISK: "the frames were shed, as the disk was too slow",
    Images.SHED_FULL_DISK: "the frames were shed, as there was no room",
    Images.SHED_WRITE_FAILED: "the frames were shed, as writing them failed",
    Images.LOST: "the station was killed before it had written the frames",
    Images.NOT_BACKED_UP: "the frames were not in the backup that this was restored from",
}


def tell_story(record: Record) -> Iterator[tuple[str, str]]:
    """Lines, each with its label."""
    asker = "an operator" if record.request_id is None else f"PLC request {record.request_id}"
    yield f"Record {record.id}", f'serial "{record.serial}", {asker}, {to_text(record.time_us)}'
    yield "Answer", _verdict(record.result)
    if record.overridden:
        yield "In place of", _verdict(record.overridden)
    decided = record.decided
    if decided["x_px"] is not None:
        yield "Pick point", "({x_px:.2f}, {y_px:.2f}) px at {angle_deg:.3f} deg, score {score:.3f}".format(**decided)
    if decided["x_mm"] is not None:
        yield "Robot", "({x_mm:.3f}, {y_mm:.3f}) mm at {rz_deg:.3f} deg".format(**decided)
    for level in decided["levels"]:
        score, runner_up = ("none" if level[key] is None else f"{level[key]:.3f}" for key in ("score", "runner_up"))
        found = "found" if level["found"] else "refused"
        yield "Level", f"{level['name']}: {found}, score {score}, runner-up {runner_up}, {level['ms']:.1f} ms"
    for step in decided["steps"]:
        yield "Recovery", "{step} for {level}: {outcome}, {ms:.1f} ms".format(**step)
    yield from _findings(decided)
    for take in record.takes:
        given = take.fault or ("not to be had" if take.frame is None else f"camera {take.camera_serial}")
        yield "Frame", f"{take.view} at {take.ev:+g} EV: {given}"
    yield "Time", f"{decided['ms']:.1f} ms in the pipeline, {record.cycle_ms:.1f} ms from the request"
    yield "Images", _IMAGES[record.images] + "; crops are kept" * record.has_crops + "; pinned" * record.pinned
    yield "Recipe", f"{record.recipe_id}, revision {record.revision}"
    if setup := record.setup:
        calibration = setup.to_json()["calibration"]
        yield "Calibration", f"SHA-256 {calibration[:12]}" if calibration else "none"
        for kind, model in setup.models.items():
            yield "Model", f"{kind}: SHA-256 {model['sha256'][:12]}, on {model['provider']}"
        yield "Software", ", ".join(f"{name} {version}" for name, version in setup.software.items())
        if setup.simulated:
            yield "Devices", "simulated"


def _findings(result: Json) -> Iterator[tuple[str, str]]:
    for breach in result.get("broken_rules", ()):
        yield "Broken rule", "{rule}: {message}".format(**breach)
    for defect in result.get("defects", ()):
        region = f' in "{defect["region"]}"' if defect["region"] else ""
        box, views = ", ".join(f"{side:.0f}" for side in defect["box"]), ", ".join(g["view"] for g in defect["seen"])
        fate = "rejects the part" if defect["rejects"] else "allowed"
        yield "Defect", f"{defect_text(defect)}{region} at [{box}], seen in {views}: {fate}"
    for gauge in result.get("gauges", ()):
        low, high = ("any" if gauge[end] is None else f"{gauge[end]:g}" for end in ("min", "max"))
        yield "Gauge", f"{gauge_text(gauge)}, limits {low} to {high}: {'passed' if gauge['passed'] else 'failed'}"
    for view in result.get("views", ()):
        facts = [view["problem"] or "usable", *(["fused"] if view["fused"] else [])]
        facts += [f"{key} {view[key]:.0%}" for key in ("brightness", "clipped") if view[key] is not None]
        facts += [f"blur {view['blur_px']:.1f} px"] if view["blur_px"] is not None else []
        yield "View", f"{view['name']}: {', '.join(facts)}, {view['ms']:.1f} ms"


def _verdict(result: Json) -> str:
    cause = result["reason"] or result["pose_source"]
    return f"{result['verdict']}{f' ({cause})' if cause else ''}. {result['message']}".strip()
