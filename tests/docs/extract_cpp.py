"""usage: extract_cpp.py OUTPUT PAGE...

Turns the C++ blocks of each page, in order, into the body of one test.
"""

import json
import re
import sys
from pathlib import Path

HEAD = """#undef NDEBUG
#include <specfold/specfold.hpp>

#include <gtest/gtest.h>

#include <cassert>
#include <iostream>

using namespace specfold;
"""


def test_of(page):
    text = page.read_text()
    body = ""
    for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, block.start(1)) + 1
        body += f"#line {line} {json.dumps(str(page))}\n{block[1]}"
    return f"TEST(Docs, {page.stem}) {{\n{body}}}\n"


output, *pages = map(Path, sys.argv[1:])
output.write_text("\n".join([HEAD, *map(test_of, pages)]))
