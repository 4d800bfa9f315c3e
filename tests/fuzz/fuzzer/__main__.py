"""`python -m fuzzer`. See docs/internals/development.md."""

import argparse
import contextlib
import os
import sys
import tempfile
import warnings

# The share of the trials that each parser gets, beside the calls.
SHARES = {"calls": 1, "einsum": 0.05, "devices": 0.05, "files": 0.005, "requests": 0.02}


def main():
    parser = argparse.ArgumentParser(prog="fuzzer")
    parser.add_argument("campaigns", nargs="*", default=SHARES, help=", ".join(SHARES))
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trial", type=int, help="run only the one with this number")
    options = parser.parse_args()

    # Forking needs a process with no threads, and a GPU would compile a kernel for each trial.
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(OPENBLAS_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="", OCL_ICD_VENDORS=folder)
        from fuzzer import calls, files, requests, runner, texts

        warnings.simplefilter("ignore")
        trials = {"calls": calls.trial, "files": files.trial, "requests": requests.trial}
        trials |= {"einsum": texts.einsum_trial, "devices": texts.device_trial}
        names = {"opened": files.opened, "answered": requests.answered}
        names |= {"einsum_agrees": texts.einsum_agrees, "named": texts.named}
        places = set()
        with contextlib.chdir(folder):
            for campaign in options.campaigns:
                numbers = range(round(options.calls * SHARES[campaign]))
                if options.trial is not None:
                    numbers = range(options.trial, options.trial + 1)
                count = 0
                for failure in runner.failures(trials[campaign], options.seed, numbers, names):
                    count += 1
                    if (place := (failure.place, failure.what[:20])) not in places:
                        places.add(place)
                        print(f"{failure.what} ({failure.place})\n    {failure.source}")
                        print(
                            f"    {campaign} --seed {options.seed} --trial {failure.trial}",
                            flush=True,
                        )
                print(f"{campaign}: {len(numbers):,} trials, {count:,} failures", flush=True)
    return bool(places)


sys.exit(main())
