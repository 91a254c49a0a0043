"""The shortest programs that score two column files with other libraries."""

_TAGS = """
import sys
def tags(path):
    blocks = open(path).read().strip().split("\\n\\n")
    return [[line.split()[-1] for line in block.splitlines()] for block in blocks]
gold, predicted = map(tags, sys.argv[1:])
"""
SEQEVAL = f"""{_TAGS}
from seqeval.metrics import classification_report
print(classification_report(gold, predicted, digits=4))
"""
NERVALUATE = f"""{_TAGS}
from nervaluate import Evaluator
result = Evaluator(gold, predicted, tags=["LOC", "MISC", "ORG", "PER"], loader="list").evaluate()
print(f"{{100 * result['overall']['strict'].f1:.2f}}")
"""
SEQSCORE = "from seqscore.scripts.seqscore import cli; cli()"
