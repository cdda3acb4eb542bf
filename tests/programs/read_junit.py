"""Prints what junitparser reads in a file, as JSON."""

import json
import sys

from junitparser import JUnitXml

(suite,) = JUnitXml.fromfile(sys.argv[1])
stated = [suite.tests, suite.failures, suite.errors, suite.skipped]
suite.update_statistics()
assert stated == [suite.tests, suite.failures, suite.errors, suite.skipped]
cases = [
    case._elem.attrib
    | {type(result).__name__: [result.message, result.text] for result in case.result}
    for case in suite
]
json.dump(cases, sys.stdout)
