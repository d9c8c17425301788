"""The app's colours. Widgets name only the sixteen terminal colours, and each theme says what those look like."""

from dataclasses import replace

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme


def _theme(name: str, background: str, foreground: str, raised: str, line: str, colours: str) -> Theme:
    red, green, yellow, blue, magenta, cyan = colours.split()
    return Theme(
        name,
        dark=name == "dark",
        background=background,
        surface=background,
        foreground=foreground,
        panel=raised,
        primary=blue,
        secondary=cyan,
        accent=magenta,
        success=green,
        warning=yellow,
        error=red,
        variables={
            "border": blue,
            "border-blurred": line,
            "scrollbar": line,
            "scrollbar-background": background,
            "block-cursor-background": f"{blue} 25%",
            "block-cursor-foreground": foreground,
            "input-selection-background": f"{blue} 30%",
        },
    )


_ANSI = BUILTIN_THEMES["ansi-dark"]
# Over SSH there are mostly 256 colours, among which a grey with more blue in it than these would come out navy.
THEMES = (
    _theme("dark", "#17191e", "#d6d9df", "#24272e", "#414652", "#f2777f #8fd18a #e8c170 #74aef6 #c79bf2 #63cdd1"),
    _theme("light", "#fcfcfa", "#292c33", "#ecedf0", "#babec6", "#c2282d #22762d #8f6200 #1f5fc4 #8438b8 #0b7380"),
    # The terminal's own background may be dark or light, so nothing here is black or white.
    replace(
        _ANSI,
        name="terminal",
        accent="ansi_magenta",
        variables=_ANSI.variables
        | {
            "border": "ansi_blue",
            "border-blurred": "ansi_bright_black",
            "scrollbar": "ansi_bright_black",
            "scrollbar-background": "ansi_default",
            "input-cursor-background": "ansi_default",
            "input-cursor-foreground": "ansi_default",
            "input-cursor-text-style": "reverse",
        },
    ),
)


def palette(theme: Theme) -> TerminalTheme:
    """The sixteen colours as a theme has them."""
    full = theme.to_color_system().generate()
    names = ("background", "error", "success", "warning", "primary", "accent", "secondary", "foreground")
    normal = [Color.parse(full[name]) for name in names]
    bright = [normal[0].blend(normal[-1], 0.5), *normal[1:]]
    return TerminalTheme(normal[0].rgb, normal[-1].rgb, [c.rgb for c in normal], [c.rgb for c in bright])
