"""compare.py BUILD_FOLDER [JOB...]: runs each entrant on each job in turn, and prints a table of milliseconds."""

import json
import os
import pathlib
import shutil
import subprocess
import sys

JOBS = "sha256 squares select cart first sort top groceries group_few group_many distinct small".split()
HERE = pathlib.Path(__file__).resolve().parent
CRATES = pathlib.Path("/usr/share/cargo/registry")
build = pathlib.Path(sys.argv[1]).resolve()


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def google_benchmark(program):
    """An entrant maps a job to {variant: (milliseconds, answer)}."""

    def run(job):
        text = output_of(build / "bin" / program, f"--benchmark_filter=^{job}/", "--benchmark_format=json",
                         "--benchmark_repetitions=3", "--benchmark_min_time=0.1")
        rows = json.loads(text)["benchmarks"]
        answers = {row["run_name"]: row["label"] for row in rows if "label" in row}
        return {"/".join(row["run_name"].split("/")[1:-1]): (row["real_time"], answers[row["run_name"]])
                for row in rows if row.get("aggregate_name") == "median"}

    return run


def prints_a_line(*command):
    def run(job):
        rows = [line.split(",") for line in output_of(*command, job).split()]
        return {"": (float(milliseconds), answer) for _, milliseconds, answer in rows}

    return run


def rayon():
    if not (shutil.which("cargo") and any(CRATES.glob("rayon-1*"))):
        return None
    shutil.copytree(HERE / "rayon", build / "rayon", dirs_exist_ok=True)
    (build / "rayon/.cargo").mkdir(exist_ok=True)
    (build / "rayon/.cargo/config.toml").write_text(
        f'[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "{CRATES}"\n')
    output_of("cargo", "build", "--release", "--offline", "--quiet", cwd=build / "rayon",
              env={**os.environ, "RUSTFLAGS": "-C target-cpu=native"})
    return prints_a_line(build / "rayon/target/release/suite_rayon")


def java():
    return shutil.which("java") and prints_a_line("java", "-XX:+UseParallelGC", "-XX:MaxRAMPercentage=50", HERE / "java/Suite.java")


jobs = sys.argv[2:] or JOBS
if not set(jobs) <= set(JOBS):
    sys.exit(f"the jobs are: {' '.join(JOBS)}")
ours = {"numastream -O2": google_benchmark("suite_numastream"), "native": google_benchmark("suite_numastream_native")}
peers = {"oneTBB": google_benchmark("suite_onetbb"), "Rayon": rayon(), "Java": java()}
for name in [name for name, entrant in peers.items() if not entrant]:
    print(f"{name} is not installed, and is skipped")
    del peers[name]

entrants = {**ours, **peers}
print("| Job |", " | ".join(entrants), "| Best peer ÷ ours at -O2 | Variants |\n|---" + "|--:" * (len(entrants) + 1) + "|---|")
for job in jobs:
    results = {name: entrant(job) for name, entrant in entrants.items()}
    answers = {(name, variant): answer for name, variants in results.items()
               for variant, (_, answer) in variants.items() if variant != "bare read"}
    if len(set(answers.values())) != 1:
        sys.exit(f"the answers to {job} disagree: {answers}")
    times = {name: variants[""][0] for name, variants in results.items() if variants}
    ratio = min(times[name] for name in peers if name in times) / times["numastream -O2"]
    variants = [f"{variant} {time:.1f}" for name in ("numastream -O2", "oneTBB")
                for variant, (time, _) in results[name].items() if variant]
    print(f"| {job} |", " | ".join(f"{times[name]:.1f}" if name in times else "" for name in entrants), f"| {ratio:.2f} |", ", ".join(variants), "|", flush=True)
