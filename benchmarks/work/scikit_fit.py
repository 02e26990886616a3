import json
import sys

import pandas as pd
from sklearn.linear_model import LinearRegression

table = pd.read_csv(sys.argv[1])
y = table.pop("y")
model = LinearRegression().fit(table, y)
print(json.dumps({"parameters": [*model.coef_, model.intercept_]}))
