"""HTML that is safe by construction: every string is text unless it is `Html`."""

import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from umtune.command import Json


class Html(str):
    """Markup that is escaped already."""


Content = str | Iterable["Content"] | None


def join(content: Content) -> Html:
    if content is None or isinstance(content, Html):
        return content or Html()
    if isinstance(content, str):
        if not content.isprintable():
            content = "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in content)
        return Html(html.escape(content))
    return Html("".join(map(join, content)))


def tag(element: str, *content: Content, **attributes: str) -> Html:
    """`element` may end in classes, as in "div.card.wide". An attribute's _ stands for -."""
    name, *classes = element.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    pairs = "".join(
        f' {key.replace("_", "-")}="{html.escape(value)}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{pairs}>{join(content)}</{name}>")


def commands(lines: list[str]) -> Html:
    """For a shell. Each line gets a prompt that copying leaves out."""
    return tag("pre.shell", (tag("span", f"{line}\n") for line in lines))


def badge(source: str) -> Html:
    """Says "measured" or "predicted"."""
    return tag(f"span.badge.{source}", source)


@dataclass(frozen=True)
class Column:
    title: str
    key: str
    spell: Callable[[Any], str] | None = None  # of a number; text has none
    source: str | None = None
    guess_key: str = ""  # a row in which it is set gets a ~

    def heading(self) -> Html:
        source = tag("small", self.source) if self.source else None
        return tag("th.number" if self.spell else "th", tag("button", self.title, source))

    def cell(self, row: Json) -> Html:
        value = row.get(self.key)
        if self.spell is None:
            return tag("td", value)
        text = "~" * bool(row.get(self.guess_key)) + self.spell(value) if value else "\N{EN DASH}"
        return tag("td.number", text, data_v=f"{value or 0}")


def table(columns: list[Column], rows: list[Json], most_rows: int) -> Html:
    """A click on a heading sorts it. A column with nothing in it is left out."""
    columns = [column for column in columns if any(row.get(column.key) for row in rows)]
    head = tag("thead", tag("tr", (column.heading() for column in columns)))
    body = (tag("tr", (column.cell(row) for column in columns)) for row in rows[:most_rows])
    more = len(rows) - most_rows
    return join(
        [
            tag("div.scroll", tag("table", head, tag("tbody", body)), tabindex="0"),
            tag("p.note", f"{more:,} more are left out; `umtune show --top 0` lists all.")
            if more > 0
            else None,
        ]
    )
