"""A worker's first lines, run as a script: `python boot.py CASES_FOLDER NAME OPTIONS_JSON SHARED_FILE`.

Any Python must be able to read this file, so that one that is too old can say so.
"""

import json
import os
import runpy
import struct
import sys

OLDEST = (3, 10)

if sys.version_info[:2] < OLDEST:
    versions = (".".join(map(str, numbers[:2])) for numbers in (sys.version_info, OLDEST))
    message = "python= names Python {}, and a worker needs {} or later".format(*versions)
    text = json.dumps({"type": "unavailable", "message": message, "bad_usage": True}).encode()
    os.write(1, struct.pack("<I", len(text)) + text)
else:
    runpy.run_path(os.path.join(os.path.dirname(__file__), "start.py"), run_name="__main__")
