"""How often a few accented names in a file of digits are read right, refused or garbled. Needs Faker, from `peers`."""

import random
from collections import Counter

from faker import Faker

from oddfleet import InputError
from oddfleet.data.files.encoding import to_utf8

CHOSEN_ON = {
    **dict.fromkeys(["de_DE", "fr_FR", "pt_BR", "da_DK", "es_ES", "sv_SE", "it_IT", "no_NO"], "cp1252"),
    **dict.fromkeys(["pl_PL", "hu_HU", "cs_CZ"], "cp1250"),
    **{"ru_RU": "cp1251", "uk_UA": "cp1251", "tr_TR": "cp1254", "zh_CN": "gbk", "ko_KR": "cp949"},
}
OTHERS = {
    **dict.fromkeys(["pt_PT", "es_MX", "nl_NL", "fr_CH", "de_AT", "fi_FI"], "cp1252"),
    **dict.fromkeys(["sk_SK", "sl_SI", "hr_HR"], "cp1250"),
    **{"bg_BG": "cp1251", "ja_JP": "cp932"},
}
PLAIN = "till,date,revenue\n" + "".join(f"T{at},2024-01-01,{at}.5\n" for at in range(100))


def names_in(locale, encoding):
    faker = Faker(locale)
    faker.seed_instance(0)
    names = {name for _ in range(400) for name in (faker.city(), faker.last_name())}
    return sorted(
        name for name in names if not name.isascii() and name.encode(encoding, "replace").decode(encoding) == name
    )


def outcome(names, encoding):
    text = PLAIN + "".join(f"{name},2024-01-01,1\n" for name in names)
    try:
        return "right" if to_utf8(text.encode(encoding), None)[0].decode() == text else "garbled"
    except InputError:
        return "refused"


if __name__ == "__main__":
    draw = random.Random(0)
    print("| Languages | Names | Right | Refused | Garbled |\n" + "|---" * 5 + "|")
    for title, locales in (("Chosen on", CHOSEN_ON), ("Others", OTHERS)):
        pools = [(names_in(locale, encoding), encoding) for locale, encoding in locales.items()]
        for count in (1, 3, 10):
            found = Counter(
                outcome(draw.sample(names, min(count, len(names))), encoding) for names, encoding in pools * 15
            )
            print(f"| {title} | {count} | {found['right']} | {found['refused']} | {found['garbled']} |")
