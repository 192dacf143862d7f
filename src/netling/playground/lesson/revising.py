"""From what a user asks for to the record that has it: a change of settings, or an address with mistakes in it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from netling.core import checks
from netling.errors import NetlingError, one_of
from netling.playground import limits
from netling.playground.data import Data
from netling.playground.data.library import READING_OPTIONS, DataSet, MissingFileError
from netling.playground.lesson import Lesson
from netling.playground.lesson.chapters import Chapters
from netling.playground.lesson.record import Bookmark, Entry, LessonRecord, read_address, with_entry
from netling.playground.lesson.settings import NAMES, OF_THE_VIEW, ON_THE_WAY, Texts, number, read_settings, suggested

MOST_REFUSALS = 5  # lines about one address; more would hide the page
Attempt = Callable[[Bookmark], Lesson]  # refuses what cannot be carried out


def revised(lesson: Lesson, wanted: Mapping[str, str | None], axes: Sequence[str], chapters: Chapters) -> Bookmark:
    """With these settings from the moment that is shown. None stands for the suggested value.

    The run goes on if it can, and otherwise starts again with the settings on screen. Other data brings its own.
    """
    record = lesson.record
    now = lesson.now
    shown = record.chosen_at(now.epoch)
    source = wanted.get("data") or record.source
    usual = suggested(source) | {"data": source}
    texts = {
        one_of("A setting", name, NAMES): usual.get(name, "") if text is None else text for name, text in wanted.items()
    }
    if source != record.source:
        file = chapters.file(source)
        is_new_version = file and now.chapter.source.file and file.name == now.chapter.source.name
        if not is_new_version:
            speed = {"speed": shown["speed"]} if "speed" in shown else {}
            return Bookmark(LessonRecord.starting(speed | texts), 0)
    texts = {name: text for name, text in texts.items() if text != (usual | shown).get(name)}
    if texts.keys() <= {*OF_THE_VIEW}:
        return Bookmark(record.with_changes(now.epoch, texts), lesson.goal)
    if texts.keys() <= {*OF_THE_VIEW, *ON_THE_WAY}:
        return Bookmark(record.with_changes(now.epoch, texts), now.epoch)
    chosen = shown | texts
    if now.chapter.source.file:
        chosen |= _following_the_columns(now.chapter.source, chosen, axes, chapters)
    return Bookmark(LessonRecord.starting(chosen), 0)


def _following_the_columns(
    old: DataSet, chosen: dict[str, str], axes: Sequence[str], chapters: Chapters
) -> dict[str, str]:
    """Columns and axes are given by place. When the places move, the choices stay with their names."""
    settings = read_settings(chosen).data
    file = chapters.file(settings.source)
    assert file
    columns = file.columns(settings.reading)
    moved = {}
    if columns != old.columns:

        def places(given: Sequence[int]) -> str:
            names = [old.columns[place] for place in given if 0 <= place < len(old.columns)]
            return ",".join(str(columns.index(name)) for name in names if name in columns)

        target = old.columns.index(old.data.targets.names[0]) if settings.target is None else settings.target
        moved = {"target": places([target]), "without": places(settings.without), "use": places(settings.use)}
    new = chapters.data_set(read_settings(chosen | moved).data).data
    if _meaning(new) == _meaning(old.data):
        return moved
    names = [slot.name for slot in new.slots]
    for setting, key in zip(("across", "up"), axes, strict=True):
        if key.isdigit():
            name = old.data.slots[int(key)].name
            moved[setting] = str(names.index(name)) if name in names else ""
    return moved | {"points": ""}


def _meaning(data: Data) -> tuple[object, ...]:
    """What the numbers of an added point stand for."""
    return [(slot.name, slot.kind) for slot in data.slots], data.targets.names, data.classes


def opened(query: str, first_source: str, attempt: Attempt, instead: Texts | None = None) -> tuple[Lesson, list[str]]:
    """The lesson of an address, and why any of its values were left out.

    `first_source` is the data for an address that names none. The settings in `instead` take the place of its own.
    """
    entries, epoch_text = read_address(query, instead or {})
    source = next((entry.text for entry in entries if entry.key == "data"), first_source)
    entries = [entry for entry in entries if entry.key != "data"]
    refusals = []
    epoch = 0
    if sum(len(f"&{entry.key}={entry.text}") for entry in entries) > limits.ADDRESS:  # trying each would take minutes
        entries = []
        refusals.append(f"The address's settings were left out. It may have {limits.ADDRESS:,} characters.")
    try:
        epoch = checks.whole("The epoch", number("epoch", epoch_text, int), 0, limits.EPOCHS)
    except NetlingError as refusal:
        refusals.append(_left_out("epoch", refusal))

    def extended(record: LessonRecord, more: Sequence[Entry]) -> Lesson:
        for entry in more:
            record = with_entry(record, entry)
        return attempt(Bookmark(record, epoch))

    bare = LessonRecord.starting({"data": source})
    with suppress(NetlingError):
        return extended(bare, entries), refusals
    # A file may be readable only with all of its options.
    reading = [entry for entry in entries if entry.key in READING_OPTIONS]
    try:
        lesson = extended(bare, reading)
        entries = [entry for entry in entries if entry not in reading]
    except MissingFileError:
        raise
    except NetlingError:
        lesson = extended(bare, [])
    for entry in entries:
        try:
            lesson = extended(lesson.record, [entry])
        except NetlingError as refusal:
            refusals.append(_left_out(entry.key, refusal))
    if len(refusals) > MOST_REFUSALS:
        refusals[MOST_REFUSALS - 1 :] = [f"{len(refusals) - MOST_REFUSALS + 1:,} more of its values were left out."]
    return lesson, refusals


def _left_out(key: str, refusal: NetlingError) -> str:
    return f"The address's {key} was left out. {refusal}"
