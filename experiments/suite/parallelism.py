"""parallelism.py BUILD_FOLDER [JOB...]: how far the suite's jobs could scale, as planned for 384 workers on 24 nodes."""

import json
import os
import pathlib
import sys
import tempfile

import entrants

# Those that read their whole input.
JOBS = ("sha256", "squares", "select", "cart", "sort", "top", "groceries", "group_few", "group_many", "distinct",
        "prefix_sums", "scan", "stations")
PROCESSES = 3


def report_of(job, build, folder):
    env = {**os.environ, "HWLOC_SYNTHETIC": "numa:24 core:16 pu:1", "NUMASTREAM_REPORT": f"{folder}/report.json",
           "SUITE_ELEMENTS": str(2**28)}
    if job == "stations":
        command = [build / "bin/suite_stations", "stations.txt"]
    else:
        command = [build / "bin/suite_numastream", f"--benchmark_filter=^{job}/real_time", "--benchmark_min_time=0"]
    entrants.output_of(*command, cwd=folder, env=env)
    return json.loads(pathlib.Path(folder, "report.json").read_text())


def main(build, jobs):
    if not set(jobs) <= set(JOBS):
        sys.exit(f"the jobs are: {' '.join(JOBS)}")
    print("| Job | Work, ms | Longest chain, ms | Parallelism |\n|---|--:|--:|--:|")
    for job in jobs:
        with tempfile.TemporaryDirectory(prefix="numastream-") as folder:
            if job in entrants.FILE_JOBS:
                entrants.output_of(build / "bin/suite_files", job, cwd=folder,
                                   env={**os.environ, "SUITE_ELEMENTS": str(2**28)})
            reports = [report_of(job, build, folder) for _ in range(PROCESSES)]
        median = sorted(reports, key=lambda report: report["parallelism"])[PROCESSES // 2]
        work, chain = (1000 * median[name] / median["runs"] for name in ("work_seconds", "chain_seconds"))
        print(f"| {job} | {work:,.0f} | {chain:.2f} | {median['parallelism']:,.0f} |", flush=True)


main(pathlib.Path(sys.argv[1]).resolve(), sys.argv[2:] or JOBS)
