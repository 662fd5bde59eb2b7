"""The programs that run the suite's jobs. An entrant maps a job and an input to {variant: Result}, or to {}."""

import dataclasses
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import time
import zlib

HERE = pathlib.Path(__file__).resolve().parent
CRATES = pathlib.Path("/usr/share/cargo/registry")
FILE_JOBS = ("scan", "stations")
STATIONS_QUERY = """
    SELECT printf('%s;%.1f;%.2f;%.1f', name, min(degrees), avg(degrees), max(degrees))
    FROM read_csv('stations.txt', delim = ';', header = false, quote = '', auto_detect = false,
                  columns = {'name': 'VARCHAR', 'degrees': 'DOUBLE'})
    GROUP BY name ORDER BY name"""


@dataclasses.dataclass
class Result:
    milliseconds: float
    answer: str
    mebibytes: float | None = None


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def google_benchmark(program, job, **place):
    text = output_of(program, f"--benchmark_filter=^{job}/", "--benchmark_format=json", "--benchmark_repetitions=3",
                     "--benchmark_min_time=0.1", **place)
    rows = json.loads(text)["benchmarks"]
    answers = {row["run_name"]: row["label"] for row in rows if "label" in row}
    return {"/".join(row["run_name"].split("/")[1:-1]): Result(row["real_time"], answers[row["run_name"]], row["MiB"])
            for row in rows if row.get("aggregate_name") == "median"}


def whole_process(*command, **place):
    """Times a program from its start to its end. Its output is the answer, and all its memory counts."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, **place) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        times.append((time.perf_counter() - start) * 1000)
        if status != 0:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return {"": Result(statistics.median(times), str(zlib.crc32(output)), usage.ru_maxrss / 1024)}


def prints_a_line(*command):
    _, milliseconds, answer = output_of(*command).strip().split(",")
    return {"": Result(float(milliseconds), answer)}


def numastream(build, suffix):
    def run(job, **place):
        if job == "stations":
            return whole_process(build / f"bin/suite_stations{suffix}", "stations.txt", **place)
        return google_benchmark(build / f"bin/suite_numastream{suffix}", job, **place)

    return run


def onetbb(build):
    return lambda job, **place: {} if job == "stations" else google_benchmark(build / "bin/suite_onetbb", job, **place)


def rayon(build):
    if not (shutil.which("cargo") and any(CRATES.glob("rayon-1*"))):
        return None
    folder = shutil.copytree(HERE / "rayon", build / "rayon", dirs_exist_ok=True)
    (folder / ".cargo").mkdir(exist_ok=True)
    (folder / ".cargo/config.toml").write_text(
        f'[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "{CRATES}"\n')
    crates = {"jobs": "-C target-cpu=native", "sha256": ""}
    if not any(CRATES.glob("sha2-0.10*")):
        print("Rust's sha2 is not installed, and Rayon's sha256 is skipped")
        del crates["sha256"]
    for crate, flags in crates.items():
        output_of("cargo", "build", "--release", "--offline", "--quiet", cwd=folder / crate,
                  env={**os.environ, "RUSTFLAGS": flags})

    def run(job, **_):
        crate = "sha256" if job == "sha256" else "jobs"
        if job in FILE_JOBS or crate not in crates:
            return {}
        return prints_a_line(folder / crate / "target/release/suite_rayon", job)

    return run


def java():
    command = ("java", "-XX:+UseParallelGC", "-XX:MaxRAMPercentage=50", HERE / "java/Suite.java")
    return shutil.which("java") and (lambda job, **_: {} if job in FILE_JOBS else prints_a_line(*command, job))


def duckdb():
    command = ("duckdb", "-init", os.devnull, "-batch", "-list", "-noheader", "-c", STATIONS_QUERY)
    return shutil.which("duckdb") and (lambda job, **place: whole_process(*command, **place) if job == "stations" else {})
