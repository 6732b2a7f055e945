"""Hidden sheets and merged cells."""

import io
import zipfile

KIND = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def sheet(rows, merges=()):
    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if value else "<c/>"

    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    merged = "".join(f'<mergeCell ref="{area}"/>' for area in merges)
    return f"<worksheet><sheetData>{data}</sheetData><mergeCells>{merged}</mergeCells></worksheet>"


def workbook(states=None, **sheets):
    names, links = "", ""
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for name, content in sheets.items():
            names += f'<sheet name="{name}" state="{(states or {}).get(name, "visible")}" r:id="{name}"/>'
            links += f'<Relationship Id="{name}" Type="{KIND}/worksheet" Target="worksheets/{name}.xml"/>'
            archive.writestr(f"xl/worksheets/{name}.xml", content)
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="r"><sheets>{names}</sheets></workbook>')
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        link = f'<Relationship Id="w" Type="{KIND}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
    return saved.getvalue()


def cases(reading):
    return [(trial.type, trial.id, trial.outcome) for trial in reading.trials]


def test_a_hidden_sheet_is_read_only_if_it_is_named(load, refusal):
    old = sheet([["id", "type", "passed"], ["a", "x", "yes"], ["b", "x", "yes"]])
    new = sheet([["id", "passed"], ["a", "no"]])
    for state in ("hidden", "veryHidden"):
        content = workbook({"Old": state}, Old=old, New=new)
        assert cases(load(content)) == [("", "a", "0")]
        assert cases(load(content, map={"rows": "Old"})) == [("x", "a", "1"), ("x", "b", "1")]
    assert "--map rows=SHEET" in refusal(workbook({"Old": "hidden"}, Old=old, New=sheet([])))


def test_a_merged_cell_gives_its_value_to_each_of_its_rows(load):
    rows = [["type", "id", "passed"], ["refund", "a", "yes"], ["", "b", "no"], ["", "c", ""], ["", "d", "yes"]]
    reading = load(workbook(Results=sheet(rows, ["A2:A4", "C3:C4"])))
    assert cases(reading) == [("refund", "a", "1"), ("refund", "b", "0"), ("refund", "c", "0"), ("", "d", "1")]


def test_a_merged_title_is_no_header(load):
    rows = [["Results", "", ""], ["", "", ""], ["id", "type", "passed"], ["a", "x", "yes"], ["b", "", "no"]]
    assert cases(load(workbook(Results=sheet(rows, ["A1:C2", "B4:B5"])))) == [("x", "a", "1"), ("x", "b", "0")]


def test_a_header_or_case_that_is_two_rows_high_is_still_one(load):
    rows = [["id", "passed"], ["", ""], ["a", "yes"], ["", ""], ["b", "no"]]
    reading = load(workbook(Results=sheet(rows, ["A1:A2", "B1:B2", "A3:A4", "B3:B4"])))
    assert cases(reading) == [("", "a", "1"), ("", "b", "0")]


def test_a_merge_may_reach_beyond_the_cells(load):
    rows = [["type", "id", "passed"], ["x", "a", "yes"], ["", "b", "no"]]
    reading = load(workbook(Results=sheet(rows, ["A2:A1048576", "H2:H3", "B90:B95"])))
    assert cases(reading) == [("x", "a", "1"), ("x", "b", "0")]
