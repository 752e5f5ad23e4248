"""What a column of a feature file is for, as far as its name says."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from bagwise.errors import BagwiseError
from bagwise.names import name_key

_ID = "(id|name|index|idx|number|no)?s?"
_BAG = re.compile(f"bag{_ID}")
_WHOLE = re.compile(
    "(molecule|slide|image|img|photo|file|track|song|recording|video|document|doc|patient|subject"
    f"|case|group){_ID}"
)
_INSTANCE = re.compile(
    f"(instance|inst|region|segment|clip|patch|tile|frame|conformation|conformer){_ID}"
)
_LABEL = re.compile(r"(bag|slide|image)?(label|tag|class|classe|target|category|categorie)s?\d*")
_PREFIXED_TAG = re.compile(r"(?:label|tag|class|target)[\s_:.=-]+(?!(?:id|name)$)(.+)", re.I)
_INSTANCE_LABEL = re.compile(r"(instance|inst|region|segment|patch|tile)(label|tag|class)s?")
_BOOKKEEPING = re.compile(
    r"|id|index|idx|row(id|number|no)?|#|unnamed:\d+|indexlevel\d+|fold|split"
)
_ENDS_AS_ID = re.compile(r"[\s_.-](id|ID|Id|label|class)$|[a-z](Id|ID)$")


class Role(Enum):
    BAG = auto()
    INSTANCE = auto()
    LABEL = auto()
    IGNORED = auto()
    FEATURE = auto()
    UNSAID = auto()  # the values decide


def names_a_bag(key: str, *, loosely: bool) -> bool:
    """Whether a `name_key` is `bag` or its like; `loosely`, also `slide_id`, `file` or `id`."""
    return bool(_BAG.fullmatch(key) or (loosely and (_WHOLE.fullmatch(key) or key == "id")))


def roles_of(names: Sequence[str], where: str) -> list[Role]:
    """Each column's role. At most one is the bag's, and one the instance's."""
    keys = [name_key(name) for name in names]
    repeated = [name for name, count in Counter(names).items() if count > 1 and name]
    if repeated:
        raise BagwiseError(f"{where}: two columns are named {repeated[0]!r}. Rename one.")
    stems = Counter(_stem(key) for key in keys)
    roles = [_role(name, key, stems) for name, key in zip(names, keys, strict=True)]
    for pattern in (_BAG, _WHOLE, re.compile("id")):
        found = [at for at, key in enumerate(keys) if pattern.fullmatch(key)]
        if len(found) > 1:
            either = " or ".join(repr(names[at]) for at in found)
            raise BagwiseError(f"{where}: the bags could be {either}. Name one of them 'bag'.")
        if found:
            roles[found[0]] = Role.BAG
            break
    parts = [at for at, key in enumerate(keys) if _INSTANCE.fullmatch(key)]
    if parts:
        roles[min(parts, key=lambda at: not keys[at].startswith("inst"))] = Role.INSTANCE
    if Role.LABEL not in roles:
        is_label = [_INSTANCE_LABEL.fullmatch(key) or key in ("classid", "labelid") for key in keys]
        roles = [Role.LABEL if yes else role for yes, role in zip(is_label, roles, strict=True)]
    return roles


def tag_name(column: str) -> str:
    """The tag that a column of yes and no stands for: `rock` for `tag_rock`."""
    prefixed = _PREFIXED_TAG.fullmatch(column)
    return prefixed[1] if prefixed and not prefixed[1].isdigit() else column


def _role(name: str, key: str, stems: Counter) -> Role:
    if _LABEL.fullmatch(key) or _PREFIXED_TAG.fullmatch(name) or key in ("classname", "labelname"):
        return Role.LABEL
    patterns = (_BOOKKEEPING, _WHOLE, _INSTANCE, _INSTANCE_LABEL)
    if _ENDS_AS_ID.search(name) or any(pattern.fullmatch(key) for pattern in patterns):
        return Role.IGNORED
    stem = _stem(key)
    is_numbered = stem not in (None, "y", "column") and stems[stem] > 1
    return Role.FEATURE if is_numbered or re.fullmatch(r"f\d+|feat.+", key) else Role.UNSAID


def _stem(key: str) -> str | None:
    """`mfcc` for `mfcc12`; None for a name that does not end in a number."""
    return key.rstrip("0123456789") if key[-1:].isdigit() else None
