"""Made-up tables, wrapped as loggers, surveys, statistics offices and spreadsheets wrap them."""

import csv
import io
import random

import pytest
import xlsxwriter

from netling.errors import NetlingError


def lines(pattern, count):
    """Rows with a running number n, a date d, two measurements a and b, and two categories c and k."""
    return "".join(
        pattern.format(
            n=n,
            d=f"2021-{n // 28 % 12 + 1:02}-{n % 28 + 1:02}",
            a=f"{n * 37 % 101 / 4 + 0.25:.2f}",
            b=f"{n * 53 % 89 / 2 + 0.5:.1f}",
            c=("yes", "no")[n % 2],
            k=("oak", "elm", "ash")[n % 3],
        )
        + "\n"
        for n in range(count)
    )


# What stands above, a row of data, what stands below, and the names.
EXPORTS = {
    "campbell": (
        '"TOA5","Roof","CR6","77","Std.9","CPU:roof.CR6","412","Daily"\n"TIMESTAMP","RECORD","Batt_Min","RH"\n'
        '"TS","RN","Volts","%"\n"","","Min","Smp"\n',
        '"{d} 00:00:00",{n},{a},{b}',
        "",
        "TIMESTAMP|RECORD|Batt_Min|RH",
    ),
    "campbell, as wide as its first line": (
        "TOA5,Roof,CR6,77,Std.9,CPU:roof.CR6,412,Daily\nTIMESTAMP,RECORD,A,B,C,D,E,F\nTS,RN,V,V,V,V,V,V\n"
        ",,Min,Min,Min,Min,Min,Min\n",
        "{d},{n},{a},{b},{a},{b},{a},{b}",
        "",
        "TIMESTAMP|RECORD|A|B|C|D|E|F",
    ),
    "qualtrics": (
        "StartDate,Progress,Finished,Q1,Q2\nStart Date,Progress,Finished,Which tree is it?,Would you plant it?\n"
        + ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(5))
        + "\n",
        "{d},100,True,{k},{c}",
        "",
        "StartDate|Progress|Finished|Q1|Q2",
    ),
    "survey with answers as a second row": (
        "Respondent,Start,Which tree?,Again?\n,,Response,Response\n",
        "1{n}7,{d},{k},{c}",
        "",
        "Respondent|Start|Which tree?|Again?",
    ),
    "survey of text only": ("Q1,Q2\nWhich tree is it?,Would you plant it?\n", "{k},{c}", "", "Q1|Q2"),
    "text only, with a title and a note": (
        "Trees, 2024\n\ntree,cut,wet\n",
        "{k},{c},{c}",
        "\nSource: us\n",
        "tree|cut|wet",
    ),
    "text only, in groups": ("Inputs,,Output\ntree,cut,wet\n", "{k},{c},{c}", "Source: us,,\n", "tree|cut|wet"),
    "destatis": (
        "Tabelle: 1-01\nSchafe: Land, Stichtag;\nZählung;\n;Bestand\n;Anzahl\n",
        "{d};4{n}",
        '__________\n"Bis 1990: alt\n\nAb 1991: neu."\n© Amt, 2021\nStand: 01.03.2021 / 09:00:00\n',
        "column_1|Bestand",
    ),
    "destatis, in groups": (
        "Tabelle: 1-02\nErnte;;;;\n;Weizen;;Roggen;\n;Fläche;Menge;Fläche;Menge\n;ha;1000 t;ha;1000 t\n",
        "{d};{a};{b};{b};{a}",
        "__________\n© Amt, 2021\n",
        "column_1|Weizen Fläche|Weizen Menge|Roggen Fläche|Roggen Menge",
    ),
    "ons series": (
        '"Title","Output"\n"CDID","ABCD"\n"PreUnit","£"\n"Unit","m"\n"Release date","10-05-2024"\n"Important notes",\n',
        '"1{n:03}","{a}"',
        "",
        "Title|Output",
    ),
    "ons sheet": (
        "Table 1: Trees by area,,,\nThis sheet has one table.,,,\n,,,\nCode,Tree,Height,Girth\n",
        "E0{n},{k},{a},{b}",
        ",,,\nNotes:,,,\n1,Figures are rounded to the nearest ten,,\nSource: the office,,,\n",
        "Code|Tree|Height|Girth",
    ),
    "a note below two-word labels": ("use,a,b\n", "Young {k},{a},{b}", "Source: the office,,\n", "use|a|b"),
    "eurostat": (
        "freq,unit,geo\\TIME\t2019 \t2020 \t2021 \n",
        "A,PC,X{n}\t{a} \t{b} \t{a} ",
        "",
        "freq,unit,geo\\TIME|2019|2020|2021",
    ),
    "months as names": ("geo,2020-01,2020-02\n", "X{n},{a},{b}", "", "geo|2020-01|2020-02"),
    "world bank": (
        '"Data Source","Indicators",\n\n"Last Updated Date","2024-06-28",\n\n"Country","Code","1960","1961","1962",\n',
        '"Land {k}{n}","L{n}","","{a}","{b}",',
        "",
        "Country|Code|1960|1961|1962",
    ),
    "databank": (
        "Country,Series,2019 [YR2019],2020 [YR2020]\n",
        "L{n},Forest area,{a},{b}",
        ",,,\n,,,\nData from database: Indicators,,,\nLast Updated: 06/28/2024,,,\n",
        "Country|Series|2019 [YR2019]|2020 [YR2020]",
    ),
    "noaa, names in a comment": (
        "# Use of these data\n# is free, with credit.\n#\n" * 90 + "# year mean unc\n",
        "  1{n:03}  {a}  {b}",
        "",
        "year|mean|unc",
    ),
    "noaa buoy": ("#YY  WDIR WSPD\n#yr  degT m/s\n", "2021 {a} {b}", "", "#YY|WDIR|WSPD"),
    "noaa series": (
        "Land, January\nUnits: Degrees\nMissing: -99\nDate,Value,Anomaly\n",
        "19{n:04},{a},{b}",
        "",
        "Date|Value|Anomaly",
    ),
    "usgs": (
        "# Retrieved today\n#\nagency\tsite\tday\tflow\n5s\t15s\t20d\t14n\n",
        "GS\t164\t{d}\t{a}",
        "",
        "agency|site|day|flow",
    ),
    "met office": (
        "Some Hill\nLocation: 4509E 2072N, Lat 51.7 Lon -1.2, 63 metres amsl\nEstimates are marked so.\n"
        "   yyyy  mm   tmax   rain\n              degC     mm\n",
        "   1990   {n}   {a}   {b}",
        "Site closed\n",
        "yyyy|mm|tmax|rain",
    ),
    "hobo": (
        '"Plot Title: 1043"\n"#","Date Time, GMT+01:00","Temp, °C (S/N: 1043)","Coupler Attached","End Of File"\n',
        "{n},{d} 10:00:00,{a},,",
        "",
        "#|Date Time, GMT+01:00|Temp, °C (S/N: 1043)|Coupler Attached|End Of File",
    ),
    "labview": (
        "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2021/03/04\n***End_of_Header***\t\n\t\n"
        "Channels\t2\t\t\nSamples\t9\t9\t\nDate\t2021/03/04\t2021/03/04\t\nY_Unit_Label\tVolts\tVolts\t\n"
        "X0\t0.0E+0\t0.0E+0\t\nDelta_X\t1.0\t1.0\t\n***End_of_Header***\t\t\t\nX_Value\tLeft\tRight\tComment\n",
        "{n}.0\t{a}\t{b}",
        "",
        "X_Value|Left|Right|Comment",
    ),
    "oscilloscope": ("Model,DS10\nLength,1000\nInterval,1e-6\nScale,2\nTIME,CH1\n", "{a},{b}", "", "TIME|CH1"),
    "details in pairs": ("Logger,TR7\nSite,Roof\nOwner,Kim\nTime,Temp\n", "{d},{b}", "", "Time|Temp"),
    "unnamed first columns": (
        "Tabelle: 1\nTitel;;\n;;Bestand\n;;Anzahl\n",
        "19{n:03};{k};{n}",
        "",
        "column_1|column_2|Bestand",
    ),
    "three rows of names": (
        ",A,,,,B,\n,p,,q,,p,\nt,x,y,x,y,x,y\n",
        "{n},{a},{b},{a},{b},{a},{b}",
        "",
        "t|A p x|A p y|q x|q y|B p x|B p y",
    ),
    "spaces between words": ("name height tree\n", "P{n} {a} {k}", "", "name|height|tree"),
    "a small table above": ("lat,lon,zone\n52.5,13.4,GMT\n\ntime,temp,wind\n", "{d},{a},{b}", "", "time|temp|wind"),
    "a wider table above": ("lat,lon,height,zone\n52.5,13.4,38,GMT\ntime,temp\n", "{d},{a}", "", "time|temp"),
    "a small table below": ("day,a,b\n", "{d},{a},{b}", "\nwhat,low,high\nrange,0,50\n", "day|a|b"),
    "a narrower table below": ("day,a,b\n", "{d},{a},{b}", "\nsensor,serial\n1,4711\n2,4712\n", "day|a|b"),
    "statistics below": ("n,a,b\n", "{n},{a},{b}", "Mean,3.1,4.2\nSD,1.0,2.0\n", "n|a|b"),
    "years at odd steps": ("land,1990,2000,2005,2020\n", "L{n},{a},{b},{n},{a}", "", "land|1990|2000|2005|2020"),
    "spaces and a tab": ("n a\tb\n", "{n} {a}\t{b}", "", "n|a|b"),
    "spaces and decimal commas": ("Run 4\nx y z\n", "{n} 7 {n},5", "", "x|y|z"),
    "many comments": ("# gain; 2, high\n" * 360 + "n a b\n", "{n} {a} {b}", "", "n|a|b"),
    "many settings": ("Gain\tvery high\n" * 60 + "\nn,a,b\n", "{n},{a},{b}", "", "n|a|b"),
    "commas in every line": ("Probe 4, Halle\nOrt;Druck, bar\n", "Ulm;{n},5", "", "Ort|Druck, bar"),
    "wavelengths": ("tree,400,450,520,700\n", "T{n},{a},{b},{b},{a}", "", "tree|400|450|520|700"),
    "the latest year first": ("land,2023,2022,2021\n", "L{n},{a},{b},{n}", "", "land|2023|2022|2021"),
    "a filtered pivot": ("shop,a,b\n", "S{n},{a},{b}", "Grand Total,99999,88888\n", "shop|a|b"),
    "marks of a class": ("pupil,n,a\n", "P{n},7,{a}", "Average,7,12\nMedian,7,11\n", "pupil|n|a"),
    "semicolons in reviews": ("review,cut\n", "Good; {k}; tree {n},{c}", "", "review|cut"),
    "commas in messages": (
        "cut\tmessage, as sent, whole\n",
        "{c}\tHi, see the {k}, bye",
        "",
        "cut|message, as sent, whole",
    ),
    "legend": (
        "temp,wind\n",
        "{a},{b}",
        "\ntemp: air (C)\nwind: from (0 = north, 90 = east)\n\nInstitute, 2024\n",
        "temp|wind",
    ),
    "gradebook": (
        "Student,ID,Section,Quiz,Essay\n    Points Possible,,,30,50\n",
        '"Doe, P{n}",1{n},{k},{a},{b}',
        "",
        "Student|ID|Section|Quiz|Essay",
    ),
    "numbered columns": ("tree,a,b\n1,2,3\n", "{k},{a},{b}", "", "tree|a|b"),
    "numbered in brackets": ("n,a,b\n(1),(2),(3)\n", "{n},{a},{b}", "", "n|a|b"),
    "types and roles": ("a,b,tree\ncontinuous,continuous,discrete\n,,class\n", "{a},{b},{k}", "", "a|b|tree"),
    "psql": (" n | tree | a\n---+------+---\n", " {n} | {k} | {a}", "(30 rows)\n\n", "n|tree|a"),
    "mysql": (
        "mysql> select * from trees;\n+---+------+\n| n | tree |\n+---+------+\n",
        "| {n} | {k} |",
        "+---+------+\n30 rows in set (0.00 sec)\n",
        "n|tree",
    ),
    "sqlite": ("n   tree  a\n--  ----  -----\n", "{n}   {k}   {a}", "", "n|tree|a"),
    "sqlcmd": ("n,tree,a\n--,----,-\n", "{n},{k},{a}", "\n(30 rows affected)\n\x1a", "n|tree|a"),
    "surveymonkey": (
        "Respondent ID,Which trees?,,Your age?,Rate us,\n,Oak,Elm,Open-Ended Response,Speed,Price\n",
        "114{n},Oak,Elm,2{n},{a},{b}",
        "",
        "Respondent ID|Which trees? Oak|Which trees? Elm|Your age?|Rate us Speed|Rate us Price",
    ),
    "census": (
        "GEO_ID,NAME,B01E,B01M\nGeography,Geographic Area Name,Estimate!!Total,Margin of Error!!Total\n",
        '05US{n},"Oak{n} County, Ohio",{a},{b}',
        "",
        "GEO_ID|NAME|B01E|B01M",
    ),
    "units beside a label": ("plot,a,b\nEinheit,mm,kg\n", "P{n},{a},{b}", "", "plot|a|b"),
    "names spelled out": ("plot,a,b\nPlot code,Height,Girth\n", "P{n},{a},{b}", "", "plot|a|b"),
    "german statistics below": ("Nr;a;b\n", "{n};{a};{b}", "Mittelwert;3;4\nStandardabweichung;1;2\n", "Nr|a|b"),
    "words between spaces": ("Trees\nname tree cut\n", "P{n} {k} {c}", "", "name|tree|cut"),
    "a number and a word between spaces": ("height tree\n", "{a} {k}", "", "height|tree"),
    "places of two words": ("place\n", "New {k}", "", "place"),
    "arff": (
        "% Trees, measured\n@RELATION 'two trees'\n\n@ATTRIBUTE 'trunk width' REAL\n% in metres, mostly, we think\n"
        "@attribute \"age\"\tnumeric\n@attribute class{'oak, red',elm}\n\n@DATA\n% first, the, old\n",
        "{a}, {b}, '{k}, it\\'s'",
        "%\n%\n",
        "trunk width|age|class",
    ),
}


@pytest.mark.parametrize("count", [3, 30, 450])
@pytest.mark.parametrize("kind", EXPORTS)
def test_exports(read, kind, count):
    above, row, below, names = EXPORTS[kind]
    if kind in NEED_ROWS:
        count = max(count, 15)
    table = read(above + lines(row, count) + below)
    first = above.count("\n") + 1
    assert table.frame.columns == names.split("|")
    assert table.lines.to_list() == list(range(first, first + count))


# Only a fair number of rows tells these tables' bodies from what stands above them.
NEED_ROWS = {
    "a note below two-word labels",
    "survey with answers as a second row",
    "survey of text only",
    "text only, in groups",
    "labview",
    "many settings",
    "types and roles",
    "words between spaces",
}


def test_arff_values(read, refusal):
    above, row, _, _ = EXPORTS["arff"]
    assert read(above + lines(row, 1) + "?,2,elm\n").frame.rows() == [(0.25, 0.5, "oak, it's"), (None, 2, "elm")]
    assert "sparse" in refusal(above + "{0 1.5, 2 elm}\n")


@pytest.mark.parametrize("upper", ["merged", "plain"])
def test_a_sheet_with_a_title_groups_and_a_note(read, upper):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for cells, text in {"A1:F1": "Pump", "B2:C2": "Inlet", "D2:E2": "Outlet", "A10:F10": "Checked"}.items():
            if upper == "merged":
                sheet.merge_range(cells, text)
            else:
                sheet.write(cells.split(":")[0], text)
        sheet.write_row("A3", ["Speed", "Temp", "Flow", "Temp", "Flow", "Yield"])
        for row in range(3, 9):
            sheet.write_row(row, 0, [row * 7 % 5 + place % 2 / 2 for place in range(6)])
    table = read(content.getvalue())
    assert table.frame.columns == ["Speed", "Inlet Temp", "Inlet Flow", "Outlet Temp", "Outlet Flow", "Yield"]
    assert table.lines.to_list() == [4, 5, 6, 7, 8, 9]
    assert read(content.getvalue(), expected=table.schema).frame.equals(table.frame)
    assert read(content.getvalue(), data_lines="5-6").lines.to_list() == [5, 6]


@pytest.mark.parametrize(
    "rows", [[[1, 2], [5, 3]], [["x", "y"], ["u", "v"], ["w", "z"]], [["x", "y"], [], [1, 2], [5, 3]]]
)
def test_a_merged_title_is_never_the_names(read, rows):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:F2", "Report")
        for line, row in enumerate(rows, 2):
            sheet.write_row(line, 0, row)
            if not row:
                sheet.merge_range(line, 0, line, 1, "Percent")
    table = read(content.getvalue())
    assert table.frame.shape == (2, 2)
    assert "row 1 ('Report')" in " ".join(table.notes)


def test_cases_on_alternate_lines_are_refused(refusal):
    assert "cells where the table has" in refusal("9 2 1\n" + lines("{a} {b}\n{a}", 9))


@pytest.mark.parametrize("count", [2, 30])
@pytest.mark.parametrize("place", ["first", "last"])
@pytest.mark.parametrize(
    ("row", "odd"),
    [
        ("{a},{b},{k}", odd)
        for odd in ("oops,2,oak", "oops,oops,oak", "1,oops,fir", ",,fir", ",2,", "?,?,?", "1,2", "1,2,oak,4", "1.5 m,,")
    ]
    + [("P{n},{a},{b}", odd) for odd in ("Al,absent,absent", "Al,absent,", "Al,,", "Max,1,2", "Al,Jr,1,2", "Al,1")]
    + [("{a},{b},{n}", odd) for odd in ("ERR,ERR,ERR", "1,2,3", "oops,oops,3", "7")]
    + [("{k},{c},{c}", odd) for odd in ("fir,maybe,never", "fir,,", "oak,yes", "Tree of heaven,not at all,never")]
    + [("{k},{c},{a}", odd) for odd in ("fir,never,NA", "fir,never,", "g,m,", "Tree of heaven,not at all,")]
    + [("P{n},{a},{b}", odd) for odd in ("P99,ND,BDL", "Saint Vincent and the Grenadines,,", "Average,900,900")]
    + [("P{n},{a},{b}", odd) for odd in ("Al,absent,sick", "Al,did not come,was off sick", "Total Recall,5,7")]
    + [("{k},{a},{b}", odd) for odd in ("oak,absent,sick", "fir,absent,sick")],
)
def test_an_odd_row_at_either_end_is_kept_or_refused_by_its_line(read, row, odd, place, count):
    parts = [odd + "\n", lines(row, count)]
    line = 2 if place == "first" else count + 2
    try:
        outcome = read("x,y,z\n" + "".join(parts if place == "first" else parts[::-1])).lines.to_list()
    except NetlingError as error:
        outcome = str(error)
    assert outcome == list(range(2, count + 3)) or f"line {line}" in outcome


@pytest.mark.parametrize("units", [",,-,-,,", "-,-,-,-,-,-", ",,mm,kg,,", ",,mm,,,"])
@pytest.mark.parametrize("count", [1, 20])
def test_a_row_of_units_gets_no_prediction(read, units, count):
    names, row = "tree,cut,a,b,wet,day\n", "{k},{c},{a},{b},{c},{d}"
    schema = read(names + lines(row, 20)).schema
    assert read(f"{names}{units}\n{lines(row, count)}", expected=schema).lines.to_list() == list(range(3, count + 3))


@pytest.mark.parametrize("between", ["\nAl,absent,sick\n", "Zed,,\nAl,absent,sick\n", "\nlog, restarted\nboot, done\n"])
@pytest.mark.parametrize("counts", [(20, 10), (10, 90), (300, 30)])
def test_odd_rows_amid_the_data_cost_no_rows(refusal, between, counts):
    before, after = (lines("P{n},{a},{b}", count) for count in counts)
    assert "--data-lines" in refusal("name,a,b\n" + before + between + after)


@pytest.mark.parametrize("count", [3, 12, 30])
@pytest.mark.parametrize("separators", ["\t,", ",\t", ";,", "; ", ",,", ",;"])
@pytest.mark.parametrize("values", [["12"], ["very high"], ["on", "1.5", "auto", "7", "3", "off"]])
def test_a_long_list_of_settings_is_not_the_table(read, values, separators, count):
    theirs, own = separators
    settings = "".join(f"Option{n}{theirs}{values[n % len(values)]}\n" for n in range(120))
    table = ("n,a,b\n" + lines("{n},{a},{b}", count)).replace(",", own)
    assert read(f"{settings}\n{table}").frame.equals(read(table).frame)


@pytest.mark.parametrize("table", ["n,a,b\n" + lines("{n},{a},{b}", 50), "t,u,v\n" + lines("{k},{c},{c}", 12)])
def test_a_table_below_too_many_settings_needs_the_options(read, refusal, table):
    text = lines("Option{n}\t{a}", 250) + "\n" + table
    assert "line 252 seems to belong to a second table" in refusal(text)
    assert read(text, header_line=252).frame.equals(read(table).frame)


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "note", ["Note {n}: rounded, in part, to tens", "{n}) figures are rounded, mostly", "[{n}] Figures are rounded||"]
)
def test_many_footnotes_do_not_displace_a_short_table(read, note, separator):
    text = "tree|a|b\n" + lines("{k}|{a}|{b}", 3) + "\n" + lines(note, 120)
    assert read(text.replace("|", separator)).lines.to_list() == [2, 3, 4]


@pytest.mark.parametrize("as_sheet", [False, True])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "Subtotal,,10,25\n"),
        ("", "{0} Total,,10,25\n"),
        ("", "{0},Summe,10,25\n{0},Mittelwert,2.5,6.25\n"),
        ("{0}ern shops,,,\n", ""),
        ("\n{0}ern shops\n", ""),
        ("{0}ern shops,,,\n", "Total for {0},,10,25\n,,,\n"),
    ],
)
def test_subtotals_and_labels_of_sections_are_skipped(read, workbook, before, after, as_sheet):
    def report(before, after):
        rows = "".join(f"{{0}},{{0}}{n},{n},{n * 2.5}\n" for n in range(1, 5))
        return "region,shop,a,b\n" + "".join(map((before + rows + after).format, ("North", "South", "West")))

    text = report(before, after) + ("Grand Total,,30,75\n" if after else "")
    table = read(workbook(data=[line.split(",") for line in text.splitlines()]) if as_sheet else text)
    assert table.frame.equals(read(report("", "")).frame)
    assert ("Skipped subtotals" if after else "Skipped labels of sections") in " ".join(table.notes)


def test_labels_of_sections_in_a_column_of_numbers(read):
    group = lines("19{n:02},{a},{b}", 8)
    assert read(f"year,a,b\nMen,,\n{group}Women,,\n{group}").lines.to_list() == [*range(3, 11), *range(12, 20)]


@pytest.mark.parametrize("count", [9, 3600])
@pytest.mark.parametrize("word", ["Total", "Average"])
def test_a_category_that_does_not_add_up_is_no_subtotal(read, word, count):
    assert read("kind,year,a\n" + lines("{k},2024,{a}", count).replace("ash", word)).frame.height == count


@pytest.mark.parametrize(
    "rows", ["elm,1,7\nelm,1,4\nsum,2,9\nelm,3,1\n", "elm,20,30\nelm,20,30\nmedia,20,30\noak,20,30\n"]
)
def test_a_row_that_adds_up_by_chance_is_no_subtotal(read, rows):
    assert read("kind,a,b\n" + rows).frame.height == 4


def test_cases_without_values_are_no_labels_of_sections(read):
    text = "name,a,b\nAl,,\n" + lines("P{n},{a},{b}", 5) + "Bo,,\nCy,1,\n" + lines("Q{n},{a},{b}", 5)
    assert read(text).frame.height == 13
    assert read(text.replace("Cy,1,", "Cy,,")).frame.height == 13


ORDINARY = {
    "a mean by chance": "film,year,stars\nJaws,1979,8.5\nHeat,1995,8.3\nBig,1988,8.4\nMean Girls,1987,8.4\nUp,2009,8\n",
    "a sum by chance": "film,year,gross\nAlien,1979,10\nHeat,1995,20\nTotal Recall,1990,30\nUp,2009,83\n",
    "a firm": "firm,staff,sales,profit\nBP,70,200,11\nENI,30,90,5\nTotal,101,180,16\nShell,90,300,20\n",
    "a town near the others": "town,lat,lon\nChester,39.85,-75.36\nDarby,39.92,-75.26\nMedia,39.92,-75.39\n",
    "a middling year": "channel,year,spend\nTV,2020,5\nRadio,2021,9\nPrint,2022,3\nMedia,2021,77\n",
    "empty cases of known kinds": "kind,a,b\n" + ("oak,,\n" + lines("{k},{a},{b}", 5)) * 2,
    "empty cases with ids": "id,a,b\nP100,,\n" + lines("P{n},{a},{b}", 9) + "P200,,\n" + lines("Q{n},{a},{b}", 9),
    "an empty case after a gap": "name,a,b\nAl,1,2\nBo,3,4\nCy,5,6\n\nMary Ann,,\nEd,7,8\nFay,9,1\n",
    "an empty case at the end": "id,a,b\n" + lines("P{n},{a},{b}", 5) + "\nP77,,\n",
    "a word without its meaning": "word,meaning\ncat,Katze\ndog,Hund\ncow,Kuh\n\nemu,\nfox,Fuchs\nowl,Eule\n",
    "three reviews": "review,mood\nGood to see,pos\nIt was a long film,\nThe plot is very slow,meh\n",
    "a semicolon in a sentence": "review\nIt was long; too long\nNot for me\n",
    "a sentence that opens with a number": "review,mood\n16 went in,glad\nIt was slow and long again,\n",
    "sentences with gaps below": "good,bad\nThe plot was good and the cast too,It is far too long\n,Slow in parts\n",
    "sentences with gaps above": "good,bad\nWe laughed.,price again\nThe plot was fine.,\nall of it,It is very long.\n",
    "hardly a whole row": "score,review\n51.01,\n98.08,\n,slow\n,no\n21.73,\n83.65,\n22.06,fine\n",
    "a mean among skewed numbers": "mood,a\nglad,1471\nsad,1059\nmean streak,2\ncalm,32\nshy,17\nMean,9\n",
    "a mean beside a sentence": "mood,review,a\nglad,Fine,89.5\nsad,,7.5\naverage,It was not bad,48.5\nMax,Slow,22\n",
    "units as categories": "from,to\nUSD,EUR\n" + "GBP,CHF\nJPY,CHF\nGBP,JPY\n" * 4,
    "some answers are numbers": "q,a\n"
    + lines("What is tree {n}?,It is the {n}th {k}", 10)
    + lines("How many are {n}?,{n}", 4)
    + lines("Who felled {n}?,Some body from {d}", 10),
    "a sentence without its score": "review,score\n"
    + lines("The {k} was good on {d},{n}", 4)
    + "It was not,\n"
    + lines("The {k} was bad on {d},{n}", 40)
    + "I would not buy it again,\n",
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_table_keeps_every_row(read, kind):
    assert read(ORDINARY[kind]).frame.height == len(ORDINARY[kind].replace("\n\n", "\n").splitlines()) - 1


def test_tables_of_free_text_keep_every_row(read):
    words = ["the", "good", "film", "was", "not", "very", "long", "and", "slow", "plot"]
    for seed in range(60):
        chance = random.Random(seed)

        def sentence(chance=chance):
            return " ".join(chance.choices(words, k=chance.choice([3, 5, 9]))) + chance.choice(["", ".", "?"])

        count = chance.choice([3, 8, 20, 60])
        share = chance.choice([0, 0.3]) if count > 8 else 0
        rows = [[sentence(), chance.randrange(99) if chance.random() < share else sentence()] for _ in range(count)]
        frame = read(as_text([["question", "answer"], *rows], ","), categorical="answer").frame
        assert (frame.columns, frame.height) == (["question", "answer"], count), seed


@pytest.mark.parametrize(("last", "rows"), [('"1,045",97,44.7', 10), ("1045,,", 10), ("1044,97,44.7", 11)])
def test_a_large_exact_sum_is_a_total_even_without_a_label(read, last, rows):
    pages = "".join(f"/p{n},{100 + n},{10 + n},{40 + n}.5\n" for n in range(10))
    assert read(f"Page,Views,Users,Bounce\n{pages},{last}\n").frame.height == rows


def test_the_total_of_a_ranking_that_is_cut_short(read, refusal):
    pages = [f"/p{n},{900 // n},{500 // n},4{n}.5%\n" for n in range(1, 11)]
    above, total = "# ----\n# Pages\n# ----\n\nPage,Views,Users,Bounce\n", ',"12,345","6,789",44.7%\n'
    for below in ("", "\nDay Index,Views\n1/1/24,700\n1/2/24,800\n,1500\n"):
        assert read(above + "".join(pages) + total + below).lines.to_list() == list(range(6, 16))
    unranked = above + "".join(sorted(pages)) + total
    assert "If it is a total, use --data-lines=-15. If it is data, use --data-lines=-16." in refusal(unranked)
    assert [read(unranked, data_lines=last).frame.height for last in ("-15", "-16")] == [10, 11]


@pytest.mark.parametrize("grand", ["", ",,{a},{b}\n", "Total,,{a},{b}\n"])
@pytest.mark.parametrize("subtotal", [",,{a},{b}\n", "R{size},,{a},{b}\n"])
@pytest.mark.parametrize("sizes", [(4, 3), (3, 1, 5, 6), (2, 3, 4) * 20])
def test_subtotals_without_a_label_are_skipped(read, sizes, subtotal, grand):
    def report(subtotal, grand, error=0):
        text, counts = "region,shop,a,b\n", []
        for size in sizes:
            counts += (own := [size * 7 + n for n in range(size)])
            text += "".join(f"R{size},S{count},{count},{count / 4}\n" for count in own)
            text += subtotal.format(size=size, a=sum(own) + error, b=sum(own) / 4 + error)
        return read(text + grand.format(a=sum(counts), b=sum(counts) / 4)).frame

    assert report(subtotal, grand).equals(report("", ""))
    assert report(subtotal, "", error=-3).height == sum(sizes) + len(sizes)


def test_any_number_of_sections_lose_their_labels(read):
    assert read("id,a,b\n" + lines("The {k} trees,,\nP{n},{a},{b}\nQ{n},{b},{a}", 5100)).frame.height == 10_200


def test_a_row_that_may_be_headings_is_refused_with_the_option(read, refusal):
    text = "name,a,b\nAl,absent,sick\n" + lines("P{n},{a},{b}", 9)
    assert "leave it out with --data-lines" in refusal(text)
    assert read(text, data_lines="3-").frame.columns == ["name", "a", "b"]
    assert read(text, missing=("absent", "sick")).frame.height == 10


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("temp\n21,5\n7\n-3,25\n", [21.5, 7, -3.25]),
        ("sum\n1.200,5\n3,5\n", [1200.5, 3.5]),
        ("2,5\n3,05\n", [2.5, 3.05]),
    ],
)
def test_a_lone_column_of_decimal_commas(read, text, values):
    assert read(text).frame.rows() == [(value,) for value in values]


def test_a_lone_column_of_decimal_commas_below_a_title(read):
    assert read("Cellar\n\ntemp\n21,5\n7,25\n").frame.to_dict(as_series=False) == {"temp": [21.5, 7.25]}


def test_a_list_of_switches_is_not_the_table(read, refusal):
    table = "\nn,a,b\n" + lines("{n},{a},{b}", 9)
    assert read(lines("Option{n}\t{c}", 60) + table).frame.shape == (9, 3)
    assert "second table" in refusal(lines("Option{n},{c}", 60) + table)


def test_pairs_of_whole_numbers_stay_two_columns(read):
    for above in ("", "a,b\n", "Trial\n\n", "Trial\na,b\n"):
        assert read(above + "21,5\n22,7\n").frame.rows() == [(21, 5), (22, 7)]
    assert read("Trial\n21,5\n22,7\n", separator=",").frame.width == 2
    assert read("21,5\n22,7\n", decimal=",").frame.width == 1


def test_flags_are_no_part_of_a_number(read):
    table = read("geo\t2019 \t2020 \nAT\t1.5 \t2.5 p\nBE\t12.3 p\t: c\nCZ\t: \t4.5 bep\nDE\t7 s\t1 e\n")
    assert table.frame.drop("geo").rows() == [(1.5, 2.5), (12.3, None), (None, 4.5), (7, 1)]
    assert "without their flags" in " ".join(table.notes)
    later = read("geo\t2019\t2020\nAT\t3 p\t4(P)\n", expected=table.schema)
    assert later.frame.rows() == [("AT", 3, 4)]


def test_units_and_labels_are_no_flags(read, refusal):
    table = read("form,stars,price,air\n5 b,3*,20 p,40 %RH\n5 c,4*,35 p,41 %RH\n6 b,3*,5 p,45 %RH\n")
    assert table.frame.row(0) == ("5 b", "3*", 20, 40)
    assert "'3 s' is not a number" in refusal("a,minutes\n" + lines("{a},{b}", 9) + "1,3 s\n")


@pytest.mark.parametrize("cells", ["12 b|12|11 c|10 b|11", "3|3*|4|4*|5", "1.5 d|30 s|4 p", "1.1 b|1.1 c|2.1 b"])
def test_a_few_labels_that_look_flagged_stay_as_they_are(read, cells):
    cells = cells.split("|") * 3
    assert read("n,grade\n" + "".join(f"7,{cell}\n" for cell in cells)).frame["grade"].to_list() == cells


def test_a_letter_after_a_small_whole_number_is_a_flag_only_beside_other_flags(read, refusal):
    text = "n,a\n" + lines("{n},{a}", 20)
    assert "'30 p' is not a number" in refusal(text + "30 p,1.5\n")
    assert read(text + "30 p,1.5 p\n").frame.row(-1) == (30, 1.5)


def test_remarks_after_a_row_of_values(read, refusal):
    text = "yyyy mm tmax rain\n" + lines("1990 {n} {a} {b}", 20)
    table = read(text + "1991 1 3.5* ---\n1991 2 4.0 44.1#  Provisional\n")
    assert table.frame.tail(2).rows() == [(1991, 1, 3.5, None), (1991, 2, 4, 44.1)]
    assert "line 23 ('Provisional')" in " ".join(table.notes)
    assert "line 22 has 5 cells" in refusal(text + "1991 2 4.0 4 4.1\n")


def test_two_large_tables_need_the_options(read, refusal):
    text = "a,b\n" + lines("{a},{b}", 20) + "\nSecond run\nn,c,d\n" + lines("{n},{a},{b}", 30)
    alike = "a,b\n" + lines("{a},{b}", 20) + "\nSecond run\nc,d\n" + lines("{n},{a}", 30)
    for content, names in ((text, ["n", "c", "d"]), (alike, ["c", "d"])):
        assert "--data-lines" in refusal(content)
        assert read(content, data_lines="-21").frame.shape == (20, 2)
        for options in ({"header_line": 24}, {"data_lines": "25-"}, {"header_line": 24, "data_lines": "25-54"}):
            table = read(content, **options)
            assert (table.frame.columns, table.frame.height) == (names, 30)


def test_given_lines_are_data_whatever_they_look_like(read):
    text = "what,a\nsome text,more text\nx,1\ny,2\nTotal,3\n"
    assert read(text, data_lines="3-5").frame.rows() == [("x", 1), ("y", 2), ("Total", 3)]
    assert read(text, data_lines="3-4", header=False).frame.columns == ["column_1", "column_2"]
    assert read(text, header_line=2, data_lines="4-4").frame.to_dicts() == [{"some text": "y", "more text": 2}]


TITLES = [
    ["Field trial"],
    ["Yield by plot, spring 2024"],
    ["Exported", "2024-05-01"],
    ["Operator:", "Kim"],
    [],
    ["# v2, raw"],
]
NOTES = [["Source: our own survey"], ["* provisional"], ["© Institute", " 2024"], ["1) rounded to tens"], ["# end"], []]
COLUMNS = {
    "{a}": ("mm", "Length of the stem"),
    "{b}": ("kg/ha", "Mass of the crop"),
    "{n}": ("count", "Number of the plot"),
    "{d}": ("", "Day of the harvest"),
    "{k}": ("", "Which tree stands there?"),
    "{c}": ("", "Was it ever watered?"),
}


def wrapped(chance):
    """A random table as plain rows, and the same rows amid other things."""
    kinds = chance.choices(list(COLUMNS), k=chance.randint(2, 7))
    names = [f"{chance.choice(['plot', 'Top mass', 'x'])}_{place}" for place in range(len(kinds))]
    rows = [line.split(",") for line in lines(",".join(kinds), chance.choice([2, 3, 5, 12, 40, 260])).splitlines()]
    gaps = chance.choice([0, 0, 0.1, 0.4])
    rows = [
        [row[0], *(chance.choice(["", "NA"]) if chance.random() < gaps else cell for cell in row[1:])] for row in rows
    ]
    described = [[COLUMNS[kind][part] for kind in kinds] for part in (0, 1) if chance.random() < 0.3]
    whole = [
        *chance.sample(TITLES, chance.randint(0, 4)),
        names,
        *described,
        *rows,
        *chance.sample(NOTES, chance.randint(0, 3)),
    ]
    if chance.random() < 0.5:  # as a spreadsheet saves it
        whole = [row + [""] * (len(kinds) - len(row)) for row in whole]
    return [names, *rows], whole


def as_text(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def test_a_wrapped_table_comes_back_or_the_message_names_the_cause(read, workbook):
    right = 0
    for seed in range(200):
        chance = random.Random(seed)
        plain, whole = wrapped(chance)
        content = workbook(data=whole) if seed % 8 == 0 else as_text(whole, chance.choice(",;\t"))
        try:
            outcome = read(content).frame
        except NetlingError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert "--" in outcome, seed
            assert "line " in outcome or "row " in outcome, seed
        else:
            assert outcome.equals(read(as_text(plain, ","), header_line=1, data_lines=f"2-{len(plain)}").frame), seed
            right += 1
    assert right >= 190
