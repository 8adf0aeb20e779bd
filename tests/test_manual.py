"""The manual shows what its commands print. `make outputs` mends a stale page."""

import pytest

from tools import outputs

PAGE = """# A page

<!-- make outputs: save hello.txt -->
```toml
one
two
three
```

<!-- make outputs: lines 2 -->
```sh
cat hello.txt
```

```text
out of date
```

The end.
"""


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "WORK", tmp_path / "work")
    (path := tmp_path / "page.md").write_text(PAGE)
    return path


def test_no_page_s_outputs_are_stale():
    assert [page.name for page in outputs.pages() if outputs.is_stale(page.read_text())] == []


def test_a_page_gets_what_its_commands_print(page):
    outputs.refresh(page)
    first = page.read_text()
    assert first.startswith(PAGE.replace("out of date", "...\ntwo\n..."))
    outputs.refresh(page)
    assert page.read_text() == first


def test_a_command_that_fails_leaves_the_page_as_it_was(page):
    page.write_text(broken := PAGE.replace("cat hello.txt", "cat absent.txt\ntrue"))
    with pytest.raises(SystemExit, match="absent"):
        outputs.refresh(page)
    assert page.read_text() == broken


def test_a_page_goes_stale_with_its_command_its_output_or_the_wording(page, monkeypatch):
    monkeypatch.setattr(outputs, "phrases", lambda: {"two", "a message that the page does not show"})
    outputs.refresh(page)
    text = page.read_text()
    assert not outputs.is_stale(text.replace("The end.", "Other prose."))
    assert outputs.is_stale(text.replace("cat ", "tac "))
    assert outputs.is_stale(text.replace("...\ntwo", "...\ntwo 2"))
    monkeypatch.setattr(outputs, "phrases", lambda: {"two"})
    assert not outputs.is_stale(text)
    monkeypatch.setattr(outputs, "phrases", lambda: {"second"})
    assert outputs.is_stale(text)
