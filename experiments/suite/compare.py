"""compare.py BUILD_FOLDER [JOB...]: runs each entrant on each job in turn, and prints two tables."""

import contextlib
import os
import pathlib
import sys
import tempfile

import entrants

# For each job: the MiB of its result or sorted data, and the most that ten times the input may cost.
JOBS = {"sha256": (0, 12), "squares": (0, 12), "select": (256, 12), "cart": (0, 12), "first": (0, 12),
        "sort": (128, 15), "top": (0, 15), "groceries": (96, 15), "group_few": (0, 12), "group_many": (63, 12),
        "distinct": (31, 12), "small": (0, 12), "scan": (0, 12), "stations": (0, 12)}
REFERENCES = ("bare read", "plain loop")
MIB_PER_WORKER = 4
OURS = "numastream"


@contextlib.contextmanager
def input_of(job, build, divisor):
    """Where and how an entrant must run to find the job's input, at a fraction of its size."""
    with tempfile.TemporaryDirectory(prefix="numastream-") as folder:
        place = {"cwd": folder, "env": {**os.environ, "SUITE_DIVISOR": str(divisor)}}
        if job in entrants.FILE_JOBS:
            entrants.output_of(build / "bin/suite_files", job, **place)
        yield place


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*names):
    print_row(*names)
    print_row("---", *["--:"] * (len(names) - 1))


def check_answers(job, results):
    answers = {(name, variant): result.answer for name, variants in results.items()
               for variant, result in variants.items() if variant != "bare read"}
    if len(set(answers.values())) != 1:
        sys.exit(f"the answers to {job} disagree: {answers}")


def speed_cells(results, peers):
    times = {name: variants[""].milliseconds for name, variants in results.items() if variants}
    best = min((times[name] for name in peers if name in times), default=None)
    beside = [f"{variant} {result.milliseconds:.1f}" for variant, result in results["oneTBB"].items()
              if variant in REFERENCES]
    beside += [f"to_vector {result.milliseconds:.1f}" for variant, result in results[OURS].items() if variant]
    return [*(f"{times[name]:.1f}" if name in times else "" for name in results),
            f"{best / times[OURS]:.2f}" if best else "", ", ".join(beside)]


def rule_cells(job, results, tenth):
    def held_to(limit, value, digits):
        return f"{value:.{digits}f}" + (f" (over {limit:g})" if value > limit else "")

    kept, growth = JOBS[job]
    ours = results[OURS][""]
    memory = held_to(2 * kept + MIB_PER_WORKER * len(os.sched_getaffinity(0)), ours.mebibytes, 1)
    return [held_to(1.3, ours.milliseconds / results["native"][""].milliseconds, 2),
            held_to(growth, ours.milliseconds / tenth.milliseconds, 1),
            f"{ours.mebibytes:.1f}, the whole process" if job == "stations" else memory]


def main(build, jobs):
    if not set(jobs) <= set(JOBS):
        sys.exit(f"the jobs are: {' '.join(JOBS)}")
    peers = {"oneTBB": entrants.onetbb(build), "Rayon": entrants.rayon(build), "Java": entrants.java(),
             "DuckDB": entrants.duckdb()}
    for name in [name for name, entrant in peers.items() if not entrant]:
        print(f"{name} is not installed, and is skipped")
        del peers[name]
    everyone = {OURS: entrants.numastream(build, ""), "native": entrants.numastream(build, "_native"), **peers}

    print_head("Job", *everyone, "Best peer ÷ ours", "Beside them")
    rules = []
    for job in jobs:
        with input_of(job, build, 1) as place:
            results = {name: entrant(job, **place) for name, entrant in everyone.items()}
        check_answers(job, results)
        print_row(job, *speed_cells(results, peers))
        with input_of(job, build, 10) as place:
            rules.append([job, *rule_cells(job, results, everyone[OURS](job, **place)[""])])

    print()
    print_head("Job", "-O2 ÷ native", "Time ÷ that of a tenth", "Peak MiB beyond the input")
    for row in rules:
        print_row(*row)


main(pathlib.Path(sys.argv[1]).resolve(), sys.argv[2:] or list(JOBS))
