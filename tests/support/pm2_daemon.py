"""A PM2 daemon of a test's own."""

import json
import os
import subprocess


class Pm2Daemon:
    def __init__(self, home):
        self.home = home
        home.mkdir(exist_ok=True)
        # Without this file, PM2's first command in a new home checks online for a newer version.
        (home / "touch").write_text("1")
        self._env = {**os.environ, "PM2_DISABLE_VERSION_CHECK": "true", "PM2_DISCRETE_MODE": "true"}

    def run(self, *args, cwd=None, env=None):
        command = ["pm2", *map(str, args)]
        env = self._env | (env or {})
        return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=True).stdout

    def process(self, name):
        listed = json.loads(self.run("jlist").splitlines()[-1])
        return next(app for app in listed if app["name"] == name)

    def status(self, name):
        return self.process(name)["pm2_env"]["status"]

    def kill(self):
        if (self.home / "pm2.pid").exists():
            self.run("kill")
