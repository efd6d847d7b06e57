from fewfit import read_table


def test_a_line_whose_first_sixty_cells_are_empty(tmp_path):
    (tmp_path / "table.csv").write_text("," * 70 + "a,b\n" + "," * 70 + "1,2\n")
    assert read_table(tmp_path / "table.csv")[["a", "b"]].to_numpy().tolist() == [[1, 2]]
