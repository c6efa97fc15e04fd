"""Whether the tables of a recipe agree with each other. Each fault is a ValueError that begins with its key."""

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from recipes.inspection import Inspect
from recipes.values import MAIN_VIEW, refuse_twins

if TYPE_CHECKING:
    from recipes.schema import Recipe, View

_VIEW_NAME = re.compile(r"(?![+-]?\d+ev$)\w[\w+-]{0,31}", re.IGNORECASE)  # it goes into the names of files


def crosscheck(recipe: "Recipe") -> None:
    if not (recipe.locate or recipe.inspect):
        raise ValueError("locate: is missing. A recipe has [locate], [inspect] or both.")
    if recipe.locate and not recipe.reference:
        raise ValueError("reference: is missing. Add it.")
    spelled: dict[str, str] = {}
    for name in recipe.view_names:
        if (first := spelled.setdefault(name.casefold(), name)) != name:
            raise ValueError(f'views: "{name}" differs from "{first}" only in letter case. Rename it.')
    for name, view in recipe.views.items():
        _check_view(recipe, name, view)
    if recipe.inspect:
        _check_inspection(recipe, recipe.inspect)
    elif others := recipe.view_names[1:]:
        raise ValueError(f'views: nothing uses a view named "{others[0]}". The part is located in "{MAIN_VIEW}".')
    elif recipe.view(MAIN_VIEW).bracket_ev:
        raise ValueError(
            f"views.{MAIN_VIEW}.bracket_ev: is for inspecting. To locate, set locate.recovery.always_fuse."
        )
    elif not recipe.gives_pose:
        raise ValueError("locate.guides_robot: with no pose and no [inspect], this recipe would do nothing.")


def _check_view(recipe: "Recipe", name: str, view: "View") -> None:
    key = f"views.{name}"
    if not _VIEW_NAME.fullmatch(name):
        raise ValueError(f"{key}: name a view with up to 32 letters, digits, - and _, and not like an exposure.")
    if name == MAIN_VIEW and (view.reference or view.levels or view.follows or view.relocate):
        raise ValueError(f"{key}: the main view uses the recipe's own reference and [locate], and follows no other.")
    if view.levels and not view.reference:
        raise ValueError(f"{key}.levels: are drawn on the view's own reference. Name one.")
    refuse_twins((level.name for level in view.levels), f'levels of view "{name}"')
    if view.reference and (view.follows or view.relocate):
        raise ValueError(f"{key}: a view with its own reference follows no other. Remove follows and relocate.")
    before = recipe.view_names[: recipe.view_names.index(name)]
    leaders = [other for other in before if other == MAIN_VIEW or recipe.views[other].reference]
    _known([view.follows], leaders, f"{key}.follows", "earlier view with a reference")
    if (view.stage_centre or view.stage_clockwise or view.anchor) and recipe.leader(name) != name:
        raise ValueError(
            f'{key}: stage_centre, stage_clockwise and anchor belong to the view it follows, "{recipe.leader(name)}".'
        )
    _known([view.anchor], [level.name for level in recipe.levels_of(name)], f"{key}.anchor", "level")
    if view.relocate and not recipe.levels_of(recipe.leader(name)):
        raise ValueError(f'{key}.relocate: view "{recipe.leader(name)}" has no levels to locate by.')
    if 0 in view.bracket_ev or len(set(view.bracket_ev)) < len(view.bracket_ev):
        raise ValueError(f"{key}.bracket_ev: lists the further exposures, once each and without 0, as in [-2, 2].")


def _check_inspection(recipe: "Recipe", inspect: Inspect) -> None:
    views, regions = recipe.view_names, [region.name for region in inspect.regions]
    for number, region in enumerate(inspect.regions, 1):
        key = f"inspect.regions[{number}]"
        _known(region.views, views, f"{key}.views", "view")
        if len({recipe.leader(view) for view in region.views}) > 1:
            raise ValueError(f"{key}.views: these have different references. Draw a region on each.")
        for view in recipe.views_of(region):
            _check_drawable(recipe, view, key)
    for number, gauge in enumerate(inspect.gauges, 1):
        _known([gauge.view], views, f"inspect.gauges[{number}].view", "view")
        _check_drawable(recipe, gauge.view, f"inspect.gauges[{number}]")
    for number, rule in enumerate(inspect.rules, 1):
        _known([rule.region], regions, f"inspect.rules[{number}].region", "region")
    for number, model in enumerate(inspect.models, 1):
        _known(model.views, views, f"inspect.models[{number}].views", "view")
        _known(model.regions, regions, f"inspect.models[{number}].regions", "region")
        if all(recipe.searched(model, view) is None for view in views):
            raise ValueError(f"inspect.models[{number}]: none of its regions lies in its views.")
    searches = {view: [recipe.searched(model, view) for model in inspect.models] for view in views}
    for number, region in enumerate(inspect.regions, 1):
        if not any(region in (search or ()) for each in searches.values() for search in each):
            raise ValueError(f'inspect.regions[{number}]: no model looks at "{region.name}". Add it to one.')
    used = {gauge.view for gauge in inspect.gauges} | {view for view in views if set(searches[view]) - {None}}
    if idle := [view for view in views[1:] if view not in used | {recipe.leader(each) for each in used}]:
        raise ValueError(f'views: nothing uses a view named "{idle[0]}". Give it a model or a gauge, or remove it.')


def _check_drawable(recipe: "Recipe", view: str, key: str) -> None:
    leader = recipe.leader(view)
    if leader == MAIN_VIEW and not recipe.reference:
        raise ValueError(f'{key}: is drawn on a reference image. Name one, as in reference = "reference.png".')
    if recipe.placing(view) == "unknown":
        raise ValueError(
            f'{key}: cannot follow the part into view "{view}". Give that view its own reference, '
            f"or set views.{leader}.stage_centre, or locate the part."
        )


def _known(names: Iterable[str | None], known: Collection[str], key: str, what: str) -> None:
    for name in names:
        if name is not None and name not in known:
            raise ValueError(f'{key}: there is no {what} named "{name}". There are: {", ".join(known) or "none"}.')
