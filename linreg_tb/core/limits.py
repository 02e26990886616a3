"""The largest input that the kit takes. Anything larger is refused before the work starts."""

MAX_ROWS = 100_000_000
MAX_FEATURES = 1_000  # after one-hot columns and powers
MAX_CELLS = 1_000_000_000  # rows × features: 8 GB as float64
MAX_POLY = 20
MAX_LAYERS = 8  # hidden ones
MAX_UNITS = 512  # in a hidden layer
MAX_PARAMETERS = 100_000  # of a network that the kit trains
MAX_STEPS = 1_000_000_000
MAX_SWEEP_RUNS = 200  # TensorBoard keeps a file open for each run, and macOS allows 256
MAX_GRAPH_NODES = 100_000
MAX_WATCHED_MODELS = 50  # in one script. It is not refused: the later ones are not followed.
