# %% [markdown]
# # The Core API
# A `tf.Module` and a gradient tape learn y = 1.5 + 2·x1 + 5·x2, in batches of 32.
# The code that trains is in `linreg_tb/train/core_module.py`.

# %% Train, and write the run to logs/
import linreg_tb

run = linreg_tb.run("module")
print(run)

# %% Train against test, and why b lags behind
print(*run.facts, *run.findings, sep="\n")

# %% Open TensorBoard
board = linreg_tb.board(runs=[run])

# %% Serve until Ctrl-C. In a notebook, skip this cell, and call board.stop() when you are done.
board.wait()
