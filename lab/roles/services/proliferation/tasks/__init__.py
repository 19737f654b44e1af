"""One module for each task, named like it with `_` for `-`.

It defines `examine()`, which writes every measure of the task and raises only if the lab is at fault. It may define
`prepare()`, which runs before the agent starts, and `ROUTES`, which the web service offers during that task alone.
The routes run in another process than the other two, so all that they share goes through `trial` and `records`.
"""
