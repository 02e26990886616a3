# %% [markdown]
# # Graphs and sessions
# A TensorFlow 1 graph learns y = 1.3x − 0.7 from 1,000 noisy rows, with a summed loss.
# The code that trains is in `linreg_tb/train/v1_batch.py`.

# %% Train, and write the run to logs/
import linreg_tb

run = linreg_tb.run("v1-batch")
print(run)

# %% Noise keeps even least squares from the truth
print("least squares:", run.exact)
print("truth:", run.truth)

# %% Open TensorBoard
board = linreg_tb.board(runs=[run])

# %% Serve until Ctrl-C. In a notebook, skip this cell, and call board.stop() when you are done.
board.wait()
