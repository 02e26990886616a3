# %% [markdown]
# # A line with one neuron
# Keras learns y = 2x − 1 from six points.
# The code that trains is in `linreg_tb/train/keras_dense.py`.

# %% Train, and write the run to logs/
import linreg_tb

run = linreg_tb.run("keras")
print(run)

# %% The model, and its prediction at x = 10. The line itself gives 19.
print(run.model_summary)
print(run.predict(10))

# %% Open TensorBoard
board = linreg_tb.board(runs=[run])

# %% Serve until Ctrl-C. In a notebook, skip this cell, and call board.stop() when you are done.
board.wait()
