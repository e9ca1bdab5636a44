import pytest
from data.exports import read, saved, tills

from oddfleet import InputError
from oddfleet.data.files.encoding import to_utf8
from oddfleet.data.files.table import read_cells
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.data.readings import read_readings

PLAIN = "till,date,revenue\n" + "".join(f"T{at},2024-01-01,{at}.5\n" for at in range(5000))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", "Łódź Gdańsk Poznań Białystok Wrocław"),
        ("cp1250", "Plzeň České Budějovice Přerov Děčín Třebíč"),
        ("cp1251", "Касса Москва Казань"),
        ("cp1252", "Köln"),
        ("cp1252", "Orléans Besançon Nîmes Béziers Sète"),
        ("cp1252", "Århus Tromsø Malmö Åre Næstved"),
        ("cp1254", "İzmir Muğla Şişli Aydın Çankırı"),
        ("gbk", "北京 上海"),
        ("cp932", "東京 大阪"),
        ("cp949", "서울 부산"),
        ("utf-8", "é"),
        ("utf-8-sig", "Київ"),
        ("utf-16", "店"),
        ("utf-16-le", "Köln"),
    ],
)
def test_a_few_late_names_are_enough(encoding, names):
    text = PLAIN + "".join(f"{name},2024-01-01,1\n" for name in names.split())
    assert to_utf8(text.encode(encoding), None)[0].decode() == text


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        (
            "cp1252",
            [
                "Sète",
                "Nîmes",
                "São",
                "Málaga",
                "Åre",
                "Cantù",
                "Cassarà",
                "Segrè",
                "Tromsø",
                "Café",
                "Peña",
                "£",
                "€",
                "m³",
            ],
        ),
        ("cp1251", ["К", "Т", "М1", "АЗС", "Уфа", "ТТ", "№"]),
        ("cp1253", ["Αθήνα"]),
    ],
)
def test_one_name_is_read_right_or_refused_and_the_advice_works(encoding, names):
    for name in names:
        text = f"{PLAIN[:200]}\n{name} 1,2024-01-01,1\n"
        try:
            assert to_utf8(text.encode(encoding), None)[0].decode() == text
        except InputError as error:
            assert "--encoding" in str(error)
        assert to_utf8(text.encode(encoding), encoding)[0].decode() == text


def test_what_cannot_be_told_is_refused_with_both_readings():
    with pytest.raises(InputError, match="(?=.*'Sète')(?=.*'Sčte').*--encoding"):
        to_utf8("till\nSète\n".encode("cp1252"), None)
    for unknown in ("klingon", "hex"):
        with pytest.raises(InputError, match="is unknown"):
            to_utf8(b"a", unknown)


def test_the_encoding_holds_for_later_and_side_files_that_are_not_unicode(tmp_path):
    ids = ["Besançon", "Béziers", "Nîmes", "Orléans", "Sète"]
    rows = tills(ids=ids)
    sites = saved(tmp_path, "till,size\nSète,3\n", "sites.csv", "cp1252")
    first = read_readings(saved(tmp_path, rows.write_csv(), encoding="cp1252"), ReadOptions(sites=sites))
    assert first.layout.encoding == "cp1252" and first.known.sites.height == 1
    for encoding in ("cp1252", "utf-8"):
        later = saved(tmp_path, rows.filter(till="Sète").write_csv(), encoding=encoding)
        assert read_readings(later, layout=first.layout).frame["entity"][0] == "Sète"
    assert read(saved(tmp_path, rows.write_csv()), sites=sites, encoding="cp1252").entities.tolist() == ids
    assert read_cells(sites, FileOptions(encoding="cp1250")).frame["till"][0] == "Sčte"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("rows", [20, 9000])
def test_wide_unicode_is_read_whole(encoding, rows):
    text = "till,date,revenue\n" + "Zürich 1,2024-01-01,12.5\n" * rows
    assert to_utf8(text.encode(encoding), None) == (text.encode(), None)
