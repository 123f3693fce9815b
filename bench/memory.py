"""Prints the peak memory that large files take. It needs 7 GB of disk."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import formats
import harness

SUM = """import duckdb, resource
duckdb.sql("select sum(price) from 'orders.csv'").fetchall()
answer(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)"""


def write_json(path: Path, records: int) -> None:
    """In pieces, since a child's peak starts from its parent's size."""
    with path.open("w") as file:
        for n in range(records):
            record = {"id": n, "name": f"customer {n}", "price": n % 5000 / 4, "paid": n % 2 == 0}
            file.write(("," if n else "[") + json.dumps(record))
        file.write("]")


def write_table(path: Path, rows: int) -> None:
    with path.open("w") as file:
        file.write("<html><body><table>")
        for row in range(rows):
            file.write(f"<tr>{''.join(f'<td>{row % 900 + n}</td>' for n in range(8))}</tr>\n")
        file.write("</table></body></html>")


def sum_in_python(binary: Path, folder: Path) -> float:
    """The larger of Sleuth's peak and its Python's."""
    formats.write_csv(folder / "part.csv", 10)
    header, rows = (folder / "part.csv").read_bytes().split(b"\n", 1)
    with (folder / "orders.csv").open("wb") as file:
        file.writelines([header + b"\n", *[rows] * 300])
    model = harness.host(lambda it: it.reply(200, harness.tool_call("run_code", {"code": SUM})))
    variables = {name: os.environ[name] for name in harness.INHERITED if name in os.environ}
    variables |= {"SLEUTH_MODEL": "openai:scripted", "SLEUTH_BASE_URL": f"{model}/v1"}
    variables |= {"SLEUTH_HOME": str(folder / "home"), "SLEUTH_CODE__TIMEOUT_SECONDS": "300"}
    command = [str(binary), "ask", "What is the sum?", "-f", "orders.csv", "--quiet"]
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE) as process:
        _, _, usage = os.wait4(process.pid, 0)
        assert process.stdout
        return max(float(process.stdout.read()), usage.ru_maxrss * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sleuth", type=Path)
    binary = parser.parse_args().sleuth.resolve()
    with tempfile.TemporaryDirectory(prefix="sleuth-bench-") as scratch:
        records, page = Path(scratch, "records.json"), Path(scratch, "table.html")
        write_json(records, 1_370_000)
        write_table(page, 95_000)
        for file, options in [(records, ["--preview"]), (records, []), (page, [])]:
            result = formats.run_once([str(binary), "read", str(file), *options])
            size, name = file.stat().st_size / 1e6, " ".join([file.name, *options])
            print(f"{name}, {size:.0f} MB: {result.megabytes:.0f} MB, {result}", flush=True)
        print(f"3 GB of CSV, summed by DuckDB: {sum_in_python(binary, Path(scratch)):.0f} MB")


if __name__ == "__main__":
    main()
