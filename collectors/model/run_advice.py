"""What to tell someone whose agent's calls are not seen."""

OTHER_WAYS = (
    "A known harness's transcripts are read without it, "
    "and `turnwatch guard --observe` records any program's calls"
)
IN_A_SHELL = "turnwatch run -- {command}"
UNDER_PM2 = "pm2 start turnwatch --name {name} --interpreter none -- run -- {command}"
IN_A_CLUSTER = 'pm2 start {script} --name {name} -i {instances} --node-args="$(turnwatch run --node-args)"'
