from netling.core.words import aligned, counted


def test_columns_are_flush_left_and_then_flush_right():
    rows = [("name", "kind", "n"), ("a", "number", 1000)]
    assert aligned(rows) == ["name    kind     n", "a     number  1000"]
    assert aligned(rows, left=2) == ["name  kind       n", "a     number  1000"]


def test_regular_plurals():
    plurals = {"row": "rows", "day": "days", "category": "categories", "class": "classes", "batch": "batches"}
    for noun, plural in (plurals | {"epoch": "epochs"}).items():
        assert [counted(count, noun) for count in (0, 1, 1200)] == [f"0 {plural}", f"1 {noun}", f"1,200 {plural}"]
