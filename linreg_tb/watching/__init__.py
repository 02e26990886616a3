"""Follow somebody else's training. Each of these imports only from those below it.

command/     the process that runs a script
watcher      puts the hooks on and takes them off; `api` and `callback` start one
hooks/       see each step
models       the models that the hooks have found; `followed` is one of them
replaying/   makes a landscape of a model's graph
context      the script, the logs' place, and the guard round the kit's own work

`record` needs no hooks, as the loop tells it of each step.
"""
