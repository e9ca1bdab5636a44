"""What column names and cells mean, in the commoner languages.

Names are hints. They break ties and tell an average from a total; the shape of the data decides the rest.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property, lru_cache

from oddfleet.data.notes import listed, quoted
from oddfleet.data.options import Names
from oddfleet.errors import InputError


def plain(text: str) -> str:
    """Without case or accents."""
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter)
    ).lower()


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A name as its words: `CashShare` and `cash_share` are both `cash share`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W_]+|[%°№#]", plain(spaced)))


class Words:
    """Whole words, or with a star any word that holds the stem. `name in words` looks at each word of the name."""

    def __init__(self, words: str) -> None:
        self.words = words

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        words = plain(self.words).replace("_", r"\s").split()
        return re.compile("|".join(rf"\w*{w[:-1]}\w*" if w[-1] == "*" else rf"(?<!\S){w}(?!\S)" for w in words))

    def __contains__(self, name: str) -> bool:
        return self._pattern.search(folded(name[:200])) is not None

    def is_all_of(self, name: str) -> bool:
        return self._pattern.fullmatch(folded(name[:200])) is not None


ENTITY = Words(
    "entity till register terminal pos store shop site branch outlet meter machine device sensor atm unit asset "
    "station kasse* filiale zähler* gerät* caisse magasin compteur caja tienda medidor contador loja negozio "
    "касс* ккт ккм магазин* счетчик* 门店* 电表* 设备* 收银* 店舗* "
    "row_labels zeilenbeschriftungen étiquettes_de_lignes etiquetas_de_fila названия_строк 行标签"
)
PLACE = Words("location standort emplacement ubicación")
CODE = Words(
    "id no nr nbr num number code key serial zip ean sku mpan № # nummer* numéro código код номер инн 编号* 代码* 序号*"
)
TIME = Words(
    "date time timestamp datetime day week month year period step cycle t ts ds dt epoch when datum* zeit* tag woche "
    "monat jour semaine mois fecha día semana mes data giorno tarih дата время день неделя месяц период "
    "日期* 时间* 日付* 日時* 날짜*"
)
DATE = Words("date datetime timestamp datum* fecha tarih дата 日期* 日付* 日時* 날짜*")
YEAR = Words("year yr jahr année año ano anno год 年")
MONTH = Words("month monat mois mes mese месяц 月")
WEEK = Words("week wk kw kalenderwoche woche semaine semana неделя 周")
DAY = Words("day tag jour día giorno день 日")
HOUR = Words("hour hr hour_ending hour_beginning stunde heure hora ora час 小时")
SLOT = Words(f"{HOUR.words} h hh he q qh period periodo interval slot half_hour kwh")
MINUTE = Words("minute minuto минута 分钟")
CLOCK = Words("time zeit uhrzeit время 时间 period periodo interval slot half_hour settlement_period trading_period")
STAMP = Words(
    "created updated modified exported export imported loaded inserted received processed erstellt geändert "
    "создан* изменен* выгруз* 创建* 更新* 导出*"
)
START = Words("start from begin since van von beginn début inicio desde с начало* 开始*")
END = Words("end to until till tot bis ende fin hasta по конец окончание 结束*")
LABEL = Words(
    "label labels flag verdict target class fraud* theft thief tamper* anomal* outlier confirmed truth outcome "
    "betrug метка вердикт 标签*"
)
STATUS = Words(
    "quality status version revision estimated validated validation multiplier resolution interval_length "
    "interval_duration interval_minutes utc_offset time_zone timezone qualität validatie* qualité calidad"
)
SERIAL = Words("batch sequence seq row_count line_no pan last_4 last4 last_four digits card_suffix card_ending")
REGISTER = Words(
    "register channel direction flow obis commodity fuel uom unit suffix type category kind richtung richting zählwerk "
    "sens grandeur"
)
METERED = Words(
    "meter kwh mwh wh energy consumption usage volume reading ean nmi mpan zähler* verbrauch* verbruik* compteur "
    "consommation consumo"
)
RETURNED = Words(
    "export exported generation generated production produced injection injectie teruglevering einspeisung* feed_in "
    "returned received solar pv immissione excedente* reactive"
)
FLOW = Words(
    f"{RETURNED.words} import imported offtake afname levering bezug* netzbezug soutirage prelievo delivered "
    "consumption consumed usage verbrauch verbruik consommation consumo controlled_load active electricity electric "
    "elektriciteit électricité strom stroom power gas gaz water wasser eau heat wärme"
)
ENERGY = Words("kwh mwh wh gwh kvarh kvah")
POWER = Words("power puissance leistung* wirkleistung vermogen potencia potenza moc мощность 功率*")
POWER_UNIT = Words("w kw mw watt watts kilowatts kva kvar amps вт квт")
CHANNEL = Words("channel measure metric variable indicator parameter kennzahl показатель 指标*")
AMOUNT = Words(
    "revenue sales turnover amount takings total kwh mwh wh energy consumption usage umsatz* betrag* erlös* verbrauch* "
    "montant recette* chiffre consommation ventas ingresos importe consumo receita vendas ricavi omzet przychód "
    "gesamtpreis "
    "amt verbruik* tržb* выручк* сумма оборот* потреблен* расход* 金额* 收入* 销售额* 营业额* 电量* 売上* 매출*"
)
ASIDE = Words(
    "vat tax discount tip cost target budget plan forecast mwst ust rabatt* steuer* tva remise iva descuento ндс "
    "скидк* план 税额* 折扣*"
)
_QUALIFIED = Words("incl inc including excl ex excluding inkl exkl ohne mit with without after before с без")
DIAL = Words("reading register index counter odometer zählerstand relevé lectura leitura показани* 示数* 读数*")
SHIFT = Words("shift schicht turno смена смены 班次*")
COUNT = Words(
    "receipts transactions customers count visits orders tickets items bons belege anzahl* kunden nombre recibos "
    "чеки чеков количество 笔数* 单数* 数量*"
)
AVERAGE = Words(
    "share ratio rate percent* pct % ° fraction mean avg average median per price temp temperature voltage volt volts "
    "current pressure humidity speed rpm level frequency factor vibration min max anteil* quote preis* mittel* "
    "durchschnitt* temperatur* spannung* druck prix taux part moyen* precio preço prezzo medio media promedio cuota "
    "proporción tasa cena udział teplota lämpötila hinta pris prijs fiyat sıcaklık "
    "доля цена средн* процент* температур* напряжен* давлен* 比例* 占比* 率* 价* 価* 平均* "
    "温度* 电压*"
)
PRICE = Words("price unitprice preis* prix precio preço prezzo cena цена 单价* 价格* 単価*")
QUANTITY = Words("quantity qty menge quantité cantidad quantidade ilość количество кол_во 数量*")
RECEIPT = Words(
    "receipt invoice ticket bill transaction order bon beleg rechnung* facture factura recibo чек чека 单号*"
)
PRODUCT = Words(
    "product item article goods description merchant sku artikel* produkt* ware bezeichnung produit libellé "
    "désignation producto artículo descripción produto descrição prodotto articolo towar "
    "товар* наименование номенклатура 商品* 品名*"
)
OPERATOR = Words(
    "cashier operator clerk employee staff salesperson kassierer* bediener* mitarbeiter* verkäufer* caissier* vendeur "
    "cajer* operador* vendedor* cassiere kasjer* кассир* продавец 收银员* 担当者*"
)
DISCOUNT = Words("discount* rabatt* remise descuento desconto sconto rabat скидк* 折扣* 値引*")
TRADE = Words(
    "trade industry sector business_type business_activity nace naics mcc branche gewerbe secteur métier giro rubro "
    "оквэд вид_деятельности 行业* 業種*"
)
VOID = Words(
    "void voids voided cancel cancelled canceled cancellation aborted reversed storno storniert annulé annulée "
    "annulation anulado anulada cancelado cancelada annullato anulowan* geannuleerd iptal отмен* аннулир* сторно 作废* "
    "取消*"
)
STATE = Words("status state type kind typ art statut état estado tipo stato статус тип 状态* 类型*")
YES = Words("yes y true t x ja j wahr oui vrai sí sim да истина 是")
NOT = Words("not no non nicht kein не 未*")
PAYMENT = Words("payment tender zahlung* zahlart paiement pago pagamento оплат* 支付* 付款*")
CASH = Words(
    "cash bar bargeld barzahlung espèces efectivo dinheiro contanti contant gotówka nakit нал наличн\\w* 现金* 現金*"
)
TOTAL = Words(
    "total totals subtotal grand_total sum summe zwischensumme gesamt gesamtsumme ergebnis gesamtergebnis insgesamt "
    "sous_total total_général total_general totale totaal razem suma toplam итого итог всего общий_итог "
    "合计 小计 总计 合計 小計 합계"
)
MEAN = Words("average avg mean mittelwert durchschnitt moyenne promedio среднее 平均 平均值")
EVERYONE = Words("all any alle tous todos tutti все 全部 所有")
UNIT = Words(
    "kwh mwh wh kw mw w v a kg g t l m m3 km s h c ° % eur usd gbp chf rub cny pcs pc units unit count "
    "stk руб шт квт 元 "
    "yyyy text"
)
CONFIRMED = Words(
    "yes y true t confirmed fraud theft positive guilty x ja wahr oui vrai sí sim да истина подтвержден\\w* 是"
)
CLEARED = Words("no n false f cleared clear honest normal ok negative nein falsch non faux não нет ложь 否")
UNDECIDED = Words("unknown unsure pending open skip skipped undecided")
REMARK = Words(
    "note notes comment* remark* description name reason inspector notiz bemerkung* комментар* примечан* 备注*"
)
_PER_STEP = re.compile(
    r"\bper (?:half |quarter |\d+ ?)?(?:hour|hr?|hh|min|minute|day|week|month|interval|period|step)s?\b"
)


def is_amount(name: str) -> bool:
    """The takings themselves, not the tax on them or their target. "Sales incl. VAT" are takings."""
    return name in AMOUNT and (name not in ASIDE or name in _QUALIFIED)


def is_measure(name: str) -> bool:
    return name not in CODE and any(name in kind for kind in (AMOUNT, COUNT, AVERAGE, QUANTITY))


def is_average(name: str) -> bool:
    """A price or a power averages over time. Energy or takings per half hour are what each half hour adds."""
    if name in AMOUNT or name in COUNT:
        name = _PER_STEP.sub("", folded(name))
    energy = name in ENERGY or re.search(r"\b(?:k?w|квт) (?:h|ч)\b|watts? hour", folded(name))
    return name in AVERAGE or (not energy and (name in POWER_UNIT or (name in POWER and name not in AMOUNT)))


def is_returned(name: str) -> bool:
    """Of a register: does it count what flows back, in words or as A-, OBIS 2.8.0 or B1?"""
    return name in RETURNED or re.search(r"^(?:A-|-A|B\d)$|\b2\.8\.\d", name) is not None


def is_receipt_number(name: str) -> bool:
    return name in RECEIPT and (name in CODE or RECEIPT.is_all_of(name))


def same_name(one: str, other: str) -> bool:
    return folded(one).replace(" ", "") == folded(other).replace(" ", "")


def find_column(columns: Sequence[str], name: str, option: str) -> str:
    """The column that a user means by `name`, whatever its case and spacing."""
    if name in columns:
        return name
    alike = [column for column in columns if same_name(column, name)]
    if len(alike) != 1:
        raise InputError(f"no column {quoted(name)} for {option}; choose from {listed(columns, 12)}")
    return alike[0]


def split_names(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else [str(name) for name in names or ()]
    return [part.strip() for part in parts if part.strip()]


def find_columns(columns: Sequence[str], names: Names, option: str) -> tuple[str, ...]:
    if isinstance(names, str) and names in columns:
        return (names,)
    return tuple(dict.fromkeys(find_column(columns, name, option) for name in split_names(names)))
