import pytest

from themes.palettes import BUILT_IN, ROLES, load_palettes, read_choice, save_choice


def luminance(color):
    channels = [byte / 255 for byte in bytes.fromhex(color[1:])]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_themes_are_whole_and_their_text_has_a_contrast_of_4_5(name, tmp_path):
    palettes, problems = load_palettes(tmp_path / "absent")
    colors = palettes[name].colors
    assert (set(colors), problems) == (set(ROLES), [])
    for ink in ("text", "muted", "accent", "good", "warning", "critical"):
        for paper in ("background", "surface", "selection"):
            darker, lighter = sorted((luminance(colors[ink]), luminance(colors[paper])))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (ink, paper)


def test_a_users_theme_takes_the_rest_from_its_base(tmp_path):
    (tmp_path / "paper.toml").write_text('base = "light"\n[colors]\naccent = "#123456"')
    palettes, _ = load_palettes(tmp_path)
    assert palettes["paper"].colors == {**palettes["light"].colors, "accent": "#123456"}
    assert not palettes["paper"].dark


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad", b"[colors", "Expected ']'"),
        ("bad", b"\xff\xfe", "utf-8"),
        ("bad", b"colours = 1", "colours is not a key"),
        ("bad", b"colors = 1", "must be a table"),
        ("bad", b'base = "neon"', "base must be one of"),
        ("bad", b'dark = "yes"', "true or false"),
        ("bad", b'[colors]\nacent = "#123456"', "colors.acent is not a colour"),
        ("bad", b'[colors]\naccent = "red; }"', "colors.accent must look like"),
        ("[b] d", b"", "letters, digits"),
    ],
)
def test_a_broken_theme_is_reported_and_the_rest_load(tmp_path, name, content, cause):
    (tmp_path / f"{name}.toml").write_bytes(content)
    (tmp_path / "good.toml").write_text("")
    palettes, [problem] = load_palettes(tmp_path)
    assert list(palettes) == [*BUILT_IN, "good"]
    assert f"{name}.toml" in problem
    assert cause in problem


def test_the_choice_is_kept_where_it_can_be(tmp_path):
    choice = tmp_path / "new" / "theme"
    assert read_choice(choice) is None
    assert save_choice(choice, "light")
    assert read_choice(choice) == "light"
    assert not save_choice(choice / "below a file", "dark")
