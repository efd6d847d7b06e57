import numpy as np
import pytest
from scipy.io import savemat

from fewfit import read_table


def test_a_line_whose_first_sixty_cells_are_empty(tmp_path):
    (tmp_path / "table.csv").write_text("," * 70 + "a,b\n" + "," * 70 + "1,2\n")
    assert read_table(tmp_path / "table.csv")[["a", "b"]].to_numpy().tolist() == [[1, 2]]


def test_an_arff_file_without_attributes(tmp_path):
    (tmp_path / "table.arff").write_text("@relation r\n@data\n2,x\n")
    with pytest.raises(ValueError, match="no attribute"):
        read_table(tmp_path / "table.arff")


def test_a_matlab_file_on_which_scipy_crashes(tmp_path):
    savemat(path := tmp_path / "table.mat", {"y": np.ones(4)})
    # Without the tag that says that the values are doubles.
    path.write_bytes(path.read_bytes().replace(b"\x09\0\0\0\x20\0\0\0", b"\0\0\0\0\x20\0\0\0"))
    with pytest.raises(ValueError, match="not a readable MATLAB file"):
        read_table(path)
