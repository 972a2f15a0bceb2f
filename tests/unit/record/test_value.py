"""A Value is made, compared, hashed and printed as a frozen dataclass is."""

import copy
import dataclasses
import functools
import pickle

import pytest

from jupyter_tfwatch.record import codec
from jupyter_tfwatch.record.schema import Exit, Gap, Xid
from jupyter_tfwatch.record.value import Value


class Shelf(Value):
    name: str
    books: list = dataclasses.field(default_factory=list, compare=False)
    code: str = dataclasses.field(default="", repr=False)

    @functools.cached_property
    def title(self):
        return self.name.title()


class WallShelf(Shelf, kw_only=True):
    height: int


def test_a_decoded_entry_equals_the_one_that_was_written():
    written = Exit(1.5, signal="SIGKILL")
    read = codec.decode(codec.encode(written))
    assert read == written and hash(read) == hash(written) and repr(read) == repr(written)
    assert read != dataclasses.replace(written, code=1)


def test_entries_are_frozen_and_keep_their_kind():
    assert Gap(1, 2) != Xid(1, 2)
    assert repr(Gap(1, 2)) == "Gap(t=1, until=2)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        Gap(1, 2).t = 3
    with pytest.raises(dataclasses.FrozenInstanceError):
        del Gap(1, 2).t


def test_fields_are_stored_in_their_own_order():
    stored = codec.to_json(WallShelf(height=2, code="c", name="a"))
    assert stored == '{"name":"a","books":[],"code":"c","height":2}'


def test_the_options_of_a_field_hold():
    one, other = Shelf("a", code="secret"), Shelf("a", code="secret")
    one.books.append("atlas")
    assert one.title == "A"
    assert one == other and hash(one) == hash(other)
    assert repr(other) == "Shelf(name='a', books=[])"


def test_a_field_can_hold_what_dataclasses_takes_for_missing():
    assert Shelf(dataclasses.MISSING).name is dataclasses.MISSING


def test_it_can_be_copied():
    shelf = WallShelf("a", ["atlas"], height=2)
    assert vars(copy.deepcopy(shelf)) == vars(shelf)
    assert pickle.loads(pickle.dumps(Gap(1, 2))) == Gap(1, 2)


@pytest.mark.parametrize(
    ("given", "named", "error"),
    [
        (["a"], {}, "needs height"),
        (["a"], {"name": "b", "height": 2}, "twice"),
        (["a", [], "", 2], {}, "takes only"),
        (["a"], {"height": 2, "width": 1}, "takes only"),
    ],
)
def test_wrong_arguments_are_refused(given, named, error):
    with pytest.raises(TypeError, match=error):
        WallShelf(*given, **named)
