"""The error that a user can put right."""

import click


class UserError(click.ClickException):
    """Printed without a traceback. The message names the cause and the fix."""

    exit_code = 2
