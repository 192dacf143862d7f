from netling.core.words import aligned


def test_columns_are_flush_left_and_then_flush_right():
    rows = [("name", "kind", "n"), ("a", "number", 1000)]
    assert aligned(rows) == ["name    kind     n", "a     number  1000"]
    assert aligned(rows, left=2) == ["name  kind       n", "a     number  1000"]
