"""From defects and readings to the reasons to reject a part."""

from collections import Counter
from collections.abc import Iterator, Sequence

from recipes.inspection import Rule
from station.pipeline.findings import Breach, Finding, GaugeReading
from station.pipeline.inspection.merging import Spot, finding
from station.pipeline.result import Reason

NO_RULE = "default"

Group = Sequence[Spot]  # one defect


def counts(spot: Spot, rules: Sequence[Rule]) -> bool:
    """Whether it reaches its model's threshold, or the lower one of a rule that covers it."""
    lower = (rule.min_score for rule in rules if rule.min_score and _covers(rule, spot.label, spot.regions))
    return spot.glimpse.score >= min([spot.threshold, *lower])


def apply_rules(groups: Sequence[Group], rules: Sequence[Rule]) -> tuple[list[Finding], list[Breach]]:
    """The defects, with those that reject the part first, and what they break."""
    guilty: set[int] = set()
    breaches = []
    for culprits, breach in (*_broken(groups, rules), *_uncovered(groups, rules)):
        guilty |= set(culprits)
        breaches.append(breach)
    findings = [finding(group, rejects=number in guilty) for number, group in enumerate(groups)]
    return sorted(findings, key=lambda each: not each.rejects), breaches


def gauge_breaches(readings: Sequence[GaugeReading]) -> Iterator[Breach]:
    for gauge in (reading for reading in readings if not reading.passed):
        if gauge.value is None:
            message = f'Gauge "{gauge.name}" did not find its edge.'
            yield Breach(gauge.name, Reason.EDGE_NOT_FOUND.word, message)
            continue
        low = gauge.min is not None and gauge.value < gauge.min
        limit = f"under its least, {gauge.min:g}" if low else f"over its most, {gauge.max:g}"
        value = f"{gauge.value:.6g} {gauge.unit}".strip()
        yield Breach(gauge.name, Reason.OUT_OF_TOLERANCE.word, f'Gauge "{gauge.name}" reads {value}, {limit}.')


def _covers(rule: Rule, label: str, regions: Sequence[str | None]) -> bool:
    return rule.label in (None, label) and (rule.region is None or rule.region in regions)


def _broken(groups: Sequence[Group], rules: Sequence[Rule]) -> Iterator[tuple[list[int], Breach]]:
    for index, rule in enumerate(rules, 1):
        name, unit = rule.name or f"rule {index}", "mm" if rule.in_mm else "px"
        sizes = {} if rule.ignore else {n: size for n, group in enumerate(groups) if (size := _size(rule, group))}
        large = [n for n, size in sizes.items() if rule.max_size and size > rule.max_size]
        if large:
            largest = max(sizes[n] for n in large)
            message = f"{_listed(groups, large, rule.region)}, of up to {largest:.3g} {unit}. "
            message += f"The limit is {rule.max_size:g} {unit}."
            yield large, Breach(name, Reason.DEFECT_TOO_LARGE.word, message)
        allowed = rule.max_count if rule.max_count is not None or rule.max_size else 0
        if allowed is not None and len(sizes) > allowed:
            reason = Reason.TOO_MANY_DEFECTS if allowed else Reason.DEFECT
            message = f"{_listed(groups, list(sizes), rule.region)}. " + f"The limit is {allowed}." * bool(allowed)
            yield list(sizes), Breach(name, reason.word, message.strip())


def _size(rule: Rule, group: Group) -> float | None:
    """None if the defect does not count under this rule."""
    spots = [spot for spot in group if _covers(rule, spot.label, spot.regions)]
    if not any(spot.glimpse.score >= (rule.min_score or spot.threshold) for spot in spots):
        return None
    sizes = [spot.size_mm if rule.in_mm else spot.size_px for spot in spots]
    size = max(1e-9, *(float("inf") if size is None else size for size in sizes))
    return size if size >= (rule.min_size or 0) else None


def _uncovered(groups: Sequence[Group], rules: Sequence[Rule]) -> Iterator[tuple[list[int], Breach]]:
    """A rule for one region does not excuse a defect that also reaches into another."""
    by_region: dict[str | None, list[int]] = {}
    for number, group in enumerate(groups):
        sure = (spot for spot in group if spot.glimpse.score >= spot.threshold)
        regions = (region for spot in sure for region in spot.regions or (None,))
        bare = [region for region in regions if not any(_covers(rule, group[0].label, [region]) for rule in rules)]
        if bare:
            by_region.setdefault(bare[0], []).append(number)
    for region, culprits in by_region.items():
        yield culprits, Breach(NO_RULE, Reason.DEFECT.word, f"{_listed(groups, culprits, region)}.")


def _listed(groups: Sequence[Group], numbers: Sequence[int], region: str | None) -> str:
    labels = Counter(groups[number][0].label for number in numbers)
    kinds = ", ".join(f"{count} {label}" if len(labels) > 1 else label for label, count in labels.items())
    where = f' in region "{region}"' if region else ""
    return f"{len(numbers)} defect{'s' * (len(numbers) > 1)} ({kinds}){where}"
