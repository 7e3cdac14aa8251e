# expect: 1,000,000 dict
# expect: __main__.ROWS[*]
import json

ROWS = json.loads("[" + ",".join(['{"id": 1000, "name": "row"}'] * 1_000_000) + "]")
