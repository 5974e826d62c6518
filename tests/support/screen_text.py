"""What a Textual app has on its screen, as plain text."""


def screen_text(app) -> str:
    """Every row as the terminal would show it: the top screen, what shows behind it, and toasts."""
    with app._context():
        update = app.screen._compositor.render_full_update()
    return "\n".join("".join(strip.text for strip in row).rstrip() for row in update.strips)
