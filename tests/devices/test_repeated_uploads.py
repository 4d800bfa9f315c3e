"""What the placement view says of the copies that only a GPU needs."""

import numpy as np

import workbench as wb


def test_equal_host_data_and_repeated_reads_are_pointed_out(gpu, tmp_path):
    table, x = np.arange(1000.0), wb.asarray([1.0, 2.0], device=gpu)
    with wb.record(budget=2**20) as recording:
        for step in range(3):
            wb.asarray(table, device=gpu)
            wb.asarray(np.where(table == 517, -step, table), device=gpu)
            x.numpy()
    wb.save(tmp_path / "a.wb", recording)
    for subject in (recording, wb.load(tmp_path / "a.wb")):
        said = [
            line for line in repr(wb.show(subject, "placement")).splitlines() if "times" in line
        ]
        assert [line.partition(". ")[0] for line in said] == [
            f"The same Python or NumPy data is uploaded 3 times to {gpu}",
            f"`x` crosses 3 times from {gpu} to cpu:0, unchanged",
        ]
