"""Counts the TPC-DS queries to which Gamay gives DuckDB's answer."""

import argparse
import re
import sys

from bench import tpc


def main() -> int:
    parser = argparse.ArgumentParser(prog="make tpcds ARGS=", description=__doc__)
    tpc.add_arguments(parser, scale=1)
    parser.add_argument("--explain", action="store_true", help="print each EXPLAIN ANALYZE too")
    arguments = parser.parse_args()
    texts = tpc.query_texts("tpcds", arguments.queries)
    parquet = tpc.from_kit(f"tpcds-{arguments.scale:g}", "tpcds", str(arguments.scale))
    agreeing = empty = 0
    with tpc.loaded(parquet, arguments) as engines:
        for number, text in texts.items():
            if arguments.explain:
                lines = engines.gamay.rows(f"EXPLAIN ANALYZE {text}")
                print(f"\nQ{number}: {text}", *(line for (line,) in lines), sep="\n")
            theirs = re.sub(r"\) AT,", ') "at",', text)  # An alias that DuckDB has since reserved.
            response, fault = engines.check(tpc.Query(f"Q{number}", text, theirs))
            rows = 0 if fault else len(response["resultTable"]["rows"])
            outcome = f"FAILED: {fault:.500}" if fault else f"{rows} rows"
            print(f"Q{number:<3}{response['timeUsedMs']:8} ms  {outcome}", flush=True)
            agreeing += not fault
            empty += not fault and rows == 0
    print(f"{agreeing} of {len(texts)} queries agree with DuckDB; {empty} of those have no rows")
    return 0 if agreeing == len(texts) else 1


if __name__ == "__main__":
    sys.exit(main())
