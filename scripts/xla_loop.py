# %% [markdown]
# # The whole loop, compiled
# XLA runs every step in one program, with settings that are chosen from the data.
# The code that trains is in `linreg_tb/train/xla_loop.py`.

# %% Train, and write the run to logs/
import linreg_tb

run = linreg_tb.run("xla")
print(run)

# %% What was chosen, and how far the rate could go
print(*run.facts, sep="\n")

# %% Open TensorBoard
board = linreg_tb.board(runs=[run])

# %% Serve until Ctrl-C. In a notebook, skip this cell, and call board.stop() when you are done.
board.wait()
