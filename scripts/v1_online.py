# %% [markdown]
# # Real data, one row at a time
# Life expectancy from GDP per capita, in 142 countries (Gapminder, 2007).
# The code that trains is in `linreg_tb/train/v1_online.py`.

# %% Train, and write the run to logs/
import linreg_tb

run = linreg_tb.run("v1-online")
print(run)

# %% The same again, without scaling
unscaled = linreg_tb.run("v1-online", scale="none")
print(unscaled.headline, *unscaled.findings, sep="\n")

# %% Open TensorBoard
board = linreg_tb.board(runs=[run])

# %% Serve until Ctrl-C. In a notebook, skip this cell, and call board.stop() when you are done.
board.wait()
